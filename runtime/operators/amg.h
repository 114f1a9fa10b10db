/* inverse=amg: one cycle over a hierarchy that the library builds, with a forward Gauss-Seidel
 * relaxation before each correction and a backward one after it. So the cycle is Hermitian if the
 * matrix is. A level that is much cheaper than the one above is visited twice, which keeps the
 * iterations from growing with the depth. The second level costs too much for that, unless its P
 * was not smoothed, and so corrects poorly. */
#ifndef SPMV_RUNTIME_OPERATORS_AMG_H
#define SPMV_RUNTIME_OPERATORS_AMG_H

#include "multigrid/given.h"
#include "runtime/operators/operator.h"

extern const struct operator_kind amg_kind;

/* The same cycle over the caller's hierarchy, which has been checked. Returns NULL on failure. */
struct linop *amg_over(const struct given_levels *given, const struct options *options);

#endif
