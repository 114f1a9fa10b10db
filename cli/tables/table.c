/* Opens a table, and gives its rows one by one once they are checked. */
#include "cli/tables/table.h"
#include "base/number.h"

#include <inttypes.h>
#include <stdio.h>

void warn(struct table *table, int64_t line, const char *text) {
  enum { MOST_BYTES = 4096 };
  if (table->warnings && table->warned != text && table->warnings->size < MOST_BYTES)
    buffer_print(table->warnings, "%s:%" PRId64 ": %s%c", table->input.name, line, text, 0);
  table->warned = text;
}

/* Records a failure in this row, with the first row as it was split, and the cure. */
spmv_status refuse(struct table *table, const struct row *row, const char *format, ...) {
  static const char *const cures[] = {
      "a vector is one column of numbers, and --decimal comma keeps its commas in them",
      "give the file a header with the titles node and weight",
      "choose the columns with --fields SOURCE,TARGET[,WEIGHT], or give --separator or --header"};
  const struct row *first = table->header ? table->header : table->sample;
  char cause[256], split[400] = "";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  for (int i = 0, at = 0; i < first->count && at < (int)sizeof split; i++)
    at += snprintf(split + at, sizeof split - (size_t)at, " [%.40s]", first->field[i]);
  return ROW_FAIL(table, row, "%s; the first row was split as%s; %s", cause, split,
                  cures[table->nodes]);
}

/* Tabs and spaces count as one separator, since some edge lists mix them. */
bool is_split_alike(const struct row *a, const struct row *b) {
  return a->separator == b->separator || a->count == 1 || b->count == 1 ||
         (strchr(" \t", *a->separator) && strchr(" \t", *b->separator));
}

/* Whether the first column counts the rows, and the second does not make a path of them. */
bool is_index(const struct table *table) {
  int64_t start = 0, number = 0;
  bool counts = parse_integer(table->sample->field[0], &start) && (start == 0 || start == 1),
       path = table->nodes == 2;
  for (int i = 1; counts && i < table->samples; i++) {
    counts = parse_integer(table->sample[i].field[0], &number) && number == start + i;
    path &= strcmp(table->sample[i].field[0], field_at(table->sample + i - 1, 1)) == 0;
  }
  return counts && !path;
}

/* The number of fields before any remark at the end of a row. */
static int count_fields(const struct table *table, const struct row *row) {
  int i = (int)larger(table->header ? table->header->count + table->shift : table->nodes, 1);
  for (i = table->nodes ? i : 1; i < row->count; i++)
    if ((*row->field[i] == '#' || *row->field[i] == '%') && !is_error_cell(row->field[i]))
      return i;
  return row->count;
}

spmv_status table_open(struct table *table, const char *path, unsigned type) {
  const struct table_format *format = table->format;
  TRY(open_source(table, path, type));
  if (table->matrix)
    return format->ratings || table->graph
               ? FAIL(SPMV_ERROR_FILE, "%s is a Matrix Market file, not a table", table->input.name)
               : SPMV_OK;
  table->decimal = format->decimal;
  table->separator = format->separator;
  for (int i = 0; i < SAMPLE_ROWS && (!i || table->rows[i - 1].count); i++) {
    table->tentative = !format->separator && format->header && i <= MOST_HEADING_ROWS;
    TRY(read_row(table, &table->rows[i]));
  }
  find_header(table);
  const struct row *header = table->header, *sample = table->sample;
  if (!sample->count)
    return FAIL(SPMV_ERROR_FILE, "%s holds no %s", table->input.name,
                format->ratings ? "ratings"
                                : (const char *[]){"numbers", "seeds", "edges"}[table->nodes]);
  while (sample[table->samples].count)
    table->samples++;
  /* A header sets the width, unless it is only a comment or the title of a vector. */
  const bool has_row = header && header != &table->comment, binds = has_row && table->nodes;
  table->shift = has_row && sample->count == header->count + 1 &&
                 ((sample->quoted && column_kind(sample, 0) == NUMBER) || is_index(table));
  table->width = binds ? header->count + table->shift : 0;
  for (const struct row *row = sample; row->count && (!binds || format->fields); row++)
    table->width =
        (int)larger(table->width, format->fields ? row->count : count_fields(table, row));
  for (int i = 0; i < table->width; i++)
    table->title[i] = read_title(header ? field_at(header, i - table->shift) : "");
  table->claims |= strcmp(sample->separator, "::") == 0 && !header ? FIXED : 0;
  return SPMV_OK;
}

/* Files that were joined repeat their header. */
static bool repeats_header(const struct table *table, const struct row *row) {
  const struct row *header = table->header;
  bool same = header && row->count == header->count && *row->field[0] == *header->field[0];
  for (int i = 0; same && i < row->count; i++)
    same = strcmp(row->field[i], header->field[i]) == 0;
  return same && kind_of(row->field[0]) != NUMBER;
}

/* Between blanks, a row that is short is as suspect as one that is long: another may have been
 * split inside a name, or they may be lists of neighbours. */
static spmv_status check_row(struct table *table, const struct row *row) {
  const struct table_format *format = table->format;
  for (int role = SOURCE; role < table->nodes; role++) {
    const char *name = field_at(row, table->column[role]);
    if (*name == '#' && is_error_cell(name))
      return ROW_FAIL(table, row, "%.40s is a spreadsheet's error, and not a node", name);
    if (!*name || !is_split_alike(row, table->sample))
      return refuse(table, row, "a node is missing, or the separator is not \"%s\"",
                    *table->sample->separator == '\t' ? "\\t" : table->sample->separator);
  }
  const int count = row->count == table->width ? row->count : count_fields(table, row);
  if (count == table->width || (table->claims & FIXED) ||
      (count < table->width && (*row->separator != ' ' || table->header || table->nodes == 1)))
    return SPMV_OK;
  if (!format->fields && !(format->unweighted && larger(count, table->width) == 3))
    return refuse(table, row, "this row has %d fields, but others have %d", count, table->width);
  warn(table, row->line, "this row has more or fewer fields than others");
  return SPMV_OK;
}

spmv_status table_next(struct table *table, const struct row **row) {
  do {
    *row = table->next->count ? table->next++ : &table->current;
    TRY(*row == &table->current ? read_row(table, &table->current) : SPMV_OK);
  } while ((*row)->count && repeats_header(table, *row));
  *row = (*row)->count ? *row : NULL;
  return *row ? check_row(table, *row) : SPMV_OK;
}

spmv_status table_close(struct table *table, spmv_status status) {
  status = input_verify(&table->input, status);
  input_close(&table->input);
  for (int i = 0; i < SAMPLE_ROWS; i++)
    buffer_free(&table->rows[i].text);
  buffer_free(&table->comment.text);
  buffer_free(&table->current.text);
  return status;
}
