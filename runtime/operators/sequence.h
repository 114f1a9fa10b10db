/* The inverses that are a sequence of sweeps, whose triangles multiply to M: all but chebyshev and
 * amg. */
#ifndef SPMV_RUNTIME_OPERATORS_SEQUENCE_H
#define SPMV_RUNTIME_OPERATORS_SEQUENCE_H

#include "runtime/operators/operator.h"

extern const struct operator_kind sequence_kind;

/* Runs each sweep from x, and checks it against its triangle. Sets `error` to the worst residual as
 * a share of its bound, and `row` to where that is. */
spmv_status check_sweeps(struct linop *self, const void *x, double *error, int64_t *row);

#endif
