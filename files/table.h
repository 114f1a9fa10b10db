/* Tables as people have them: separated by commas, semicolons, tabs, spaces or "::", with or
 * without quotes and comments. The separator is found from the first row. */
#ifndef SPMV_FILES_TABLE_H
#define SPMV_FILES_TABLE_H

#include "base/buffer.h"
#include "files/input.h"

enum { MOST_FIELDS = 32 }; /* any more are left out */

/* One row. Its fields point into `text`, which the caller frees after the last row. */
struct row {
  struct buffer text;
  char *field[MOST_FIELDS];
  int count; /* 0 at the end of the file */
  int64_t line;
};

/* The state between rows. It borrows the input. */
struct table_reader {
  struct input *input;
  char *pending;         /* a line that the caller has already taken, or NULL */
  const char *separator; /* NULL until the first row; " " for any blanks */
};

spmv_status read_row(struct table_reader *reader, struct row *row);

/* Parses a number, which may have a decimal comma unless commas separate the fields. The field is
 * changed while it is parsed, and then restored. */
bool parse_field(const struct table_reader *reader, char *field, double *number);

#endif
