/* A double of cuSPARSE's product in double precision, to rehearse the benchmark with. */
#include "tests/cuda/doubles/driver.h"

#include <cusparse.h>
#include <stdlib.h>
#include <string.h>

struct cusparseSpMatDescr {
  enum { CSR, SELL, BSR } format;
  int64_t rows, side; /* a slice's rows, or a block's */
  const int32_t *offsets, *columns;
  const double *values;
};

static cusparseStatus_t create(cusparseSpMatDescr_t *made, struct cusparseSpMatDescr matrix,
                               int64_t lines, int64_t indices, int64_t slots, bool usual) {
  if (!usual)
    return CUSPARSE_STATUS_NOT_SUPPORTED;
  if (!double_holds(matrix.offsets, 4 * (size_t)(lines + 1)) ||
      !double_holds(matrix.columns, 4 * (size_t)indices) ||
      !double_holds(matrix.values, 8 * (size_t)slots) || matrix.offsets[lines] != indices ||
      !(*made = malloc(sizeof matrix)))
    return CUSPARSE_STATUS_INVALID_VALUE;
  **made = matrix;
  return CUSPARSE_STATUS_SUCCESS;
}

#define ARRAYS                                                                                     \
  void *offsets, void *columns, void *values, cusparseIndexType_t offset_type,                     \
      cusparseIndexType_t index_type, cusparseIndexBase_t base, cudaDataType type
#define USUAL                                                                                      \
  (cols > 0 && offset_type == CUSPARSE_INDEX_32I && index_type == offset_type &&                   \
   base == CUSPARSE_INDEX_BASE_ZERO && type == CUDA_R_64F)

cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t *made, int64_t rows, int64_t cols,
                                   int64_t entries, ARRAYS) {
  return create(made, (struct cusparseSpMatDescr){CSR, rows, 1, offsets, columns, values}, rows,
                entries, entries, USUAL);
}

cusparseStatus_t cusparseCreateSlicedEll(cusparseSpMatDescr_t *made, int64_t rows, int64_t cols,
                                         int64_t entries, int64_t slots, int64_t slice, ARRAYS) {
  return create(made, (struct cusparseSpMatDescr){SELL, rows, slice, offsets, columns, values},
                (rows + slice - 1) / slice, slots, slots, USUAL && entries <= slots);
}

cusparseStatus_t cusparseCreateBsr(cusparseSpMatDescr_t *made, int64_t rows, int64_t cols,
                                   int64_t blocks, int64_t height, int64_t width, ARRAYS,
                                   cusparseOrder_t order) {
  return create(
      made, (struct cusparseSpMatDescr){BSR, rows * height, height, offsets, columns, values}, rows,
      blocks, blocks * height * width, USUAL && height == width && order == CUSPARSE_ORDER_ROW);
}

cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t matrix) {
  return free((void *)matrix), CUSPARSE_STATUS_SUCCESS;
}
cusparseStatus_t cusparseCreate(cusparseHandle_t *handle) {
  return *handle = NULL,
         double_allows(true) ? CUSPARSE_STATUS_NOT_INITIALIZED : CUSPARSE_STATUS_SUCCESS;
}
cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) {
  return handle ? CUSPARSE_STATUS_INVALID_VALUE : CUSPARSE_STATUS_SUCCESS;
}

/* A vector's descriptor is its address. */
cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t *made, int64_t size, void *values,
                                     cudaDataType type) {
  *made = values;
  return type == CUDA_R_64F && double_holds(values, 8 * (size_t)size)
             ? CUSPARSE_STATUS_SUCCESS
             : CUSPARSE_STATUS_INVALID_VALUE;
}
cusparseStatus_t cusparseDestroyDnVec(cusparseConstDnVecDescr_t vector) {
  return vector ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_INVALID_VALUE;
}

#define PRODUCT                                                                                    \
  cusparseHandle_t handle, cusparseOperation_t op, const void *alpha, cusparseConstSpMatDescr_t A, \
      cusparseConstDnVecDescr_t x, const void *beta, cusparseDnVecDescr_t y, cudaDataType type,    \
      cusparseSpMVAlg_t algorithm
#define SUITED                                                                                     \
  (!handle && !op && *(const double *)alpha == 1 && *(const double *)beta == 0 && x && y &&        \
   type == CUDA_R_64F &&                                                                           \
   (algorithm == CUSPARSE_SPMV_ALG_DEFAULT ||                                                      \
    (A->format == CSR &&                                                                           \
     (algorithm == CUSPARSE_SPMV_CSR_ALG1 || algorithm == CUSPARSE_SPMV_CSR_ALG2))))

cusparseStatus_t cusparseSpMV_bufferSize(PRODUCT, size_t *bytes) {
  return *bytes = 64, SUITED ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_NOT_SUPPORTED;
}
cusparseStatus_t cusparseSpMV_preprocess(PRODUCT, void *workspace) {
  return SUITED && double_holds(workspace, 64) ? CUSPARSE_STATUS_SUCCESS
                                               : CUSPARSE_STATUS_INVALID_VALUE;
}

cusparseStatus_t cusparseSpMV(PRODUCT, void *workspace) {
  if (cusparseSpMV_preprocess(handle, op, alpha, A, x, beta, y, type, algorithm, workspace))
    return CUSPARSE_STATUS_INVALID_VALUE;
  const bool sliced = A->format == SELL;
  const int64_t side = sliced ? 1 : A->side;
  double_drain();
  for (int64_t i = 0; i < A->rows; i++) {
    double sum = 0;
    for (int64_t k = A->offsets[i / A->side] + (sliced ? i % A->side : 0);
         k < A->offsets[i / A->side + 1]; k += sliced ? A->side : 1)
      for (int64_t j = 0; j < side && A->columns[k] >= 0; j++)
        sum += A->values[(k * side + i % side) * side + j] *
               ((const double *)x)[A->columns[k] * side + j];
    ((double *)y)[i] = sum;
  }
  return CUSPARSE_STATUS_SUCCESS;
}
