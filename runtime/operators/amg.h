/* inverse=amg: one cycle over a hierarchy that the library builds, with a forward Gauss-Seidel
 * relaxation before each correction and a backward one after it. So the cycle is Hermitian if the
 * matrix is. Some coarse levels are visited twice. */
#ifndef SPMV_RUNTIME_OPERATORS_AMG_H
#define SPMV_RUNTIME_OPERATORS_AMG_H

#include "multigrid/given.h"
#include "runtime/operators/operator.h"

extern const struct operator_kind amg_kind;

/* The same cycle over the caller's hierarchy, which has been checked. Returns NULL on failure. */
struct linop *amg_over(const struct given_levels *given, const struct options *options);

#endif
