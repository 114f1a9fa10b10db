#include "jit/process.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/threads/background.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child's descriptors. Its input is a socket, which can be written without risking SIGPIPE, and
 * the rest are pipes. Nothing is ever written to the lifeline: see tie_to_host. */
enum { INPUT, OUTPUT, ERRORS, LIFELINE, CHANNELS };

/* This is the largest entry that the cache takes, and several hundred times a large kernel. */
enum { MOST_OUTPUT_BYTES = 16 << 20 };

struct child {
  pid_t id;
  int ours[CHANNELS], theirs[CHANNELS]; /* the two ends of each channel, or -1 once closed */
  const char *unsent;
  struct buffer *received[CHANNELS];
  int status;
};

static void close_end(int *end) {
  if (*end >= 0)
    close(*end);
  *end = -1;
}

/* The child's ends are moved above the numbers that they will take there, so that none is
 * overwritten on the way, even in a host that has closed its own standard streams. */
static int open_channels(struct child *child) {
  for (int i = 0; i < CHANNELS; i++) {
    int ends[2];
    if (i == INPUT ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                   : pipe2(ends, O_CLOEXEC))
      return errno;
    const int their_side = i != LIFELINE;
    child->ours[i] = ends[!their_side];
    child->theirs[i] = fcntl(ends[their_side], F_DUPFD_CLOEXEC, CHANNELS);
    const int error =
        child->theirs[i] < 0 || fcntl(child->ours[i], F_SETFL, O_NONBLOCK) ? errno : 0;
    close(ends[their_side]);
    if (error)
      return error;
  }
  return 0;
}

static int spawn(struct child *child, char *const arguments[]) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  /* The child leads a group of its own, so that ending it also ends whatever it has started. */
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  int error = 0;
  for (int i = 0; i < CHANNELS && !error; i++)
    error = posix_spawn_file_actions_adddup2(&actions, child->theirs[i], i);
  if (!error)
    error = posix_spawn_file_actions_addclosefrom_np(&actions, CHANNELS);
  if (!error)
    error = posix_spawnp(&child->id, arguments[0], &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/* However the host ends, Linux closes its end of the lifeline. This asks Linux to send SIGKILL to
 * the child's whole process group when that happens. */
static void tie_to_host(const struct child *child) {
  fcntl(child->theirs[LIFELINE], F_SETOWN, -child->id);
  fcntl(child->theirs[LIFELINE], F_SETSIG, SIGKILL);
  fcntl(child->theirs[LIFELINE], F_SETFL, O_ASYNC);
}

static void send_some(struct child *child) {
  const ssize_t sent = send(child->ours[INPUT], child->unsent, strlen(child->unsent), MSG_NOSIGNAL);
  child->unsent += larger(sent, 0);
  if (*child->unsent && (sent >= 0 || errno == EAGAIN || errno == EINTR))
    return;
  shutdown(child->ours[INPUT], SHUT_WR); /* A forked host may hold a copy of this end. */
  close_end(&child->ours[INPUT]);
}

static void receive_some(struct child *child, int channel) {
  char chunk[4096];
  ssize_t size = 0;
  while (child->received[channel]->size <= MOST_OUTPUT_BYTES && !child->received[channel]->failed &&
         (size = read(child->ours[channel], chunk, sizeof chunk)) > 0)
    buffer_append(child->received[channel], chunk, (size_t)size);
  if (size >= 0)
    close_end(&child->ours[channel]);
}

/* Waits briefly for the child to read or write, and moves what it can. */
static void exchange(struct child *child, int milliseconds) {
  struct pollfd ends[] = {
      {child->ours[INPUT], POLLOUT}, {child->ours[OUTPUT], POLLIN}, {child->ours[ERRORS], POLLIN}};
  poll(ends, COUNT_OF(ends), milliseconds);
  if (ends[INPUT].revents)
    send_some(child);
  for (int channel = OUTPUT; channel <= ERRORS; channel++)
    if (ends[channel].revents)
      receive_some(child, channel);
}

/* Returns false if the child had to be killed. */
static bool wait_for(struct child *child, double seconds) {
  for (const double deadline = clock_seconds() + seconds;
       clock_seconds() < deadline && !background_is_cancelled();) {
    const bool ended = waitpid(child->id, &child->status, WNOHANG) != 0;
    exchange(child, ended ? 0 : child->ours[OUTPUT] < 0 ? 1 : 4);
    if (ended)
      return true;
  }
  kill(-child->id, SIGKILL);
  while (waitpid(child->id, &child->status, 0) < 0 && errno == EINTR)
    continue;
  return false;
}

static spmv_status judge(const struct child *child, const char *program) {
  const char *said = buffer_text(child->received[ERRORS]);
  TRY(buffer_status(child->received[OUTPUT]));
  if (child->received[OUTPUT]->size > MOST_OUTPUT_BYTES)
    return FAIL(SPMV_ERROR_COMPILER, "%s wrote more than %d bytes", program, MOST_OUTPUT_BYTES);
  if (WIFSIGNALED(child->status))
    return FAIL(SPMV_ERROR_COMPILER, "%s crashed: %s", program, strsignal(WTERMSIG(child->status)));
  if (child->status == 0)
    return SPMV_OK;
  return FAIL(SPMV_ERROR_COMPILER, "%s failed with status %d%s%.*s", program,
              WEXITSTATUS(child->status), *said ? ": " : "",
              (int)smaller((int64_t)strcspn(said, "\n"), MESSAGE_BYTES / 2), said);
}

static spmv_status run(struct child *child, char *const arguments[], double seconds,
                       bool *timed_out) {
  int error = open_channels(child);
  if (!error)
    error = spawn(child, arguments);
  if (error)
    return FAIL(SPMV_ERROR_COMPILER, "cannot start %s: %s", arguments[0], strerror(error));
  tie_to_host(child);
  for (int i = 0; i < CHANNELS; i++)
    close_end(&child->theirs[i]);
  if (wait_for(child, seconds))
    return judge(child, arguments[0]);
  *timed_out = !background_is_cancelled();
  return FAIL(SPMV_ERROR_COMPILER, "%s did not finish in %.0f seconds, and was stopped",
              arguments[0], seconds);
}

spmv_status run_process(char *const arguments[], const char *input, double seconds,
                        struct buffer *output, bool *timed_out) {
  struct buffer errors = {0};
  struct child child = {.ours = {-1, -1, -1, -1},
                        .theirs = {-1, -1, -1, -1},
                        .unsent = input,
                        .received = {[OUTPUT] = output, [ERRORS] = &errors}};
  *timed_out = false;
  const spmv_status status = run(&child, arguments, seconds, timed_out);
  for (int i = 0; i < CHANNELS; i++) {
    close_end(&child.theirs[i]);
    close_end(&child.ours[i]);
  }
  buffer_free(&errors);
  return status;
}
