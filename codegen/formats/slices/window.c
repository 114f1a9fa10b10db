/* The second section of a part: the entries that are left, with their rows sorted by length. */
#include "codegen/formats/row_key.h"
#include "codegen/formats/slices/slicer.h"

#include <stdlib.h>

/* Shorter rows do not repay adding up their lanes, even with runs. */
enum { SHORTEST_DENSE_ROW = 24 };

/* Lengths up to this are sorted by counting; the few rows beyond, by comparison. */
enum { COUNTED_LENGTHS = 128 };
_Static_assert(WINDOW_ROWS <= 1 << ROW_KEY_BITS, "a row must fit in its key");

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

/* A stable counting sort of some rows, largest rank first. Returns how many reach the rank `high`.
 */
static int sort_by_rank(const uint16_t *rows, uint16_t *sorted, int count, const uint8_t *rank,
                        int ranks, int high) {
  uint32_t first[UINT8_MAX + 1] = {0};
  uint16_t place[WINDOW_ROWS];
  for (int i = 0; i < count; i++)
    place[i] = (uint16_t)first[rank[i]]++;
  for (uint32_t bin = (uint32_t)ranks, before = 0; bin-- > 0;) {
    before += first[bin];
    first[bin] = before - first[bin];
  }
  for (int i = 0; i < count; i++)
    sorted[first[rank[i]] + place[i]] = rows[i];
  return (int)first[high - 1];
}

/* Writes a row_key for each row that is not empty, and returns their number. They are sorted by
 * length, and then by pairs. For short rows one rank holds both. The others are sorted by pairs
 * along with those, and then again by length. */
static int sort_rows(struct slicer *slicer, uint32_t *keys) {
  enum { SHORT = 17, PAIRS = SHORT / 2 + 1, FIRST_LONG = (SHORT + 1) * PAIRS };
  uint16_t rows[WINDOW_ROWS], sorted[WINDOW_ROWS];
  uint8_t rank[WINDOW_ROWS];
  const bool has_pairs = slicer->slicing->pairs;
  int count = 0;
  for (int row = 0; row < slicer->rows; row++) {
    rows[count] = (uint16_t)row;
    count += length_of(slicer, row) > 0;
  }
  if (!count)
    return 0;
  if (has_pairs)
    count_row_pairs(slicer, rows, count);
  for (int i = 0; i < count; i++)
    rank[i] = (uint8_t)smaller(smaller(length_of(slicer, rows[i]), SHORT + 1) * PAIRS +
                                   (has_pairs ? slicer->pairs[rows[i]] : 0),
                               UINT8_MAX);
  const int long_rows = sort_by_rank(rows, sorted, count, rank, UINT8_MAX + 1, FIRST_LONG);
  for (int i = 0; i < long_rows; i++) {
    rows[i] = sorted[i];
    rank[i] = (uint8_t)smaller(length_of(slicer, sorted[i]), COUNTED_LENGTHS);
  }
  const int uncounted =
      long_rows ? sort_by_rank(rows, sorted, long_rows, rank, COUNTED_LENGTHS + 1, COUNTED_LENGTHS)
                : 0;
  for (int i = 0; i < count; i++)
    keys[i] = row_key(length_of(slicer, sorted[i]), sorted[i]);
  qsort(keys, (size_t)uncounted, sizeof *keys, descending);
  return count;
}

/* Whether the first of these sorted rows is so much longer than the others of its slice that it
 * should be summed along its own length. Doing so leaves half a vector empty on average, and the
 * horizontal sum costs about two more. In a slice, the row would leave about half of its excess
 * over the shortest row empty in every other lane. */
static bool stands_alone(const uint32_t *keys, int count) {
  enum { MOST_EXCESS = 32 };
  const int shortest = count >= SLICE_LANES ? key_length(keys[SLICE_LANES - 1]) : 0;
  return key_length(*keys) - shortest > MOST_EXCESS;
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
  struct slice slice;
  start_slice(&slice, GROUP_SCATTERED, 0);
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
