/* What the libFuzzer harnesses share. Each checks properties as well as not crashing. */
#ifndef SPMV_TESTS_FUZZ_H
#define SPMV_TESTS_FUZZ_H

#include "matrix/matrix.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define expect(condition) ((condition) ? (void)0 : disprove(#condition, __FILE__, __LINE__))
_Noreturn void disprove(const char *condition, const char *file, int line);

/* The input as a file's path, or as a string. Each lasts until the next call. */
const char *as_file(const uint8_t *data, size_t size);
const char *as_text(const uint8_t *data, size_t size);

/* A is valid CSR with sorted columns; or it is NULL, and there is an error with a printable cause.
 */
void expect_matrix_or_error(const spmv_matrix *A);

#endif
