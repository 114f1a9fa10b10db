#include "files/input.h"

#include "base/memory.h"
#include "jit/plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  /* Small enough that text is still in the cache when it is parsed. */
  READ_BYTES = 64 << 10,
  /* How far to look for a checksum once the text has proved wrong. The answer must stay quick. */
  DIAGNOSIS_BYTES = 32 << 20
};

static spmv_status system_failure(const struct input *input) {
  return errno == ENOMEM
             ? input_lacks_memory(input)
             : FAIL(SPMV_ERROR_FILE, "cannot read %s: %s", input->path, strerror(errno));
}

/* The outcome of the calls to the plug-in so far. */
static spmv_status unpacking_status(const struct input *input) {
  if (input->failure.status == SPMV_ERROR_MEMORY)
    return input_lacks_memory(input);
  return input->failure.status
             ? FAIL(SPMV_ERROR_FILE, "cannot read %s: %s", input->path, input->failure.cause)
             : SPMV_OK;
}

/* Adds the next bytes of the current file to the buffer. */
static spmv_status append_bytes(struct input *input, size_t most) {
  const ssize_t count = input->plugin
                            ? (ssize_t)input->plugin->read(input->unpacker, input->end, most)
                            : TEMP_FAILURE_RETRY(read(input->descriptor, input->end, most));
  if (count < 0)
    return system_failure(input);
  input->drained = count == 0;
  input->end += count;
  *input->end = '\0';
  return unpacking_status(input);
}

/* Hands the file, and the bytes already read from it, to the plug-in. */
static spmv_status start_unpacking(struct input *input) {
  /* Threads that race to open the plug-in all get the same table, so no lock is needed. */
  static const struct unpack_plugin *_Atomic opened;
  input->plugin = opened ? opened : plugin_open("unpack.so", SPMV_ERROR_FILE);
  if (!input->plugin)
    return FAIL(spmv_last_status(),
                "cannot read %s: it is not plain text, and the plug-in for compressed files and "
                "archives cannot be loaded (%s); unpack it first",
                input->path, spmv_last_error());
  opened = input->plugin;
  input->unpacker = input->plugin->open(input->descriptor, input->text,
                                        (size_t)(input->end - input->text), &input->failure);
  return unpacking_status(input);
}

spmv_status input_open(struct input *input, const char *path) {
  const bool standard = strcmp(path, "-") == 0;
  *input = (struct input){.path = standard ? "standard input" : path};
  snprintf(input->name, sizeof input->name, "%s", input->path);
  input->descriptor =
      standard ? STDIN_FILENO : TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC));
  input->owns_descriptor = !standard && input->descriptor >= 0;
  struct stat file;
  if (input->descriptor < 0 || fstat(input->descriptor, &file) != 0)
    return system_failure(input);
  if (S_ISDIR(file.st_mode))
    return FAIL(SPMV_ERROR_FILE, "cannot read %s: it is a folder", input->name);
  input->can_reopen = !standard && S_ISREG(file.st_mode);
  input->size = S_ISREG(file.st_mode) && file.st_size > 0 ? file.st_size : -1;
  input->next = input->end = input->text = allocate(LONGEST_LINE + READ_BYTES + 1, 1);
  if (!input->text)
    return input_lacks_memory(input);
  /* A pipe may deliver the head in pieces. */
  while (input->end - input->text < HEAD_BYTES && !input->drained)
    TRY(append_bytes(input, HEAD_BYTES - (size_t)(input->end - input->text)));
  return is_plain_text(input->text, (size_t)(input->end - input->text)) ? SPMV_OK
                                                                        : start_unpacking(input);
}

void input_close(struct input *input) {
  if (input->unpacker)
    input->plugin->close(input->unpacker);
  free(input->text);
  if (input->owns_descriptor)
    close(input->descriptor);
  *input = (struct input){.descriptor = -1};
}

spmv_status input_next_file(struct input *input, bool *found) {
  if (!input->plugin) {
    *found = !input->begun && input->end > input->text;
    input->begun = true;
    return SPMV_OK;
  }
  struct member member;
  *found = input->plugin->next_member(input->unpacker, &member);
  TRY(unpacking_status(input));
  input->member = member.name;
  if (!*found)
    return SPMV_OK;
  input->size = member.size;
  if (input->member)
    snprintf(input->name, sizeof input->name, "%s(%s)", input->path, input->member);
  if (input->member && !input->foreign)
    input->foreign = foreign_by_member(input->member);
  input->next = input->end = input->text;
  *input->end = '\0';
  input->line = 0;
  input->drained = input->after_return = false;
  return SPMV_OK;
}

spmv_status input_verify(struct input *input, spmv_status status) {
  if (!input->unpacker)
    return status;
  bool more = true;
  for (size_t total = 0; more && total < DIAGNOSIS_BYTES && !input->failure.status;) {
    /* Moving to the next member checks this one, but sets no limit on how much is read. */
    const size_t count = status ? input->plugin->read(input->unpacker, input->text, READ_BYTES) : 0;
    total += count;
    more = count || input->plugin->next_member(input->unpacker, &(struct member){0});
  }
  TRY(unpacking_status(input));
  return status;
}

/* Moves the unfinished line to the front of the buffer, and reads on. */
static spmv_status read_more(struct input *input) {
  const size_t kept = (size_t)(input->end - input->next);
  if (kept > LONGEST_LINE) {
    input->line++;
    return INPUT_FAIL(input, "the line is longer than the limit of %d bytes", LONGEST_LINE);
  }
  input->next = memmove(input->text, input->next, kept);
  input->end = input->text + kept;
  return append_bytes(input, READ_BYTES);
}

static void skip_feed_after_return(struct input *input) {
  if (input->after_return && input->next < input->end) {
    input->next += *input->next == '\n';
    input->after_return = false;
  }
}

spmv_status input_peek_lines(struct input *input, char **begin, char **end) {
  while (!input->drained && input->end - input->next < LONGEST_LINE - READ_BYTES)
    TRY(read_more(input));
  skip_feed_after_return(input);
  char *last = memrchr(input->next, '\n', (size_t)(input->end - input->next));
  *begin = input->next;
  *end = last ? last + 1 : input->next;
  return SPMV_OK;
}

void input_skip_lines(struct input *input, char *end, int64_t lines) {
  input->next = end;
  input->line += lines;
}

spmv_status input_next_line(struct input *input, char **line) {
  char *stop = NULL;
  for (;;) {
    skip_feed_after_return(input);
    stop = input->next + strcspn(input->next, "\r\n");
    if (stop < input->end || input->drained)
      break;
    TRY(read_more(input));
  }
  *line = input->next < input->end ? input->next : NULL;
  if (!*line)
    return SPMV_OK;
  const struct foreign_format *foreign =
      input->line ? NULL : foreign_by_content(*line, (size_t)(input->end - *line));
  if (foreign)
    return refuse_foreign(input->name, foreign);
  input->line++;
  if (stop < input->end && !*stop)
    return INPUT_FAIL(
        input, "this is not plain text: it holds a zero byte; if it is UTF-16, save it as UTF-8");
  input->after_return = *stop == '\r';
  input->next = stop + (stop < input->end);
  *stop = '\0';
  /* A byte-order mark is not part of the first line. */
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
