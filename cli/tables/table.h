/* A table while it is being read. Edges, seeds and vectors differ only in how many nodes a row
 * names beside its number: two, one or none. */
#ifndef SPMV_CLI_TABLES_TABLE_H
#define SPMV_CLI_TABLES_TABLE_H

#include "cli/tables/read.h"
#include "files/input.h"

#define DIGITS "0123456789"

/* The sample is long enough to outvote a few bad cells below a heading of several rows. */
enum { MOST_FIELDS = 128, SAMPLE_ROWS = 24, MOST_HEADING_ROWS = 8 };

/* What a title says that its column holds. A COUNT is the weight unless there is a WEIGHT. */
enum role { SOURCE, TARGET, WEIGHT, COUNT, NODE, ID, TIME, LABEL, UNKNOWN, UNTITLED };
struct title {
  enum role role;
  bool exact; /* whether it has no other words, as `time` has not and `travel_time` has */
};

/* An AMOUNT begins like a number but is none, as "5 kg" is. No title is of a kind after it. */
enum field_kind { EMPTY, TEXT, AMOUNT, NUMBER, DATE, ATTRIBUTES, FIELD_KINDS };

/* What the comments above a table say of it. FIXED columns are those of KONECT and MovieLens. */
enum { DIRECTED = 1, UNDIRECTED = 2, WEIGHTED = 4, UNWEIGHTED = 8, BIPARTITE = 16, FIXED = 32 };

struct row {
  struct buffer text;
  char *field[MOST_FIELDS]; /* any more are left out */
  int count, padding;   /* the fields, and the empty ones after them; 0 at the end of the file */
  bool quoted, is_node; /* whether the first field is in quotes, and is a known node */
  int64_t line;
  const char *separator; /* " " for any blanks */
};

/* The caller sets the first five members, and zeroes the rest. */
struct table {
  int nodes;
  struct table_format *format;
  struct buffer *warnings;   /* or NULL */
  const struct graph *graph; /* whose nodes the rows name, if those are known; or NULL */
  enum node_kind kind;

  struct input input;
  spmv_matrix *matrix;   /* in place of all that follows, if the file is Matrix Market */
  char *pending;         /* a line that was taken from the input, and is not yet split */
  const char *separator; /* NULL until the first row */
  bool tentative;        /* whether the rows so far may be a heading, with another separator */
  bool numbered;         /* whether the last row began with numbers */
  unsigned claims;
  const char *warned; /* the last warning, which is not repeated */

  struct row rows[SAMPLE_ROWS + 1]; /* the first rows, and then an empty one */
  struct row comment, current;      /* the comment that is most like a header; the latest row */
  const struct row *header, *sample, *next;
  int samples, width;
  int shift; /* 1 if the header has no field for the first column, as in R; otherwise 0 */
  struct title title[MOST_FIELDS];
  int column[WEIGHT + 1]; /* -1 for a role that no column has */
  char decimal, currency; /* as the numbers so far show them, or 0 */
  double total;           /* of the weights */
};

#define ROW_FAIL(table, row, ...)                                                                  \
  ((table)->input.line = (row)->line, INPUT_FAIL(&(table)->input, __VA_ARGS__))

/* A field, or "" if the row has none in that column. */
static inline char *field_at(const struct row *row, int column) {
  return column >= 0 && column < row->count ? row->field[column] : "";
}

/* NetworkX writes the attributes of an edge as a Python dictionary. */
static inline bool is_attributes(const char *text) {
  return *text == '{' && text[1] && strchr("'\"}", text[1]);
}

/* Call table_close even if table_open fails. It returns `status` unless the file proves to be
 * damaged, and leaves the matrix to the caller. table_next gives NULL at the end. */
spmv_status table_open(struct table *table, const char *path, unsigned type);
spmv_status table_next(struct table *table, const struct row **row);
spmv_status table_close(struct table *table, spmv_status status);
spmv_status find_columns(struct table *table);
spmv_status read_number(struct table *table, const struct row *row, char *text, double *number);
spmv_status read_weight(struct table *table, const struct row *row, char *text, double *weight);
void warn(struct table *table, int64_t line, const char *text);
spmv_status refuse(struct table *table, const struct row *row, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The parts of those, each described where it is defined. */
spmv_status open_source(struct table *table, const char *path, unsigned type);
spmv_status read_row(struct table *table, struct row *row);
void find_header(struct table *table);
bool is_split_alike(const struct row *a, const struct row *b);
struct title read_title(const char *text);
int count_titles(const struct row *row, const struct row *below);
unsigned read_claims(const char *comment);
bool is_error_cell(const char *text);
enum field_kind kind_of(char *field);
enum field_kind column_kind(const struct row *row, int column);
bool is_index(const struct table *table);
const char *follow_fields(struct table *table, const struct row *header);

#endif
