/* The Moore-Penrose inverse of a small square matrix, computed densely. */
#ifndef SPMV_MATRIX_PSEUDOINVERSE_H
#define SPMV_MATRIX_PSEUDOINVERSE_H

#include "matrix/matrix.h"

/* A is general CSR. `scales` may give, for each row, the size of the terms that it was summed from.
 * Whatever is as small as their rounding error counts as zero. Returns NULL on failure. */
spmv_matrix *pseudoinverse(const spmv_matrix *A, const double *scales);

/* ---- The arithmetic. The build includes pseudoinverse_of_type.h once for each type of value. ----
 */

/* Replaces a row-major n x n matrix with its pseudoinverse. Element (i, j) is measured in units of
 * unit[i] unit[j], and a pivot of at most `negligible` such units is zero. */
typedef spmv_status dense_inversion(void *matrix, int64_t n, const double *unit, double negligible);
extern dense_inversion *const dense_inversions[4];

#endif
