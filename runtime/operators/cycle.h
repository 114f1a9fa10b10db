/* One V-cycle of multigrid from a zero guess, over a hierarchy that the caller has built. */
#ifndef SPMV_RUNTIME_OPERATORS_CYCLE_H
#define SPMV_RUNTIME_OPERATORS_CYCLE_H

#include "runtime/operators/operator.h"

/* The arguments of spmv_multigrid. */
struct hierarchy {
  int levels;
  const spmv_matrix *const *A, *const *P, *const *R;
};

/* Returns NULL on failure. */
struct linop *cycle_create(const struct hierarchy *hierarchy, const struct options *options);

#endif
