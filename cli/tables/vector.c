/* Reads a vector, from a column of numbers or from a matrix. */
#include "base/number.h"
#include "cli/tables/table.h"
#include "files/market.h"
#include "files/triplets.h"

#include <math.h>

/* The first column may be an index, and the others text, if the header shows that. Without a comma
 * in the header, "1,5" could be an index and a value, or one number. */
static spmv_status find_column(struct table *table) {
  const struct row *header = table->header, *row = table->sample;
  const enum role role = table->title->role;
  const int titles = header ? header->count + table->shift : 1;
  const bool indexed =
      table->shift
          ? *row->separator != ',' || row->quoted || strchr(row->field[1], '.')
          : titles > 1 && (!*header->field[0] || role == ID || role == NODE || role == LABEL);
  table->column[WEIGHT] = indexed && table->width > 1;
  for (int i = table->column[WEIGHT] + 1; i < table->width; i++)
    if (i >= titles || column_kind(table->sample, i) > TEXT) {
      while (row[1].count && row->count <= i)
        row++;
      return refuse(table, row, "this row has %d fields", row->count);
    }
  return SPMV_OK;
}

/* A file may say "inf", but a finite number must not turn into it. */
static spmv_status read_column(struct table *table, unsigned type, struct triplets *entries) {
  const struct row *row = NULL;
  TRY(find_column(table));
  for (int64_t last = INT64_MIN, index = 0;; last = index) {
    TRY(table_next(table, &row));
    if (!row)
      return (table->matrix = triplets_finish(entries, entries->count, 1)) ? SPMV_OK
                                                                           : spmv_last_status();
    char *text = field_at(row, table->column[WEIGHT]);
    double value = 0;
    TRY(read_number(table, row, text, &value));
    if (isinf(type & SPMV_FLOAT ? (float)value : value) && !strpbrk(text, "iI"))
      return ROW_FAIL(table, row, "%.40s is too large for a %s", text,
                      type_name(type & SPMV_FLOAT));
    if (table->column[WEIGHT] && parse_integer(row->field[0], &index) && index <= last)
      return ROW_FAIL(table, row,
                      "the index %s is out of order; sort the rows, or leave the index out",
                      row->field[0]);
    if (entries->count == MOST_ROWS || !triplets_add(entries, entries->count, 0, &value))
      return input_lacks_memory(&table->input);
  }
}

void *read_vector(const char *path, char decimal, int64_t length, unsigned type) {
  struct table table = {
      0, &(struct table_format){.separator = decimal == ',' ? ";" : NULL, -1, .decimal = decimal}};
  struct triplets entries = {0};
  spmv_status status = table_open(&table, path, type);
  status =
      table_close(&table, status || table.matrix ? status : read_column(&table, type, &entries));
  void *vector = status ? NULL : market_as_vector(table.matrix, path, length, type);
  triplets_free(&entries);
  spmv_matrix_free(table.matrix);
  return vector;
}
