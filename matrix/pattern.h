/* Taking new values from a second matrix, whose pattern must be the same. */
#ifndef SPMV_MATRIX_PATTERN_H
#define SPMV_MATRIX_PATTERN_H

#include "matrix/matrix.h"

/* Returns a matrix that is stored as A is, with the values of B. B may be in any order or format,
 * and may repeat other entries than A does. The result shares B's values if they are in A's order,
 * and either B owns them or `may_borrow` is set. Returns NULL if the types or the patterns differ.
 */
spmv_matrix *matrix_with_values_of(const spmv_matrix *A, const spmv_matrix *B, bool may_borrow);

#endif
