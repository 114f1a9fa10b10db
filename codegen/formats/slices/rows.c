#include "codegen/formats/slices/rows.h"

#include <stdlib.h>

void find_row_begins(uint16_t begin[ROW_BEGINS], const spmv_matrix *A, const struct part *part) {
  const spmv_matrix view = arrays_of(A);
  const int64_t first_row = part->first_row, first_entry = part->first_entry;
  const int rows = part->end_row - part->first_row;
  begin[0] = 0;
  for (int i = 1; i < rows; i++)
    begin[i] = (uint16_t)(row_begin(&view, first_row + i) - first_entry);
  for (int i = rows; i <= rows + SLICE_LANES; i++)
    begin[i] = (uint16_t)(part->end_entry - first_entry);
}

const int32_t *columns_of_part(const spmv_matrix *A, const struct part *part, int32_t *converted) {
  const int64_t first = part->first_entry, count = part->end_entry - first;
  if (!(A->flags & (SPMV_INDICES_64 | SPMV_ONE_BASED)))
    return (const int32_t *)A->columns + first;
  const spmv_matrix view = arrays_of(A);
  for (int64_t k = 0; k < count; k++)
    converted[k] = (int32_t)column_of(&view, first + k);
  return converted;
}

void find_column_range(const int32_t *column, int count, int32_t *lowest, int32_t *highest) {
  int32_t low = INT32_MAX, high = 0;
  for (int k = 0; k < count; k++) {
    low = column[k] < low ? column[k] : low;
    high = column[k] > high ? column[k] : high;
  }
  *lowest = low;
  *highest = high;
}

bool sorting_pays(const uint16_t *begin, int rows) {
  int padding = 0;
  for (int row = 0; row < rows; row += SLICE_LANES)
    padding += padding_of(begin + row);
  return padding * SLICE_LANES > TOLERATED_PADDING * rows;
}

_Static_assert(WINDOW_ROWS <= 1 << ROW_KEY_BITS, "a row must fit in its key");

/* A stable counting sort, largest first. Returns how many rows have at least the largest rank. */
static int sort_by_rank(const uint16_t *rows, uint16_t *sorted, int count, const uint8_t *rank) {
  int next[COUNTED_LENGTHS + 2] = {0};
  for (int row = 0; row < count; row++)
    next[COUNTED_LENGTHS + 1 - rank[row]]++;
  for (int bin = 0; bin <= COUNTED_LENGTHS; bin++)
    next[bin + 1] += next[bin];
  for (int i = 0; i < count; i++) {
    uint16_t row = rows ? rows[i] : (uint16_t)i;
    sorted[next[COUNTED_LENGTHS - rank[row]]++] = row;
  }
  return next[0];
}

int sort_rows(const uint16_t *begin, int rows, const uint8_t *second_rank, uint32_t *keys) {
  uint16_t by_second[WINDOW_ROWS], by_length[WINDOW_ROWS];
  uint8_t rank[WINDOW_ROWS] = {0};
  if (second_rank)
    sort_by_rank(NULL, by_second, rows, second_rank);
  for (int row = 0; row < rows; row++)
    rank[row] = (uint8_t)smaller((uint16_t)(begin[row + 1] - begin[row]), COUNTED_LENGTHS);
  const int long_rows = sort_by_rank(second_rank ? by_second : NULL, by_length, rows, rank);
  while (rows > 0 && !rank[by_length[rows - 1]])
    rows--;
  for (int i = 0; i < rows; i++)
    keys[i] = row_key(begin[by_length[i] + 1] - begin[by_length[i]], by_length[i]);
  qsort(keys, (size_t)long_rows, sizeof *keys, descending);
  return rows;
}
