#include "bench/table.h"

#include "base/buffer.h"
#include "base/csv.h"
#include "base/error.h"
#include "base/output.h"
#include "bench/race.h"

#include <math.h>

enum { NAME_WIDTH = 30 };

static int width_of(const struct column *column) {
  return (int)larger(9, (int64_t)strlen(column->name) + 1);
}

static void print_cell(const struct column *column, double cell) {
  if (isnan(cell))
    printf("%*s", width_of(column), "-");
  else
    printf("%*.*f", width_of(column), column->decimals, cell);
}

void table_start(struct table *table, const struct column *columns) {
  table->columns = columns;
  table->count = 0;
  printf("%-*s", NAME_WIDTH, "matrix");
  for (const struct column *column = columns; column->name; column++)
    printf("%*s", width_of(column), column->name);
  putchar('\n');
}

void table_add(struct table *table, const char *name, const double cells[MOST_COLUMNS],
               const char *note) {
  require(table->count < MOST_LINES ||
          !FAIL(SPMV_ERROR_ARGUMENT, "a table holds at most %d matrices", MOST_LINES));
  struct line *line = &table->lines[table->count++];
  snprintf(line->name, sizeof line->name, "%s", name);
  snprintf(line->note, sizeof line->note, "%s", note);
  memcpy(line->cell, cells, sizeof line->cell);
  /* A name goes into CSV as it is, so it keeps only what is plain text there. */
  for (char *c = line->name; *c; c++)
    if (*c < ' ' || *c > '~' || strchr("\"',<>&=+@", *c))
      *c = '_';
  printf("%-*s", NAME_WIDTH, line->name);
  for (int c = 0; table->columns[c].name; c++)
    print_cell(&table->columns[c], cells[c]);
  printf("  %s\n", note);
  fflush(stdout);
}

static double summarise(const struct table *table, int column, enum summary kind) {
  double numbers[MOST_LINES], sum = 0, least = INFINITY;
  int count = 0;
  for (const struct line *line = table->lines; line < table->lines + table->count; line++)
    if (!isnan(line->cell[column]))
      numbers[count++] = line->cell[column];
  for (int i = 0; i < count; i++) {
    sum += kind == MEAN ? numbers[i] : log(numbers[i]);
    least = fmin(least, numbers[i]);
  }
  return kind == MEDIAN || !count ? median(numbers, count)
         : kind == WORST          ? least
         : kind == MEAN           ? sum / count
                                  : exp(sum / count);
}

static bool has_summary(const struct column *column, enum summary kind) {
  return kind == WORST ? column->shows_worst : column->summary == kind;
}

void table_summarise(const struct table *table) {
  static const char *const names[] = {
      [GEOMETRIC_MEAN] = "geometric mean", [MEAN] = "mean", [MEDIAN] = "median", [WORST] = "worst"};
  for (enum summary kind = GEOMETRIC_MEAN; kind <= WORST; kind++) {
    int last = -1;
    for (int c = 0; table->columns[c].name; c++)
      last = has_summary(&table->columns[c], kind) ? c : last;
    if (last < 0)
      continue;
    printf("%-*s", NAME_WIDTH, names[kind]);
    for (int c = 0; c <= last; c++)
      if (has_summary(&table->columns[c], kind))
        print_cell(&table->columns[c], summarise(table, c, kind));
      else
        printf("%*s", width_of(&table->columns[c]), "");
    putchar('\n');
  }
}

void table_list_losses(const struct table *table) {
  enum { MOST_LISTED = 30 };
  double last = 0;
  for (int listed = 0; listed < MOST_LISTED; listed++) {
    const struct line *worst = NULL;
    const char *column = NULL;
    double least = 1;
    for (const struct line *line = table->lines; line < table->lines + table->count; line++)
      for (int c = 0; table->columns[c].name; c++)
        if (table->columns[c].shows_worst && line->cell[c] > last && line->cell[c] < least) {
          worst = line;
          column = table->columns[c].name;
          least = line->cell[c];
        }
    if (!worst)
      return;
    printf("%s%.2f  %-10s %s\n", listed ? "" : "\nThe worst gaps:\n", least, column, worst->name);
    last = least;
  }
}

void table_write_csv(const struct table *table, const char *path) {
  struct output csv;
  require(!output_open(&csv, path));
  fputs("matrix", csv.file);
  for (const struct column *column = table->columns; column->name; column++)
    fprintf(csv.file, ",%s", column->name);
  fputs(",note\n", csv.file);
  for (const struct line *line = table->lines; line < table->lines + table->count; line++) {
    fprintf(csv.file, "%s,", line->name);
    for (int c = 0; table->columns[c].name; c++)
      if (isnan(line->cell[c]))
        fputc(',', csv.file);
      else
        fprintf(csv.file, "%.*f,", table->columns[c].decimals, line->cell[c]);
    write_csv_text(csv.file, line->note, false);
    fputc('\n', csv.file);
  }
  require(!output_commit(&csv));
}
