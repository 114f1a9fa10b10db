#include "codegen/formats/hot_columns.h"

#include "base/memory.h"
#include "base/threads/parallel.h"

/* Columns are sorted into a few classes only, and keep their order inside each. Copying x is then
 * one forward sweep a class, and the hottest sweeps are short. */
enum { CLASSES = 7, MOST_COUNTERS = 8 };

static int class_of(int32_t uses) {
  return CLASSES - 1 - (int)smaller(bit_length((uint64_t)uses) / 2, CLASSES - 1);
}

struct counting {
  const spmv_matrix *matrix;
  uint16_t *counters;
  int shares;
};

/* Each share of the entries is counted in an array of its own, up to where the classes end. */
static void count_share(void *context, int64_t share, int thread) {
  const struct counting *on = context;
  const spmv_matrix *A = on->matrix;
  uint16_t *own = memset(on->counters + share * A->cols, 0, (size_t)A->cols * sizeof *own);
  (void)thread;
  for (int64_t k = share_begin(A->entries, on->shares, share),
               end = share_begin(A->entries, on->shares, share + 1);
       k < end; k++)
    own[column_of(A, k)] += own[column_of(A, k)] < UINT16_MAX;
}

static spmv_status count_uses(int32_t *uses, const spmv_matrix *A, int threads) {
  uint16_t *counters = allocate(A->cols * threads, sizeof *counters);
  if (!counters)
    return SPMV_ERROR_MEMORY;
  parallel_for(threads, threads, count_share, &(struct counting){A, counters, threads});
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
  int32_t *ordering = layout_allocate(layout, ORDERING, next[CLASSES], sizeof *ordering);
  if (!ordering)
    return SPMV_ERROR_MEMORY;
  for (int64_t j = 0; j < cols; j++)
    if (uses_then_position[j]) {
      uses_then_position[j] = (int32_t)next[class_of(uses_then_position[j])]++;
      ordering[uses_then_position[j]] = (int32_t)j;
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

static int ascending(const void *left, const void *right) {
  const int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
  return (a > b) - (a < b);
}

spmv_matrix *without_empty_columns(const spmv_matrix *A, const int32_t **kept) {
  spmv_matrix *B = matrix_share(A);
  int32_t *list = B ? B->owned[0] = allocate(A->entries, sizeof *list) : NULL;
  void *columns = list ? B->owned[1] = allocate(A->entries, index_size(A->flags)) : NULL;
  if (!columns) {
    spmv_matrix_free(B);
    return NULL;
  }
  for (int64_t k = 0; k < A->entries; k++)
    list[k] = (int32_t)column_of(A, k);
  qsort(list, (size_t)A->entries, sizeof *list, ascending);
  B->cols = 0;
  for (int64_t k = 0; k < A->entries; k++)
    if (k == 0 || list[k] != list[B->cols - 1])
      list[B->cols++] = list[k];
  for (int64_t k = 0; k < A->entries; k++) {
    const int32_t *found = bsearch(&(int32_t){(int32_t)column_of(A, k)}, list, (size_t)B->cols,
                                   sizeof *list, ascending);
    const int64_t column = found - list + index_base(A->flags);
    memcpy((char *)columns + (size_t)k * index_size(A->flags), &column,
           index_size(A->flags)); /* little-endian */
  }
  B->columns = columns;
  *kept = list;
  return B;
}
