/* The lines of a text file, which may be compressed, in an archive, or standard input. */
#ifndef SPMV_FILES_INPUT_H
#define SPMV_FILES_INPUT_H

#include "base/common.h"
#include "base/error.h"

#include <limits.h>

enum { LONGEST_LINE = 1 << 20 };

struct input {
  char name[PATH_MAX]; /* for messages: the path, and the member if it is an archive */
  const char *member;  /* the current file in the archive, or NULL if it is no archive */
  int64_t size;        /* the bytes of text, or -1 if they are not known in advance */
  int64_t line;        /* the number of the line last returned */

  const char *path;
  struct archive *archive;
  int descriptor;
  char *text, *next, *end; /* the buffer, and its unread part */
  bool drained, after_return;
};

/* Close it even if this fails. */
spmv_status input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Moves to the next file. Anything but an archive holds one. */
spmv_status input_next_file(struct input *input, bool *found);

/* The next line, without its LF, CRLF or CR, or NULL at the end. The caller may write to it. */
spmv_status input_next_line(struct input *input, char **line);

/* Records "name:line: ..." as a file error. */
void input_complain(const struct input *input, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
#define INPUT_FAIL(input, ...) (input_complain(input, __VA_ARGS__), SPMV_ERROR_FILE)

/* Cuts a line into words at blanks, and returns their number. Only the first `most` are kept. */
int split_words(char *line, char **words, int most);

#endif
