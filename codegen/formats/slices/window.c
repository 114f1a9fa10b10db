/* The second section of a part: the entries that are left, with their rows sorted by length. */
#include "codegen/formats/row_key.h"
#include "codegen/formats/slices/slicer.h"

#include <stdlib.h>

enum {
  /* Lengths up to this are sorted by counting; the few rows beyond, by comparison. */
  COUNTED_LENGTHS = 128,
  /* A row alone wastes half a step and takes about two more to add up. In a slice it wastes about
   * half of what it has over the slice's shortest row. */
  LONE_ROW_EXCESS = 32,
  /* Shorter rows do not repay adding up their lanes, even with runs. */
  SHORTEST_DENSE_ROW = 24
};

static int length_of(const struct slicer *slicer, int row) {
  return slicer->left_begin[row + 1] - slicer->left_begin[row];
}

static void write_along(struct slicer *slicer, int row) {
  struct slice slice = {GROUP_ALONG, {(uint16_t)row}, .stride = SLICE_LANES};
  uint16_t *entries = slicer->left + slicer->left_begin[row];
  int count = length_of(slicer, row);
  if (slicer->slicing->fill)
    count = find_runs_along(slicer, &slice, entries, count);
  for (int lane = 0; lane < SLICE_LANES; lane++)
    slice.lane[lane] =
        (struct lane){entries + lane, (count + SLICE_LANES - 1 - lane) / SLICE_LANES};
  /* Pairs need neighbours in one lane, so each lane then takes a stretch of the row. */
  for (int lane = 0; slicer->slicing->pairs && lane < SLICE_LANES; lane++) {
    slice.lane[lane].entry = entries + share_begin(count, SLICE_LANES, lane);
    slice.stride = 1;
  }
  write_slice(slicer, &slice);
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

/* By length, and then by pairs. Returns how many rows are not empty. */
static int sort_rows(const struct slicer *slicer, uint32_t *keys) {
  uint16_t by_pairs[WINDOW_ROWS], by_length[WINDOW_ROWS];
  uint8_t rank[WINDOW_ROWS] = {0};
  int count = slicer->rows;
  for (int row = 0; slicer->slicing->pairs && row < count; row++)
    rank[row] = (uint8_t)count_pairs(slicer, slicer->left + slicer->left_begin[row],
                                     (int)smaller(length_of(slicer, row), COUNTED_LENGTHS));
  if (slicer->slicing->pairs)
    sort_by_rank(NULL, by_pairs, count, rank);
  for (int row = 0; row < count; row++)
    rank[row] = (uint8_t)smaller(length_of(slicer, row), COUNTED_LENGTHS);
  int long_rows = sort_by_rank(slicer->slicing->pairs ? by_pairs : NULL, by_length, count, rank);
  while (count > 0 && !rank[by_length[count - 1]])
    count--;
  for (int i = 0; i < count; i++)
    keys[i] = row_key(length_of(slicer, by_length[i]), by_length[i]);
  qsort(keys, (size_t)long_rows, sizeof *keys, descending);
  return count;
}

/* Writes the rows that do better with runs along them, and returns how many others there are. */
static int write_dense_rows(struct slicer *slicer, uint32_t *keys, int count) {
  int kept = 0;
  for (int i = 0; i < count; i++) {
    int row = key_row(keys[i]), length = key_length(keys[i]);
    if (length >= SHORTEST_DENSE_ROW &&
        is_dense_along(slicer, slicer->left + slicer->left_begin[row], length))
      write_along(slicer, row);
    else
      keys[kept++] = keys[i];
  }
  return kept;
}

static void write_scattered(struct slicer *slicer, const uint32_t *keys, int count) {
  struct slice slice = {GROUP_SCATTERED, .stride = 1};
  for (int lane = 0; lane < SLICE_LANES; lane++) {
    const int row = lane < count ? key_row(keys[lane]) : WINDOW_ROWS;
    slice.row[lane] = (uint16_t)row;
    slice.lane[lane] = (struct lane){slicer->left + slicer->left_begin[lane < count ? row : 0],
                                     lane < count ? key_length(keys[lane]) : 0};
  }
  write_slice(slicer, &slice);
}

void write_window(struct slicer *slicer) {
  if (slicer->part->fragment >= 0) {
    write_along(slicer, 0);
    return;
  }
  uint32_t keys[WINDOW_ROWS];
  int count = sort_rows(slicer, keys);
  if (slicer->slicing->fill)
    count = write_dense_rows(slicer, keys, count);
  for (int i = 0; i < count;) {
    int shortest = i + SLICE_LANES <= count ? key_length(keys[i + SLICE_LANES - 1]) : 0;
    if (key_length(keys[i]) - shortest > LONE_ROW_EXCESS &&
        !slicer->packing->problem->options->reproducible &&
        slicer->slicing->sorting != SORT_ALWAYS) {
      write_along(slicer, key_row(keys[i++]));
    } else {
      write_scattered(slicer, keys + i, count - i);
      i += SLICE_LANES;
    }
  }
}

void write_list(struct slicer *slicer) {
  const spmv_matrix *A = slicer->packing->problem->matrix;
  struct buffer *steps = &slicer->packing->steps;
  for (int row = 0; row < slicer->rows; row++)
    for (int i = slicer->left_begin[row]; i < slicer->left_begin[row + 1]; i++) {
      buffer_append(steps, (int32_t[]){row, slicer->column[slicer->left[i]]}, 2 * sizeof(int32_t));
      buffer_append(steps, value_of(A, slicer->part->first_entry + slicer->left[i]),
                    value_size(A->flags));
    }
  buffer_append(steps, &(int32_t){-1}, sizeof(int32_t));
  count_event(slicer, TERMS, slicer->left_begin[slicer->rows]);
}
