/* What a sample of a square matrix in general CSR says of the problem that it came from. */
#ifndef SPMV_MULTIGRID_NODES_H
#define SPMV_MULTIGRID_NODES_H

#include "matrix/matrix.h"

/* How many consecutive unknowns belong to each node. */
int find_node_side(const spmv_matrix *A);

/* The size of A - A^H over that of A + A^H, off the diagonal. It is near 0 for diffusion, and near
 * 1 for upwind convection. */
double sampled_asymmetry(const spmv_matrix *A);

/* Less than this may be the rounding of floats. */
#define NOTABLE_ASYMMETRY 1e-4

#endif
