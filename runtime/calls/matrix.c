/* The public calls that make a matrix. The analyser runs on the host, so arrays that lie on a GPU
 * are copied from it here. */
#include "matrix/matrix.h"
#include "base/error.h"
#include "base/memory.h"
#include "jit/device.h"

/* The reader for matrix_admit: a device's array, as a new one on the host. */
static spmv_status fetch_array(const void *array, int64_t bytes, void **copy) {
  struct device *device = NULL;
  TRY(start_driver());
  int ordinal = driver->owner_of(array);
  if (ordinal < 0)
    return FAIL(SPMV_ERROR_ARGUMENT, "SPMV_DEVICE was given, but an array is not in GPU memory");
  *copy = allocate(bytes, 1);
  if (!*copy)
    return SPMV_ERROR_MEMORY;
  TRY(driver->open(ordinal, &device));
  spmv_status status = driver->wait(device);
  if (!status)
    status = driver->copy(device, *copy, array, bytes, TO_HOST);
  driver->close(device);
  return status;
}

spmv_matrix *spmv_matrix_csr(int64_t rows, int64_t cols, const void *offsets, const void *columns,
                             const void *values, unsigned flags) {
  return matrix_admit(&(spmv_matrix){FORMAT_CSR, flags, rows, cols, .offsets = offsets,
                                     .columns = columns, .values = values},
                      fetch_array);
}

spmv_matrix *spmv_matrix_csc(int64_t rows, int64_t cols, const void *offsets,
                             const void *row_indices, const void *values, unsigned flags) {
  return matrix_admit(&(spmv_matrix){FORMAT_CSC, flags, rows, cols, .offsets = offsets,
                                     .row_indices = row_indices, .values = values},
                      fetch_array);
}

spmv_matrix *spmv_matrix_coo(int64_t rows, int64_t cols, int64_t entries, const void *row_indices,
                             const void *column_indices, const void *values, unsigned flags) {
  return matrix_admit(&(spmv_matrix){FORMAT_COO, flags, rows, cols, entries,
                                     .row_indices = row_indices, .columns = column_indices,
                                     .values = values},
                      fetch_array);
}
