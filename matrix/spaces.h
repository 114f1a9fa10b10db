/* The vectors that a matrix exactly or nearly annihilates. A space is kept as a dense matrix with
 * no indices, whose rows are an orthonormal basis in double precision. */
#ifndef SPMV_MATRIX_SPACES_H
#define SPMV_MATRIX_SPACES_H

#include "matrix/matrix.h"

enum { MOST_NEAR_NULL_VECTORS = 12 };

/* The span of some vectors of a type, which lie one after another. Returns NULL on failure. */
spmv_matrix *space_of(const void *vectors, int64_t count, int64_t length, unsigned type);

/* Gives B the spaces of A. If B is A reordered, they are reordered too, and only that can fail. */
spmv_status carry_spaces(spmv_matrix *B, const spmv_matrix *A);

#endif
