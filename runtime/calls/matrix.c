/* The public calls that make a matrix, and that give its arrays. The analyser runs on the host, so
 * arrays that lie on a GPU are copied from it here. */
#include "matrix/matrix.h"
#include "base/error.h"
#include "runtime/backends/backend.h"

spmv_matrix *spmv_matrix_csr(int64_t rows, int64_t cols, const void *offsets, const void *columns,
                             const void *values, unsigned flags) {
  return matrix_admit(&(spmv_matrix){FORMAT_CSR, flags, rows, cols, .offsets = offsets,
                                     .columns = columns, .values = values},
                      fetch_from_gpu);
}

spmv_matrix *spmv_matrix_csc(int64_t rows, int64_t cols, const void *offsets,
                             const void *row_indices, const void *values, unsigned flags) {
  return matrix_admit(&(spmv_matrix){FORMAT_CSC, flags, rows, cols, .offsets = offsets,
                                     .row_indices = row_indices, .values = values},
                      fetch_from_gpu);
}

spmv_matrix *spmv_matrix_coo(int64_t rows, int64_t cols, int64_t entries, const void *row_indices,
                             const void *column_indices, const void *values, unsigned flags) {
  return matrix_admit(&(spmv_matrix){FORMAT_COO, flags, rows, cols, entries,
                                     .row_indices = row_indices, .columns = column_indices,
                                     .values = values},
                      fetch_from_gpu);
}

spmv_status spmv_matrix_arrays(const spmv_matrix *matrix, const void **offsets,
                               const void **indices, const void **values) {
  if (!matrix)
    return FAIL(SPMV_ERROR_ARGUMENT, "the matrix is NULL");
  if (offsets)
    *offsets = matrix->format == FORMAT_COO ? matrix->row_indices : matrix->offsets;
  if (indices)
    *indices = matrix->format == FORMAT_CSC ? matrix->row_indices : matrix->columns;
  if (values)
    *values = matrix->values;
  return SPMV_OK;
}
