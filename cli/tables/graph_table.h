/* A table of edges while it is being read. graph_columns.c works out from its first rows what each
 * column holds, and graph_edges.c reads the rows. docs/tool.md states the rules. */
#ifndef SPMV_CLI_TABLES_GRAPH_TABLE_H
#define SPMV_CLI_TABLES_GRAPH_TABLE_H

#include "cli/tables/graph.h"
#include "cli/tables/table.h"

/* The sample is long enough to outvote a few bad cells below a title of several rows. */
enum { SAMPLE_ROWS = 24, MOST_TITLE_ROWS = 8 };

enum role { FROM, TO, WEIGHT, DIRECTION, ROLES };

/* The kinds after TEXT are those that a title cannot be. */
enum field_kind { EMPTY, TEXT, NUMBER, TIME, ATTRIBUTES, FIELD_KINDS };

struct graph_table {
  struct graph *graph;
  struct graph_format *format;
  struct table_reader reader;
  struct row rows[SAMPLE_ROWS + 2]; /* the first rows, an empty row, and the row being read */
  const struct row *header;         /* or NULL */
  const struct row *sample;         /* the first `samples` rows of edges */
  int samples;
  int width;         /* the number of fields in a row */
  int shift;         /* 1 if the header has no field for the first column, as in R; otherwise 0 */
  int column[ROLES]; /* -1 for a role that no column has */
  int spare_text;    /* a column of text that is not used and might name nodes, or -1 */
  bool titled;       /* whether titles name the columns of both nodes */
  bool attributes;   /* whether the weights are among NetworkX's attributes */
  bool konect;       /* whether the file is KONECT's, whose columns are fixed */
};

/* `first_line` has already been taken from the input, and may be NULL. */
spmv_status graph_read_table(struct graph *graph, struct input *input, char *first_line,
                             struct graph_format *format);

/* Reads the sample, and fills in the rest of a table whose reader is at the start. */
spmv_status find_columns(struct graph_table *table);

enum field_kind kind_of(const struct row *row, int column);
bool is_direction(const char *field);

/* The title of a column, or "" if it has none. */
static inline const char *title_of(const struct graph_table *table, int column) {
  return table->header ? field_at(table->header, column - table->shift) : "";
}

/* Tabs and spaces count as one separator, since some edge lists mix them. */
static inline bool is_split_alike(const struct row *a, const struct row *b) {
  return a->separator == b->separator ||
         (strchr(" \t", *a->separator) && strchr(" \t", *b->separator));
}

/* Adds a doubt about this row to the graph's warnings. */
void warn_of_row(const struct graph_table *table, const struct row *row, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Records a failure in this row, with the first row as it was split and the advice to use
 * --fields. */
spmv_status refuse_columns(const struct graph_table *table, const struct row *row,
                           const char *format, ...) __attribute__((format(printf, 3, 4)));

#endif
