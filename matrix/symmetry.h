/* Comparing every entry of a matrix in general CSR with its mirror image. */
#ifndef SPMV_MATRIX_SYMMETRY_H
#define SPMV_MATRIX_SYMMETRY_H

#include "matrix/matrix.h"

/* Under symmetry=assume, a pair may differ by this share of the largest entry in its two rows. */
static inline double symmetry_tolerance(unsigned type) { return type & SPMV_FLOAT ? 1e-4 : 1e-10; }

/* Finds whether each entry of a square, real matrix has a mirror image with the same bits. A matrix
 * that repeats an entry does not count. */
spmv_status prove_symmetry(const spmv_matrix *A, int threads, bool *symmetric);

/* Fails, naming a pair, unless A is symmetric (or Hermitian) to within the tolerance. Repeated
 * entries are summed, and an absent one is zero. */
spmv_status check_near_symmetry(const spmv_matrix *A, int threads);

#endif
