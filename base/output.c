#include "base/output.h"

#include "base/common.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static spmv_status cannot_write(const char *path, int error) {
  return FAIL(SPMV_ERROR_FILE, "cannot write %s: %s", path, strerror(error));
}

spmv_status output_open_replacing(struct output *output, const char *path, mode_t mode) {
  uint64_t salt = 0;
  if (snprintf(output->path, sizeof output->path, "%s", path) >= PATH_MAX)
    return cannot_write(path, ENAMETOOLONG);
  if (getrandom(&salt, sizeof salt, 0) < 0)
    return cannot_write(path, errno);
  snprintf(output->temporary, sizeof output->temporary, "%s" OUTPUT_TEMPORARY_MARK "%016" PRIx64,
           output->path, salt);
  int descriptor = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor < 0)
    return cannot_write(path, errno);
  output->file = fdopen(descriptor, "w");
  if (output->file)
    return SPMV_OK;
  int error = errno;
  close(descriptor);
  unlink(output->temporary);
  return cannot_write(path, error);
}

/* Replacing the file that a stream was redirected to would lose what it holds. */
static FILE *stream_writing_to(const char *path) {
  FILE *const streams[] = {stdout, stderr};
  struct stat named, open;
  for (int i = 0; i < COUNT_OF(streams); i++)
    if (stat(path, &named) == 0 && fstat(fileno(streams[i]), &open) == 0 &&
        named.st_dev == open.st_dev && named.st_ino == open.st_ino)
      return streams[i];
  return NULL;
}

static bool close_unless_standard(FILE *file) {
  return file == stdout || file == stderr || fclose(file) == 0;
}

spmv_status output_open(struct output *output, const char *path) {
  struct stat existing;
  char resolved[PATH_MAX];
  FILE *standard = strcmp(path, "-") == 0 ? stdout : stream_writing_to(path);
  if (fnmatch("*.@(gz|bz2|xz|zst|zip)", path, FNM_EXTMATCH) == 0)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "cannot write %s: output is not compressed; write to - and pipe it", path);
  if (!standard && stat(path, &existing) != 0)
    return output_open_replacing(output, path, 0666);
  if (!standard && S_ISREG(existing.st_mode) && realpath(path, resolved)) {
    TRY(output_open_replacing(output, resolved, existing.st_mode & 0777));
    fchmod(fileno(output->file), existing.st_mode & 0777); /* whatever the umask */
    return SPMV_OK;
  }
  snprintf(output->path, sizeof output->path, "%s", standard == stdout ? "standard output" : path);
  output->temporary[0] = '\0';
  output->file = standard ? standard : fopen(path, "we");
  return output->file ? SPMV_OK : cannot_write(path, errno);
}

spmv_status output_commit(struct output *output) {
  bool written = fflush(output->file) == 0 && !ferror(output->file);
  int error = errno;
  bool closed = close_unless_standard(output->file);
  if (written && closed && (!output->temporary[0] || rename(output->temporary, output->path) == 0))
    return SPMV_OK;
  if (written)
    error = errno;
  if (output->temporary[0])
    unlink(output->temporary);
  return cannot_write(output->path, error);
}

void output_abandon(struct output *output) {
  close_unless_standard(output->file);
  if (output->temporary[0])
    unlink(output->temporary);
}

spmv_status write_file(const char *path, const void *data, size_t size) {
  struct output output;
  TRY(output_open(&output, path));
  fwrite(data, 1, size, output.file);
  /* NOLINTNEXTLINE(clang-analyzer-unix.Stream): only a standard stream stays open */
  return output_commit(&output);
}

spmv_status make_folder(const char *path, mode_t mode) {
  char prefix[PATH_MAX];
  size_t length = strlen(path);
  int error = length >= sizeof prefix ? ENAMETOOLONG : length ? 0 : ENOENT;
  for (size_t end = 1; end <= length && !error; end++) {
    if (end < length && path[end] != '/')
      continue;
    snprintf(prefix, sizeof prefix, "%.*s", (int)end, path);
    if (access(prefix, F_OK) != 0 && mkdir(prefix, mode) != 0 && errno != EEXIST)
      error = errno;
  }
  return error ? FAIL(SPMV_ERROR_FILE, "cannot make the folder %s: %s", path, strerror(error))
               : SPMV_OK;
}
