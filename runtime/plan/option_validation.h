/* What options rule out, as far as that can be seen without a matrix. */
#ifndef SPMV_RUNTIME_PLAN_OPTION_VALIDATION_H
#define SPMV_RUNTIME_PLAN_OPTION_VALIDATION_H

#include "codegen/strategy.h"

/* Refuses options that clash with each other. */
spmv_status check_options(const struct options *options);

/* Why the strategy may not be used, or NULL. */
const char *excluded_by_options(const struct strategy *strategy, const struct options *options);

/* Whether the options name a strategy or any of its parameters. */
bool asks_for_recipe(const struct options *options);

#endif
