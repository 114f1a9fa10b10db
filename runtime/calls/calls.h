/* The internal forms of the public functions. They take options that are already parsed and vectors
 * of any type, so the tool and the solvers call them too. */
#ifndef SPMV_RUNTIME_CALLS_CALLS_H
#define SPMV_RUNTIME_CALLS_CALLS_H

#include "codegen/option_words.h"
#include "runtime/tune/live_timing.h"

/* Each returns a plan for the caller to free, or NULL on failure. Tests use the second to give the
 * tuners a clock of their own. */
spmv_plan *plan_create(const spmv_matrix *matrix, const struct options *options);
spmv_plan *plan_create_timed_by(const spmv_matrix *matrix, const struct options *options,
                                stopwatch *clock);

/* Chooses kernels for plan->matrix, and replaces the plan's decision. A failure leaves the old
 * one. */
spmv_status plan_decide(spmv_plan *plan);

/* The first only checks a request, and the second carries it out too. */
spmv_status plan_check(const spmv_plan *plan, const struct request *request);
spmv_status plan_apply(spmv_plan *plan, const struct request *request);

/* spmv_update_values. Unless the values are `lasting`, the plan copies them. */
spmv_status plan_update(spmv_plan *plan, const void *values, bool lasting);

/* The numbering that a caller may work in for many products, as product_order gives it. It is NULL
 * while a tuner may still change the layout. */
static inline const int32_t *settled_order(const spmv_plan *plan) {
  return plan_is_timed_live(plan) ? NULL : executor_order(plan->decision.executors[OPERATION_SPMV]);
}

/* Records that a call was given NULL for a matrix, and the error that probably caused that. */
void record_missing_matrix(void);

/* The keys of spmv_plan_info, ending with NULL. */
extern const char *const plan_info_keys[];

#endif
