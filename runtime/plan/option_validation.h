/* Finds the options that contradict each other, and the strategies that the options rule out. */
#ifndef SPMV_RUNTIME_PLAN_OPTION_VALIDATION_H
#define SPMV_RUNTIME_PLAN_OPTION_VALIDATION_H

#include "codegen/strategy.h"

/* Refuses options that contradict each other. */
spmv_status check_options(const struct options *options);

/* Returns the reason why the options or the `wanted` recipe rule the strategy out, or NULL if they
 * allow it. */
const char *excluded_by_options(const struct strategy *strategy, const struct options *options,
                                const struct recipe *wanted);

/* Whether the options name a strategy, or give a value to any strategy's parameter. */
bool asks_for_recipe(const struct options *options);

/* Drops whatever the options ask for that rests on the present values, and asks for quick updates.
 * A device that enqueues keeps values=fixed, because callers may rely on its updates waiting for
 * it. */
void expect_changes(struct options *options);

/* Refuses an inverse of a matrix that is not square. */
spmv_status check_invertible(const spmv_matrix *A, const struct options *options);

#endif
