/* Finds the columns of the nodes and of the weight, and refuses to leave out one that is in doubt.
 */
#include "base/number.h"
#include "cli/tables/table.h"

#include <math.h>
#include <stdlib.h>

/* Sets the columns that --fields names, taking `header` as the titles. It returns the first name
 * that is neither one of those nor a number, or NULL. */
const char *follow_fields(struct table *table, const struct row *header) {
  const char *name = table->format->fields;
  for (int role = SOURCE; role <= WEIGHT && *name; role++) {
    const size_t length = strcspn(name, ",");
    const long number = strspn(name, DIGITS) == length ? strtol(name, NULL, 10) : 0;
    table->column[role] = (int)smaller(number, INT_MAX) - 1;
    for (int i = 0; header && i < header->count && table->column[role] < 0; i++)
      if (strlen(header->field[i]) == length && strncmp(header->field[i], name, length) == 0)
        table->column[role] = i + table->shift;
    if (table->column[role] < 0)
      return name;
    name += length + (name[length] == ',');
  }
  return NULL;
}

static spmv_status check_fields(struct table *table) {
  const char *unknown = follow_fields(table, table->header ? table->header : table->rows);
  const int *column = table->column;
  if (unknown || (!table->header && (unknown = follow_fields(table, NULL))))
    return refuse(table, table->rows, "no column has the title \"%.*s\"",
                  (int)strcspn(unknown, ","), unknown);
  for (int role = SOURCE; role <= WEIGHT; role++)
    if (column[role] >= table->width || column[role] == column[(role + 1) % 3])
      return refuse(table, table->sample,
                    column[role] < table->width ? "column %d is chosen twice"
                                                : "there is no column %d",
                    column[role] + 1);
  return SPMV_OK;
}

/* The column whose title has this role, where an exact title wins; or -1 if there is none or a tie.
 */
static int find_title(const struct table *table, enum role role) {
  int best = -1, best_score = 0;
  for (int i = 0; i < table->width; i++) {
    const int score = table->title[i].role == role ? 1 + table->title[i].exact : 0;
    best = score > best_score ? i : score && score == best_score ? -1 : best;
    best_score = (int)larger(score, best_score);
  }
  return best;
}

/* Whether half of the sample could be years, months such as 202401, days such as 20240131, or the
 * larger counts of seconds that clocks give. */
static bool may_be_times(const struct table *table, int column) {
  int votes = 0;
  double x = 0;
  for (const struct row *row = table->sample; row->count; row++)
    if (parse_real(field_at(row, column), &x))
      votes +=
          x >= 1e7 || (x == floor(x) && ((x >= 1500 && x <= 2100) || (x > 190000 && x < 210000)));
  return 2 * votes >= table->samples;
}

/* The weight has a title that says so, or else it has none and follows the nodes. */
static int find_weight(const struct table *table, int next) {
  const int titled = find_title(table, find_title(table, WEIGHT) >= 0 ? WEIGHT : COUNT);
  if (titled >= 0 || table->title[next].role < UNKNOWN)
    return titled;
  const enum field_kind kind = column_kind(table->sample, next);
  const bool only_other = table->nodes == 1 && table->width == next + 1;
  return kind == ATTRIBUTES || (kind == NUMBER && table->title[next].role == UNTITLED) || only_other
             ? next
             : -1;
}

/* Whether a column plainly holds neither nodes nor weights. */
static bool is_aside(const struct table *table, int i, enum field_kind kind) {
  const struct title title = table->title[i];
  return title.role == LABEL || (title.role == UNTITLED && kind == EMPTY) ||
         (title.role == TIME && (title.exact || kind == DATE || may_be_times(table, i)));
}

/* Whether a column that is left over could have been meant as the weight. One that is empty in the
 * sample may hold anything further down. */
static bool may_be_weight(const struct table *table, int i, enum field_kind kind) {
  const int weight = table->column[WEIGHT];
  const enum role role = table->title[i].role;
  if (table->format->unweighted || role == ID || role == NODE || (i == 0 && is_index(table)))
    return false;
  if (weight >= 0 && (table->title[weight].role == WEIGHT || (table->claims & FIXED) ||
                      (role == UNTITLED && may_be_times(table, i))))
    return false;
  return kind > TEXT || (kind == EMPTY && table->rows[SAMPLE_ROWS - 1].count);
}

/* Nodes that no title names take the first free columns. That is certain only if the next column is
 * plainly something else, such as the weight or a time. */
static spmv_status place_rest(struct table *table, int first, bool certain) {
  int *column = table->column, *last = column + table->nodes - 1;
  for (int i = first; i < table->width; i++) {
    const enum field_kind kind = column_kind(table->sample, i);
    int *vacant = *column < 0 ? column : *last < 0 ? last : NULL;
    if (i == *column || i == *last)
      continue;
    if (table->width > first + table->nodes &&
        (i == column[WEIGHT] || is_aside(table, i, kind) || (kind == DATE && !vacant)))
      certain |= !vacant && i > larger(*column, *last);
    else if (vacant)
      *vacant = i;
    else if (!certain || may_be_weight(table, i, kind))
      return refuse(table, table->header ? table->header : table->sample, "column %d may hold %s",
                    i + 1, certain ? "the weights" : "weights or nodes");
  }
  return *column < 0 || *last < 0 ? refuse(table, table->sample, "a column of nodes is missing")
                                  : SPMV_OK;
}

/* Sets the columns of a table of edges or of seeds. */
spmv_status find_columns(struct table *table) {
  const struct table_format *format = table->format;
  const struct row *sample = table->sample;
  int *column = table->column;
  column[SOURCE] = column[TARGET] = column[WEIGHT] = -1;
  if (format->fields)
    return check_fields(table);
  /* A first column with no title is an index. But pandas writes the names of a Series there. */
  const int first =
      table->header && !*field_at(table->header, -table->shift) &&
      (table->width > 2 ? column_kind(sample, 0) == NUMBER : table->title[1].role == NODE);
  for (int role = SOURCE; role < table->nodes; role++)
    column[role] = find_title(table, table->nodes == 1 ? NODE : role);
  const bool titled = column[SOURCE] >= 0 && column[table->nodes - 1] >= 0;
  if (table->width > first + table->nodes)
    column[WEIGHT] = find_weight(table, first + table->nodes);
  TRY(place_rest(table, first, titled));
  if (table->nodes == 2 && !titled && !format->ratings && column[SOURCE] > column[TARGET])
    return refuse(table, table->header, "one title is too few to say which way the edges go");
  if (table->nodes == 1 || column[WEIGHT] < 0 || table->title[column[WEIGHT]].role != UNTITLED ||
      (table->claims & FIXED))
    return SPMV_OK;
  if (first && table->samples == table->width - 1 && is_index(table))
    return refuse(table, sample, "this may be an adjacency matrix");
  if (!table->header && table->samples > 3 && *sample->field[0] == '0' &&
      *sample->separator == ',' && is_index(table))
    return refuse(table, sample, "column 1 may only number the rows");
  /* "# a b time" may be titles, but "# sorted by time" is not. */
  const bool hint = table->comment.count == table->width &&
                    read_title(field_at(&table->comment, column[WEIGHT])).role == TIME;
  if (!format->unweighted && !(table->claims & WEIGHTED) &&
      (hint || may_be_times(table, column[WEIGHT])))
    return refuse(table, sample, "column %d may hold weights or times", column[WEIGHT] + 1);
  return SPMV_OK;
}
