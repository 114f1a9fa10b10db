#include "codegen/hot_columns.h"

#include "base/memory.h"
#include "base/threads.h"

/* Columns are sorted into a few classes only, and keep their order inside each. Copying x is then
 * one forward sweep a class, and the hottest sweeps are short. */
enum { CLASSES = 7, MOST_COUNTERS = 8 };

static int class_of(int32_t uses) {
  return CLASSES - 1 - (int)smaller(bit_length((uint64_t)uses) / 2, CLASSES - 1);
}

/* Each thread counts in an array of its own, and stops counting a column where classes end. */
static spmv_status count_uses(int32_t *uses, const spmv_matrix *A, int threads) {
  uint16_t *counters = allocate(A->cols * threads, sizeof *counters);
  if (!counters)
    return SPMV_ERROR_MEMORY;
#pragma omp parallel for num_threads(threads)
  for (int t = 0; t < threads; t++) {
    uint16_t *own = memset(counters + t * A->cols, 0, (size_t)A->cols * sizeof *own);
    for (int64_t k = share_begin(A->entries, threads, t),
                 end = share_begin(A->entries, threads, t + 1);
         k < end; k++)
      own[column_of(A, k)] += own[column_of(A, k)] < UINT16_MAX;
  }
  for (int64_t j = 0; j < A->cols; j++) {
    uses[j] = 0;
    for (int t = 0; t < threads; t++)
      uses[j] += counters[t * A->cols + j];
  }
  free(counters);
  return SPMV_OK;
}

static spmv_status sort_columns(struct host_layout *layout, int32_t *uses_then_position,
                                int64_t cols) {
  int64_t next[CLASSES + 1] = {0};
  for (int64_t j = 0; j < cols; j++)
    next[class_of(uses_then_position[j]) + 1] += uses_then_position[j] > 0;
  for (int c = 0; c < CLASSES; c++)
    next[c + 1] += next[c];
  layout->view.prepared = next[CLASSES];
  int32_t *order = layout_allocate(layout, ORDER, next[CLASSES], sizeof *order);
  if (!order)
    return SPMV_ERROR_MEMORY;
  for (int64_t j = 0; j < cols; j++)
    if (uses_then_position[j]) {
      uses_then_position[j] = (int32_t)next[class_of(uses_then_position[j])]++;
      order[uses_then_position[j]] = (int32_t)j;
    }
  return SPMV_OK;
}

spmv_status order_columns_by_use(struct host_layout *layout, const struct problem *problem,
                                 int32_t **position) {
  const spmv_matrix *A = problem->matrix;
  int32_t *uses = allocate(A->cols, sizeof *uses);
  if (uses &&
      !count_uses(uses, A,
                  threads_for_pass(smaller(problem->threads, MOST_COUNTERS), A->entries)) &&
      !sort_columns(layout, uses, A->cols)) {
    *position = uses;
    return SPMV_OK;
  }
  free(uses);
  return SPMV_ERROR_MEMORY;
}
