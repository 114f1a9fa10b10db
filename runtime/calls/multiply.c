/* The public calls that multiply two sparse matrices. */
#include "matrix/multiply.h"
#include "base/error.h"
#include "matrix/convert.h"
#include "runtime/backends/backend.h"
#include "runtime/calls/plan.h"

#include <fenv.h>
#include <inttypes.h>

static spmv_status check_factors(const spmv_matrix *A, const spmv_matrix *B, int64_t op) {
  if (!A || !B)
    return record_missing_matrix(), SPMV_ERROR_ARGUMENT;
  if ((A->flags ^ B->flags) & TYPE_FLAGS)
    return FAIL(SPMV_ERROR_MATRIX, "A has %s values, but B has %s", type_name(A->flags),
                type_name(B->flags));
  if ((op ? A->rows : A->cols) != B->rows)
    return FAIL(SPMV_ERROR_MATRIX, "%s has %" PRId64 " columns, but B has %" PRId64 " rows",
                op ? "the transpose of A" : "A", op ? A->rows : A->cols, B->rows);
  return SPMV_OK;
}

/* Makes `*C`, or gives it new values if there is one. */
static spmv_status multiply(const spmv_matrix *A, const spmv_matrix *B, struct product_options how,
                            spmv_matrix **C) {
  spmv_matrix *left = matrix_to_csr_on(A, how.op, false, how.threads),
              *right = left ? matrix_to_csr_on(B, OP_NONE, false, how.threads) : NULL;
  spmv_status status = SPMV_ERROR_MEMORY;
  fenv_t host;
  feholdexcept(&host);
  if (right && *C)
    status = matrix_multiply_again(left, right, *C, how.threads);
  else if (right && (*C = matrix_multiply(left, right, how.threads)))
    (*C)->as_product = how;
  fesetenv(&host);
  spmv_matrix_free(left);
  spmv_matrix_free(right);
  return status;
}

spmv_matrix *spmv_matrix_multiply(const spmv_matrix *A, const spmv_matrix *B, const char *options) {
  struct options parsed;
  spmv_matrix *C = NULL;
  if (options_read(&parsed, options) || check_factors(A, B, parsed.op))
    return NULL;
  if (!backend_of(&parsed)->shares_memory || parsed.inverse)
    record_failure(SPMV_ERROR_UNSUPPORTED, "a product of two sparse matrices has no %s",
                   !backend_of(&parsed)->shares_memory ? "kernel for device=cuda" : "inverse");
  else
    multiply(A, B, (struct product_options){true, (int)parsed.op, (int)parsed.threads}, &C);
  return C;
}

spmv_status spmv_matrix_multiply_again(const spmv_matrix *A, const spmv_matrix *B, spmv_matrix *C) {
  if (!C || !C->as_product.is_one)
    return FAIL(SPMV_ERROR_ARGUMENT, "C must be a matrix that spmv_matrix_multiply has returned");
  TRY(check_factors(A, B, C->as_product.op));
  if ((C->as_product.op ? A->cols : A->rows) != C->rows || B->cols != C->cols ||
      (A->flags ^ C->flags) & TYPE_FLAGS)
    return FAIL(SPMV_ERROR_MATRIX, "C is %" PRId64 " x %" PRId64 " with %s values, and A B is not",
                C->rows, C->cols, type_name(C->flags));
  if (A->values == C->values || B->values == C->values)
    return FAIL(SPMV_ERROR_ARGUMENT, "C cannot be one of its own factors");
  return multiply(A, B, C->as_product, &C);
}
