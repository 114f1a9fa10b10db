/* A double of the two calls of cuBLAS that the banded LU makes. */
#include "tests/cuda/doubles/driver.h"

#include <cublas_v2.h>

static bool is_on_device(const double *A, int rows, int cols, int ld) {
  return ld >= rows &&
         double_holds(A, sizeof *A * ((size_t)(cols - 1) * (size_t)ld + (size_t)rows));
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  *handle = (cublasHandle_t)&double_live_objects;
  double_live_objects++;
  return double_allows(true) ? CUBLAS_STATUS_NOT_INITIALIZED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return double_live_objects--, handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t left, cublasOperation_t right,
                           int rows, int cols, int inner, const double *alpha, const double *A,
                           int lda, const double *B, int ldb, const double *beta, double *C,
                           int ldc) {
  if (!handle || left || right || double_allows(false) || !is_on_device(A, rows, inner, lda) ||
      !is_on_device(B, inner, cols, ldb) || !is_on_device(C, rows, cols, ldc))
    return CUBLAS_STATUS_INVALID_VALUE;
  double_drain();
  for (long j = 0; j < cols; j++)
    for (long i = 0; i < rows; i++) {
      double sum = 0;
      for (long k = 0; k < inner; k++)
        sum += A[i + k * lda] * B[k + j * ldb];
      C[i + j * ldc] = *alpha * sum + *beta * C[i + j * ldc];
    }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDtrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,
                           cublasOperation_t op, cublasDiagType_t diagonal, int rows, int cols,
                           const double *alpha, const double *T, int ldt, double *B, int ldb) {
  if (!handle || side != CUBLAS_SIDE_LEFT || op || *alpha != 1 || double_allows(false) ||
      !is_on_device(T, rows, rows, ldt) || !is_on_device(B, rows, cols, ldb))
    return CUBLAS_STATUS_INVALID_VALUE;
  const bool lower = fill == CUBLAS_FILL_MODE_LOWER;
  double_drain();
  for (double *x = B; x < B + (long)cols * ldb; x += ldb)
    for (long step = 0; step < rows; step++) {
      const long i = lower ? step : rows - 1 - step;
      for (long k = lower ? 0 : i + 1; k < (lower ? i : rows); k++)
        x[i] -= T[i + k * ldt] * x[k];
      if (diagonal == CUBLAS_DIAG_NON_UNIT)
        x[i] /= T[i + i * ldt];
    }
  return CUBLAS_STATUS_SUCCESS;
}
