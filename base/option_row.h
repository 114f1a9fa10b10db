/* One key=value option: the values that it takes, and converting them to and from numbers. */
#ifndef SPMV_BASE_OPTION_ROW_H
#define SPMV_BASE_OPTION_ROW_H

#include "base/buffer.h"

enum option_kind {
  OPTION_WORD,   /* one of its words */
  OPTION_COUNT,  /* a word, or a number from `least` to `most` */
  OPTION_POWER,  /* the same, if the number is a power of two */
  OPTION_SIDES,  /* a word, or two such numbers as in 2x3, which stands for 23 */
  OPTION_DEVICE, /* a word, or cuda:N, which stands for N + 2 */
  OPTION_OTHER,  /* a value that is no whole number, which its words describe */
  OPTION_NAME    /* a name that is kept as text, and checked by whoever owns the table of names */
};

/* One row of a table of options. Its strings are static. */
struct option_row {
  const char *key;
  enum option_kind kind;
  const char
      *words; /* They are separated by '|', and the nth stands for n, or beside a count for -n. */
  int64_t least, most;
  const char *help;
};

/* Converts a value to its number, or fails with a message that lists the valid values. It always
 * fails for the last two kinds, which have no number. */
spmv_status option_parse(const struct option_row *row, const char *value, int64_t *number);

/* Appends key=value, after a space unless this is the first word since `start`. */
void option_print(const struct option_row *row, int64_t number, struct buffer *text, size_t start);

/* Appends the values that it takes, as in "auto|1..1024". */
void option_describe(const struct option_row *row, struct buffer *text);

/* Splits key=value words, which may be NULL, and calls `set` on each until one fails. */
typedef spmv_status option_setter(void *target, const char *key, const char *value);
spmv_status for_each_option(const char *words, option_setter *set, void *target);

#endif
