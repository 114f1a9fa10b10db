/* One V-cycle of multigrid from a zero guess, made of products and passes, so that it runs on any
 * device. */
#ifndef SPMV_RUNTIME_OPERATORS_CYCLE_H
#define SPMV_RUNTIME_OPERATORS_CYCLE_H

#include "multigrid/given.h"
#include "runtime/operators/operator.h"

/* inverse=amg, on a device that has no sweeps. */
extern const struct operator_kind cycle_kind;

/* The cycle over a hierarchy that the caller has built, or NULL on failure. */
struct linop *cycle_create(const struct given_levels *hierarchy, const struct options *options);

#endif
