#include "jit/process.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Its three streams are files in memory. Unlike pipes, they cannot fill up or raise SIGPIPE. */
enum { STREAMS = 3 };

static int spawn(char *const arguments[], const int streams[STREAMS], pid_t *child) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  /* A group of its own, so that a time-out also ends whatever it has started. */
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  int error = 0;
  for (int i = 0; i < STREAMS && !error; i++)
    error = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
  if (!error)
    error = posix_spawn_file_actions_addclosefrom_np(&actions, STREAMS);
  if (!error)
    error = posix_spawnp(child, arguments[0], &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/* False if the child had to be killed. */
static bool wait_for(pid_t child, double seconds, int *status) {
  for (double deadline = clock_seconds() + seconds;
       clock_seconds() < deadline && !background_is_cancelled(); poll(NULL, 0, 1))
    if (waitpid(child, status, WNOHANG) != 0)
      return true;
  kill(-child, SIGKILL);
  while (waitpid(child, status, 0) < 0 && errno == EINTR)
    continue;
  return false;
}

static spmv_status read_stream(int stream, struct buffer *bytes) {
  struct stat file;
  size_t size = fstat(stream, &file) == 0 ? (size_t)file.st_size : 0;
  char *data = buffer_extend(bytes, size);
  if (data && pread(stream, data, size, 0) != (ssize_t)size)
    bytes->size -= size;
  return buffer_status(bytes);
}

static spmv_status explain(const char *program, int status, int error_stream) {
  if (WIFSIGNALED(status))
    return FAIL(SPMV_ERROR_COMPILER, "%s crashed: %s", program, strsignal(WTERMSIG(status)));
  char said[MESSAGE_BYTES / 2] = "";
  if (pread(error_stream, said, sizeof said - 1, 0) > 0)
    said[strcspn(said, "\n")] = '\0';
  return FAIL(SPMV_ERROR_COMPILER, "%s failed with status %d%s%s", program, WEXITSTATUS(status),
              *said ? ": " : "", said);
}

static spmv_status run(char *const arguments[], const int streams[STREAMS], const char *input,
                       double seconds, struct buffer *output) {
  pid_t child = 0;
  int status = 0, error = 0;
  if (streams[0] < 0 || streams[1] < 0 || streams[2] < 0 ||
      pwrite(streams[0], input, strlen(input), 0) != (ssize_t)strlen(input))
    error = errno ? errno : EIO;
  if (!error)
    error = spawn(arguments, streams, &child);
  if (error)
    return FAIL(SPMV_ERROR_COMPILER, "cannot start %s: %s", arguments[0], strerror(error));
  if (!wait_for(child, seconds, &status))
    return FAIL(SPMV_ERROR_COMPILER, "%s did not finish in %.0f seconds, and was stopped",
                arguments[0], seconds);
  return status ? explain(arguments[0], status, streams[2]) : read_stream(streams[1], output);
}

spmv_status run_process(char *const arguments[], const char *input, double seconds,
                        struct buffer *output) {
  /* Made in order, so even in a host that has closed its own streams, none overwrites a later one.
   */
  int streams[STREAMS];
  for (int i = 0; i < STREAMS; i++)
    streams[i] = memfd_create("spmv-jit", MFD_CLOEXEC);
  spmv_status status = run(arguments, streams, input, seconds, output);
  for (int i = 0; i < STREAMS; i++)
    if (streams[i] >= 0)
      close(streams[i]);
  return status;
}
