/* Results: printed as they come, summarised at the end, and kept as CSV. */
#ifndef SPMV_BENCH_TABLE_H
#define SPMV_BENCH_TABLE_H

#include <stdbool.h>

enum { MOST_COLUMNS = 16, MOST_LINES = 1024 };

enum summary { NO_SUMMARY, GEOMETRIC_MEAN, MEAN, MEDIAN, WORST };

struct column {
  const char *name; /* NULL after the last */
  int decimals;
  enum summary summary;
  bool shows_worst; /* for a speed-up, whose least value is then summarised too */
};

struct line {
  char name[64], note[160];
  double cell[MOST_COLUMNS]; /* NaN if it was not measured */
};

struct table {
  const struct column *columns;
  int count;
  struct line lines[MOST_LINES];
};

void table_start(struct table *table, const struct column *columns);
void table_add(struct table *table, const char *name, const double cells[MOST_COLUMNS],
               const char *note);
void table_summarise(const struct table *table);

/* Prints the worst of the speed-ups that are below 1, in order. */
void table_list_losses(const struct table *table);

void table_write_csv(const struct table *table, const char *path);

#endif
