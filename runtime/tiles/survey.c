#include "runtime/tiles/survey.h"

#include "matrix/sample.h"

/* Two entries that are picked at random share a column with a chance of 1 / cols if all columns are
 * used alike. Columns are hot if that is several times as likely. */
bool has_hot_columns(const spmv_matrix *A) {
  enum { SAMPLES = 2048, CELLS = 2 * SAMPLES, LEAST_RATIO = 3, LEAST_PAIRS = 16 };
  const int64_t samples = smaller(SAMPLES, A->entries);
  int32_t column[CELLS];
  uint16_t count[CELLS] = {0};
  int64_t pairs = 0;
  for (int64_t s = 0; s < samples; s++) {
    const int32_t next = (int32_t)column_of(A, sample_position(A->entries, samples, s));
    uint32_t cell = ((uint32_t)next * 2654435761U >> 16) % CELLS;
    while (count[cell] && column[cell] != next)
      cell = (cell + 1) % CELLS;
    column[cell] = next;
    pairs += count[cell]++;
  }
  return pairs >= LEAST_PAIRS && pairs * A->cols > LEAST_RATIO * samples * samples / 2;
}

/* Whether the entry and its row show none of the structure that slices and blocks gain by: columns
 * that lie close together, or in a long run, or that follow those of the row before. */
static bool is_scattered(const spmv_matrix *A, int64_t k) {
  enum { RUN = 8, NARROW_SHARE = 16 };
  const int64_t row = row_of_entry(A, k), begin = row_begin(A, row), length = row_length(A, row),
                column = column_of(A, k),
                across = column_of(A, begin + (k - begin + length / 2) % length);
  if (row > 0 && row_length(A, row - 1) == length &&
      (uint64_t)(column - column_of(A, k - length)) <= 1)
    return false;
  if (k + RUN < begin + length && column_of(A, k + RUN) == column + RUN)
    return false;
  return larger(across - column, column - across) > A->cols / NARROW_SHARE;
}

/* Whether the entry's value is that of one of the samples before it. */
static bool is_repeat(const spmv_matrix *A, const int64_t *entries, int s) {
  for (int before = 0; before < s; before++)
    if (same_value(value_of(A, entries[before]), value_of(A, entries[s]), value_size(A->flags)))
      return true;
  return false;
}

bool suits_tiles(const spmv_matrix *A) {
  /* A smaller matrix stays in the caches, where the loops of slices are quicker. Tiles gain sooner
   * on a full one, such as a pruned layer, whose rows share much of a block. Every product copies a
   * vector, which the entries must far outweigh. And each thread needs stripes of many rows, or
   * else it would use a panel of x too few times. */
  enum {
    LEAST_ENTRIES = 1 << 20,
    FULL_SHARE = 100,
    LEAST_USES = 4,
    LEAST_ROWS = 512,
    SAMPLES = 128
  };
  const bool is_full = A->entries > A->rows * A->cols / FULL_SHARE;
  if (A->entries < (is_full ? LEAST_ENTRIES / 2 : LEAST_ENTRIES) || A->rows < LEAST_ROWS ||
      A->entries < LEAST_USES * (A->rows + A->cols))
    return false;
  int64_t entries[SAMPLES];
  int scattered = 0, repeats = 0;
  for (int s = 0; s < SAMPLES; s++) {
    entries[s] = sample_position(A->entries, SAMPLES, s);
    scattered += is_scattered(A, entries[s]);
    repeats += is_repeat(A, entries, s);
  }
  if (scattered < SAMPLES / 2)
    return false;
  /* A square matrix is seldom transposed. It may be a mesh, which reordering would serve better, or
   * a graph with so few values that an encoding would. */
  return A->rows != A->cols || is_full || (repeats < SAMPLES / 2 && has_hot_columns(A));
}
