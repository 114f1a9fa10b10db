/* The plug-in for banded LU on a GPU: the two calls of cuBLAS that it is built on. */
#include "solvers/direct/band.h"

#include <cublas_v2.h>

static const double one = 1, minus_one = -1;

static int create(void **handle) { return cublasCreate((cublasHandle_t *)handle); }
static int destroy(void *handle) { return cublasDestroy(handle); }

static int divide(void *handle, bool lower, int rows, int cols, const double *T, int ldt, double *B,
                  int ldb) {
  return cublasDtrsm(handle, CUBLAS_SIDE_LEFT,
                     lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                     lower ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, rows, cols, &one, T, ldt, B,
                     ldb);
}

static int subtract(void *handle, int rows, int cols, int inner, const double *A, int lda,
                    const double *B, int ldb, double *C, int ldc) {
  return cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, rows, cols, inner, &minus_one, A, lda, B,
                     ldb, &one, C, ldc);
}

__attribute__((visibility("default")))
const struct cublas_plugin spmv_jit_plugin = {SPMV_JIT_VERSION, create, destroy, divide, subtract};
