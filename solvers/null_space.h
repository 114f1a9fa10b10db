/* The null space of a solver's matrix: the one that the caller has given, or else the constant
 * vector, if every row sums to zero. */
#ifndef SPMV_SOLVERS_NULL_SPACE_H
#define SPMV_SOLVERS_NULL_SPACE_H

#include "matrix/matrix.h"

/* It starts zeroed. */
struct null_space {
  spmv_matrix *basis; /* as matrix/spaces.h describes, or NULL */
  bool is_given;
  bool is_left; /* It is the adjoint's too, so a system has a solution only if b has no part in it.
                 */
};

/* A is square, in general CSR. This replaces what the struct held, and fails if a given vector is
 * not null. */
spmv_status null_space_find(struct null_space *null, const spmv_matrix *A);

/* Returns the norm of v's part in the space, over v's own. It `removes` that part if asked. */
double null_share(const struct null_space *null, void *v, unsigned type, bool removes);

#endif
