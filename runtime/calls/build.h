/* From options to the operator that they ask for. */
#ifndef SPMV_RUNTIME_CALLS_BUILD_H
#define SPMV_RUNTIME_CALLS_BUILD_H

#include "runtime/operators/operator.h"
#include "runtime/plan/paired_timing.h"

/* The kind that the option `inverse` names on the options' device, or NULL if it names none. */
const struct operator_kind *kind_of_inverse(int64_t inverse, const struct options *options);

/* Returns an operator for the host, as wrappers.h describes; or NULL on failure. `product` is as in
 * struct operator_kind, and tests give the tuners a clock of their own. */
struct linop *operator_build(const spmv_matrix *given, const struct options *options,
                             struct linop *product, stopwatch *clock);

/* Gives an operator from operator_build the values of a matrix that is stored as the first was.
 * That may replace it, and change the options for later. After a failure it must not be applied
 * until this succeeds. */
spmv_status operator_follow(struct linop **self, const spmv_matrix *given, struct options *options,
                            stopwatch *clock);

#endif
