/* One V-cycle of multigrid from a zero guess, over a hierarchy that the caller has built. */
#ifndef SPMV_RUNTIME_OPERATORS_CYCLE_H
#define SPMV_RUNTIME_OPERATORS_CYCLE_H

#include "multigrid/given.h"
#include "runtime/operators/operator.h"

/* Returns NULL on failure. */
struct linop *cycle_create(const struct given_levels *hierarchy, const struct options *options);

#endif
