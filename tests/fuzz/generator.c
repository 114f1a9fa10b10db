/* Any spec gives a valid matrix or a clear error. */
#include "files/generate.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  spmv_matrix *A = matrix_generate(as_text(data, size));
  expect_matrix_or_error(A);
  spmv_matrix_free(A);
  return 0;
}
