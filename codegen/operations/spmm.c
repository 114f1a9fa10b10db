/* SpMM: Y = alpha A X + beta Y, for a block of vectors. Its kernels take row-major blocks. */
#include "base/error.h"
#include "codegen/operations/operation.h"
#include "matrix/reference.h"

#include <inttypes.h>

/* A GPU's kernels for blocks read the matrix as it was given, so a reordered plan has none. */
static int64_t planned_vectors(const struct options *options) {
  const bool has_kernel = !on_gpu(options) || options->reorder != REORDER_ON;
  return has_kernel && options->vectors > 1 ? options->vectors : 0;
}

static struct extent block_extent(const struct request *request, const void *start, int64_t rows,
                                  int64_t ld) {
  if (request->order == SPMV_ROW_MAJOR)
    return (struct extent){(uintptr_t)start, rows, request->vectors, ld};
  return (struct extent){(uintptr_t)start, request->vectors, rows, ld};
}

static spmv_status find_operands(const struct request *request, const spmv_matrix *A,
                                 struct extent *x, struct extent *y) {
  if (request->order != SPMV_ROW_MAJOR && request->order != SPMV_COLUMN_MAJOR)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the order is %d, and must be SPMV_ROW_MAJOR or SPMV_COLUMN_MAJOR",
                (int)request->order);
  if (request->vectors < 0)
    return FAIL(SPMV_ERROR_ARGUMENT, "there cannot be %" PRId64 " vectors", request->vectors);
  *x = block_extent(request, request->x, A->cols, request->ldx);
  *y = block_extent(request, request->y, A->rows, request->ldy);
  return SPMV_OK;
}

/* A row-major block whose rows are one element apart is a single plain vector. */
static bool goes_by_columns(const struct request *request) {
  return request->order == SPMV_COLUMN_MAJOR || (request->ldx <= 1 && request->ldy <= 1);
}

static double error_of(const spmv_matrix *A, const struct request *request, const void *y_before,
                       int64_t *row) {
  const bool by_rows = request->order == SPMV_ROW_MAJOR;
  const int64_t size = (int64_t)value_size(A->flags);
  double worst = 0;
  for (int64_t v = 0; v < request->vectors && worst <= 1; v++) {
    const int64_t x_at = v * (by_rows ? 1 : request->ldx) * size,
                  y_at = v * (by_rows ? 1 : request->ldy) * size;
    const struct claim claim = {{request->alpha[0], request->alpha[1]},
                                {request->beta[0], request->beta[1]},
                                (const char *)request->x + x_at,
                                y_before ? (const char *)y_before + y_at : NULL,
                                (const char *)request->y + y_at,
                                by_rows ? request->ldx : 1,
                                by_rows ? request->ldy : 1};
    const double error = worst_error(A, &claim, row);
    worst = error <= worst ? worst : error;
  }
  return worst;
}

const struct operation spmm_operation = {.formula = "Y = alpha A X + beta Y",
                                         .subject = "many vectors",
                                         .planned_vectors = planned_vectors,
                                         .follows = {&simd_parameter, &prefetch_parameter},
                                         .find_operands = find_operands,
                                         .goes_by_columns = goes_by_columns,
                                         .run = run_independent_parts,
                                         .worst_error = error_of};
