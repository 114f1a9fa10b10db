/* Any matrix, or its transpose or adjoint, as general CSR. */
#ifndef SPMV_MATRIX_CONVERT_H
#define SPMV_MATRIX_CONVERT_H

#include "matrix/matrix.h"

/* Whether op(A) is already general CSR, so that nothing need be copied. */
bool matrix_is_csr(const spmv_matrix *A, int64_t op);

/* op(A). Within a row, entries keep the caller's order. With `keep_origin`, a copy remembers where
 * its entries came from, for matrix_refill. `most_threads` is 0 for the default, and does not
 * change the result. */
spmv_matrix *matrix_to_csr_on(const spmv_matrix *A, int64_t op, bool keep_origin,
                              int64_t most_threads);

/* The same on the caller's thread alone. */
static inline spmv_matrix *matrix_to_csr(const spmv_matrix *A, int64_t op, bool keep_origin) {
  return matrix_to_csr_on(A, op, keep_origin, 1);
}

/* Overwrites the values of a copy that kept its origin, from the caller's new ones. */
void matrix_refill(spmv_matrix *copy, const void *values, int threads);

/* Makes `*csr`, which came from matrix_to_csr, hold the values of a matrix that is stored as the
 * first was. A copy that must be made again for that keeps its origin if `keep_origin` is set. */
spmv_status matrix_follow(spmv_matrix **csr, const spmv_matrix *given, int64_t op, bool keep_origin,
                          int64_t threads);

/* Sorts each row by column, keeping repeats in order. A must own its arrays. */
spmv_status matrix_sort_rows(spmv_matrix *A, int threads);

#endif
