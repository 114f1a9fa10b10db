/* The second section of a part: the entries that are left, with their rows sorted by length. */
#include "codegen/formats/slices/slicer.h"

/* Shorter rows do not repay adding up their lanes, even with runs. */
enum { SHORTEST_DENSE_ROW = 24 };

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

/* By length, and then by pairs. Returns how many rows are not empty. */
static int sort_rows_left(const struct slicer *slicer, uint32_t *keys) {
  uint8_t pairs[WINDOW_ROWS];
  for (int row = 0; slicer->slicing->pairs && row < slicer->rows; row++)
    pairs[row] = (uint8_t)count_pairs(slicer, slicer->left + slicer->left_begin[row],
                                      (int)smaller(length_of(slicer, row), COUNTED_LENGTHS));
  return sort_rows(slicer->left_begin, slicer->rows, slicer->slicing->pairs ? pairs : NULL, keys);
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
  int count = sort_rows_left(slicer, keys);
  if (slicer->slicing->fill)
    count = write_dense_rows(slicer, keys, count);
  for (int i = 0; i < count;) {
    if (stands_alone(keys + i, count - i) && !slicer->packing->problem->options->reproducible &&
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
