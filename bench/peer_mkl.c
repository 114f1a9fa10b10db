/* Intel oneMKL's inspector-executor product, with or without its optimising step. */
#include "base/error.h"
#include "bench/race.h"

#include <mkl_service.h>
#include <mkl_spblas.h>
#include <stdlib.h>
#include <string.h>

static const struct matrix_descr general = {.type = SPARSE_MATRIX_TYPE_GENERAL};

static void check(sparse_status_t status) {
  require(status == SPARSE_STATUS_SUCCESS ||
          !FAIL(SPMV_ERROR_ARGUMENT, "MKL failed with status %d", (int)status));
}

static sparse_operation_t operation(const struct task *task) {
  return task->transpose ? SPARSE_OPERATION_TRANSPOSE : SPARSE_OPERATION_NON_TRANSPOSE;
}

/* MKL has one function for each type, and takes complex scalars by value. */
#define FOR_TYPE(CALL)                                                                             \
  check(task->type == 0              ? CALL(d, 1.0, 0.0)                                           \
        : task->type == SPMV_FLOAT   ? CALL(s, 1.0F, 0.0F)                                         \
        : task->type == SPMV_COMPLEX ? CALL(z, ((MKL_Complex16){1, 0}), ((MKL_Complex16){0, 0}))   \
                                     : CALL(c, ((MKL_Complex8){1, 0}), ((MKL_Complex8){0, 0})))

static sparse_matrix_t create(const struct task *task) {
  sparse_matrix_t A = NULL;
  int32_t *offsets = (int32_t *)task->offsets;
  mkl_set_num_threads(task->threads);
#define CREATE(t, one, zero)                                                                       \
  mkl_sparse_##t##_create_csr(&A, SPARSE_INDEX_BASE_ZERO, task->rows, task->cols, offsets,         \
                              offsets + 1, (int32_t *)task->columns, (void *)task->values)
  FOR_TYPE(CREATE);
  return A;
}

static void *optimise(sparse_matrix_t A, const struct task *task, const char *setting) {
  enum { MANY_CALLS = 100000 };
  if (strcmp(setting, "plain") == 0)
    return A;
  const char *count = strchr(setting, ' ');
  const int calls = count ? (int)strtol(count, NULL, 10) : MANY_CALLS;
  if (task->vectors == 1)
    check(mkl_sparse_set_mv_hint(A, operation(task), general, calls));
  else
    check(mkl_sparse_set_mm_hint(A, operation(task), general, SPARSE_LAYOUT_ROW_MAJOR,
                                 task->vectors, calls));
  check(mkl_sparse_set_memory_hint(A, SPARSE_MEMORY_AGGRESSIVE));
  check(mkl_sparse_optimize(A));
  return A;
}

static void *prepare(const struct task *task, const char *setting) {
  return optimise(create(task), task, setting);
}

void *mkl_transposed(const struct task *task, const char *setting) {
  sparse_matrix_t A = create(task), transposed = NULL;
  check(mkl_sparse_convert_csr(A, SPARSE_OPERATION_TRANSPOSE, &transposed));
  mkl_sparse_destroy(A);
  return optimise(transposed, task, setting);
}

static void multiply(void *A, const struct task *task) {
#define ONE(t, one, zero)                                                                          \
  mkl_sparse_##t##_mv(operation(task), one, A, general, task->x, zero, task->y)
#define MANY(t, one, zero)                                                                         \
  mkl_sparse_##t##_mm(operation(task), one, A, general, SPARSE_LAYOUT_ROW_MAJOR, task->x,          \
                      task->vectors, task->vectors, zero, task->y, task->vectors)
  if (task->vectors == 1)
    FOR_TYPE(ONE);
  else
    FOR_TYPE(MANY);
}

static void release(void *A) { mkl_sparse_destroy(A); }

const struct method mkl_method = {prepare, multiply, release};
