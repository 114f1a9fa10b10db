/* Any bytes are a valid matrix or a clear error. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  spmv_matrix *A = spmv_matrix_read(as_file(data, size));
  expect_matrix_or_error(A);
  spmv_matrix_free(A);
  return 0;
}
