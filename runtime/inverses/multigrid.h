/* A V-cycle of multigrid, over a hierarchy that the caller brings. */
#ifndef SPMV_RUNTIME_INVERSES_MULTIGRID_H
#define SPMV_RUNTIME_INVERSES_MULTIGRID_H

#include "runtime/inverses/method.h"

/* The arguments of spmv_multigrid, not yet checked. */
struct hierarchy {
  int levels;
  const spmv_matrix *const *A, *const *P, *const *R;
};

/* Returns a plan for the caller to free, or NULL on failure. */
spmv_plan *multigrid_plan(const struct hierarchy *hierarchy, const struct options *options);

#endif
