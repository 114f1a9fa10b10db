/* The lines of a text file, which may be compressed, in an archive, or standard input. */
#ifndef SPMV_FILES_INPUT_H
#define SPMV_FILES_INPUT_H

#include "base/common.h"
#include "base/error.h"
#include "files/foreign.h"
#include "files/unpack.h"

#include <limits.h>

enum { LONGEST_LINE = 1 << 20 };

/* An open file. It owns its buffer and unpacker, borrows the path, and must not be moved. */
struct input {
  char name[PATH_MAX]; /* for messages: the path, and the member if it is an archive */
  const char *path;    /* for messages: the path alone, or "standard input" */
  const char *member;  /* the current file in the archive, or NULL if it is no archive */
  int64_t size;        /* the bytes of text, or -1 if they are not known in advance */
  int64_t line;        /* the number of the line last returned */
  bool can_reopen;     /* whether opening the path again gives the same bytes */
  /* An unreadable format that was recognised among the archive's members, or NULL. It
   * explains an archive in which nothing else is found. */
  const struct foreign_format *foreign;

  int descriptor;
  bool owns_descriptor;               /* false for standard input */
  const struct unpack_plugin *plugin; /* NULL for plain text, which is read directly */
  struct unpacker *unpacker;
  struct unpack_failure failure;
  char *text, *next, *end; /* the buffer, and its unread part */
  bool begun;              /* whether input_next_file has been called, for plain text */
  bool drained;            /* whether the buffer holds the last of the current file */
  bool after_return;       /* whether the last line ended in CR, so that an LF may follow */
};

/* "-" is standard input. Call input_close even if this fails. Closing twice is harmless. */
spmv_status input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Moves to the next file. Anything but an archive holds one file, or none if it is empty. */
spmv_status input_next_file(struct input *input, bool *found);

/* Gives the next line, without its LF, CRLF or CR, or NULL at the end. The caller may write to the
 * line, which lasts until the next call. A file in a known format that is not read is refused here.
 */
spmv_status input_next_line(struct input *input, char **line);

/* Gives up to about a megabyte of the next lines, each ending in LF, without taking them. There may
 * be none. The caller may write to them, but must restore those that it does not then take by
 * input_skip_lines. That takes so many `lines`, which stop at `end`. */
spmv_status input_peek_lines(struct input *input, char **begin, char **end);
void input_skip_lines(struct input *input, char *end, int64_t lines);

/* Checksums come last, so nothing that was read can be trusted until this has returned SPMV_OK.
 * `status` is the reader's own outcome. It is returned unless the container proves to be damaged,
 * which is then the real cause of whatever the reader found wrong. */
spmv_status input_verify(struct input *input, spmv_status status);

/* Records "name:line: ..." as a file error. */
void input_complain(const struct input *input, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
#define INPUT_FAIL(input, ...) (input_complain(input, __VA_ARGS__), SPMV_ERROR_FILE)

/* Records that memory ran out while this file was being read, and returns SPMV_ERROR_MEMORY. */
static inline spmv_status input_lacks_memory(const struct input *input) {
  return FAIL(SPMV_ERROR_MEMORY, "there is not enough memory to read %s", input->name);
}

/* Cuts a line into words at blanks, and returns their number. Only the first `most` are kept. */
int split_words(char *line, char **words, int most);

#endif
