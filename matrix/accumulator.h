/* Gustavson's sparse accumulator, in which one thread sums a row of a product. It has a cell for
 * every column, and a list of those that have been touched. Between rows, all are zero. */
#ifndef SPMV_MATRIX_ACCUMULATOR_H
#define SPMV_MATRIX_ACCUMULATOR_H

#include "base/common.h"
#include "spmv_jit.h"

struct accumulator {
  void *cells;
  bool *touched;
  int32_t *list;
};

/* One for each thread. A thread clears its own when it first asks for it. */
struct accumulators {
  char *memory;
  int64_t columns, cell_bytes, stride;
  bool *cleared;
};

/* Fewer threads than are wanted, if their accumulators would outweigh the work. */
int threads_to_accumulate(int threads, int64_t columns, int64_t work);

/* The caller frees them even on failure. */
spmv_status accumulators_open(struct accumulators *all, int threads, int64_t columns,
                              size_t cell_bytes);
void accumulators_free(struct accumulators *all);
struct accumulator accumulator_of(const struct accumulators *all, int thread);

/* Returns the list's new length. Whether a column is new cannot be predicted, so there is no
 * branch. */
static inline int64_t touch(struct accumulator row, int64_t length, int32_t column) {
  row.list[length] = column;
  length += !row.touched[column];
  row.touched[column] = true;
  return length;
}

#endif
