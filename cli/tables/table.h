/* Splits a text file into rows and fields. The separator is a comma, a semicolon, a tab, a pipe,
 * "::" or blanks, and there may be quotes, comments and empty rows. */
#ifndef SPMV_CLI_TABLES_TABLE_H
#define SPMV_CLI_TABLES_TABLE_H

#include "base/buffer.h"
#include "files/input.h"

enum { MOST_FIELDS = 128 }; /* any more are left out */

/* One row. Its fields point into `text`, which the caller frees after the last row. */
struct row {
  struct buffer text;
  char *field[MOST_FIELDS];
  int count; /* without any empty fields at the end; 0 at the end of the file */
  int64_t line;
  const char *separator;
};

/* The state between rows. It borrows the input. */
struct table_reader {
  struct input *input;
  char *pending;         /* a line that the caller has already taken, or NULL */
  const char *separator; /* NULL until the first row; " " for any blanks */
  bool tentative;  /* whether the rows so far may be a title, so that the separator may change */
  bool bare_names; /* whether no name holds a space, so that spaces separate fields as tabs do */

  /* If this is set, it is asked whether a line that looks like a comment is really a row. */
  bool (*is_row)(const void *context, char *line);
  const void *context;
  int64_t
      doubtful_comment; /* the first line after a row that was a comment but had the separator */
};

spmv_status read_row(struct table_reader *reader, struct row *row);

/* A field, or "" if the row has none in that column. */
static inline char *field_at(const struct row *row, int column) {
  return column >= 0 && column < row->count ? row->field[column] : "";
}

/* Whether the text begins like the dictionary of attributes that NetworkX writes for an edge. */
static inline bool is_attributes(const char *text) {
  return *text == '{' && text[1] && strchr("'\"}", text[1]);
}

/* Parses a number, which may have a decimal comma. The field is changed, and then restored. */
bool parse_decimal(char *field, double *number);

/* In "1,200" and "1.200" the mark may separate thousands. In "0,200" and "1,25" it cannot. */
bool may_separate_thousands(const char *text);

#endif
