/* The library's own hierarchy as CSR matrices, in the form in which a caller gives one. */
#ifndef SPMV_MULTIGRID_BUILT_H
#define SPMV_MULTIGRID_BUILT_H

#include "multigrid/given.h"

/* It starts zeroed, and owns the matrices, to which `given` points. */
struct built_levels {
  struct given_levels given;
  const spmv_matrix *A[MOST_LEVELS], *P[MOST_LEVELS], *R[MOST_LEVELS];
  bool is_unsymmetric;
  bool smooths_last; /* The last level is large, and should not be inverted. */
};

/* A is square, and general CSR. The caller frees the levels even on failure. */
spmv_status build_levels(struct built_levels *built, const spmv_matrix *A, int threads);
void built_levels_free(struct built_levels *built);

#endif
