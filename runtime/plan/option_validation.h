/* What options rule out, as far as that can be seen without a matrix. */
#ifndef SPMV_RUNTIME_PLAN_OPTION_VALIDATION_H
#define SPMV_RUNTIME_PLAN_OPTION_VALIDATION_H

#include "codegen/strategy.h"

/* Refuses options that contradict each other. */
spmv_status check_options(const struct options *options);

/* Returns why the strategy may not be used for a request of `wanted`, or NULL if it may. */
const char *excluded_by_options(const struct strategy *strategy, const struct options *options,
                                const struct recipe *wanted);

/* Whether the options name a strategy, or ask for some feature of one. */
bool asks_for_recipe(const struct options *options);

#endif
