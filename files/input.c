#include "files/input.h"

#include "base/memory.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Small enough that text is still in the cache when it is parsed. */
enum { READ_BYTES = 64 << 10 };

static spmv_status cannot_read(const struct input *input) {
  const char *cause = archive_error_string(input->archive);
  return FAIL(SPMV_ERROR_FILE, "cannot read %s: %s", input->name,
              cause ? cause : "it is cut short or damaged");
}

spmv_status input_open(struct input *input, const char *path) {
  bool standard = strcmp(path, "-") == 0;
  *input = (struct input){.path = standard ? "standard input" : path};
  snprintf(input->name, sizeof input->name, "%s", input->path);
  input->descriptor =
      standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
  struct stat file;
  if (input->descriptor < 0 || fstat(input->descriptor, &file) != 0)
    return FAIL(SPMV_ERROR_FILE, "cannot read %s: %s", input->name, strerror(errno));
  if (S_ISDIR(file.st_mode))
    return FAIL(SPMV_ERROR_FILE, "cannot read %s: it is a folder", input->name);
  input->text = allocate(LONGEST_LINE + READ_BYTES + 1, 1);
  input->archive = archive_read_new();
  if (!input->text || !input->archive)
    return FAIL(SPMV_ERROR_MEMORY, "there is not enough memory to read %s", input->name);
  archive_read_support_filter_gzip(input->archive);
  archive_read_support_filter_bzip2(input->archive);
  archive_read_support_filter_xz(input->archive);
  archive_read_support_filter_zstd(input->archive);
  archive_read_support_format_tar(input->archive);
  archive_read_support_format_zip(input->archive);
  archive_read_support_format_raw(input->archive);
  archive_read_support_format_empty(input->archive);
  if (archive_read_open_fd(input->archive, input->descriptor, READ_BYTES) != ARCHIVE_OK)
    return cannot_read(input);
  bool plain = S_ISREG(file.st_mode) && file.st_size > 0 &&
               archive_filter_code(input->archive, 0) == ARCHIVE_FILTER_NONE;
  input->size = plain ? file.st_size : -1;
  return SPMV_OK;
}

void input_close(struct input *input) {
  archive_read_free(input->archive);
  free(input->text);
  if (input->descriptor >= 0)
    close(input->descriptor);
}

spmv_status input_next_file(struct input *input, bool *found) {
  struct archive_entry *entry = NULL;
  do {
    int result = archive_read_next_header(input->archive, &entry);
    *found = result != ARCHIVE_EOF;
    if (!*found)
      return SPMV_OK;
    if (result < ARCHIVE_WARN)
      return cannot_read(input);
  } while (archive_entry_filetype(entry) != AE_IFREG || !archive_entry_pathname(entry));
  if (archive_format(input->archive) != ARCHIVE_FORMAT_RAW) {
    input->member = archive_entry_pathname(entry);
    input->size = archive_entry_size_is_set(entry) ? archive_entry_size(entry) : -1;
    snprintf(input->name, sizeof input->name, "%s(%s)", input->path, input->member);
  }
  input->next = input->end = input->text;
  *input->end = '\0';
  input->line = 0;
  input->drained = input->after_return = false;
  return SPMV_OK;
}

static spmv_status read_more(struct input *input) {
  size_t kept = (size_t)(input->end - input->next);
  if (kept > LONGEST_LINE) {
    input->line++;
    return INPUT_FAIL(input, "the line is longer than the limit of %d bytes", LONGEST_LINE);
  }
  input->next = memmove(input->text, input->next, kept);
  la_ssize_t count = archive_read_data(input->archive, input->text + kept, READ_BYTES);
  if (count < 0)
    return cannot_read(input);
  input->drained = count == 0;
  input->end = input->text + kept + count;
  *input->end = '\0';
  return SPMV_OK;
}

spmv_status input_next_line(struct input *input, char **line) {
  char *stop = NULL;
  for (;;) {
    if (input->after_return && input->next < input->end) {
      input->next += *input->next == '\n';
      input->after_return = false;
    }
    stop = input->next + strcspn(input->next, "\r\n");
    if (stop < input->end || input->drained)
      break;
    TRY(read_more(input));
  }
  *line = input->next < input->end ? input->next : NULL;
  if (!*line)
    return SPMV_OK;
  input->line++;
  if (stop < input->end && !*stop)
    return INPUT_FAIL(
        input, "this is not plain text: it holds a zero byte; if it is UTF-16, save it as UTF-8");
  input->after_return = *stop == '\r';
  input->next = stop + (stop < input->end);
  *stop = '\0';
  if (input->line == 1 && strncmp(*line, "\xef\xbb\xbf", 3) == 0)
    *line += 3;
  return SPMV_OK;
}

void input_complain(const struct input *input, const char *format, ...) {
  char cause[MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  record_failure(SPMV_ERROR_FILE, "%s:%" PRId64 ": %s", input->name, larger(input->line, 1), cause);
}

static inline bool is_blank(char c) { return c == ' ' || c == '\t'; }

int split_words(char *line, char **words, int most) {
  for (int count = 0;; count++) {
    while (is_blank(*line))
      line++;
    if (!*line)
      return count;
    if (count < most)
      words[count] = line;
    while (*line && !is_blank(*line))
      line++;
    if (*line)
      *line++ = '\0';
  }
}
