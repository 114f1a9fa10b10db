/* What lies behind the public calls, for the tool and the solvers, which have parsed options and
 * untyped vectors. */
#ifndef SPMV_RUNTIME_CALLS_CALLS_H
#define SPMV_RUNTIME_CALLS_CALLS_H

#include "codegen/option_words.h"
#include "runtime/tune/live_timing.h"

/* Both return NULL on failure. The second gives the tuners another clock. */
spmv_plan *plan_create(const spmv_matrix *matrix, const struct options *options);
spmv_plan *plan_create_timed_by(const spmv_matrix *matrix, const struct options *options,
                                stopwatch *clock);

/* Replaces the plan's decision by a new one for plan->matrix. */
spmv_status plan_decide(spmv_plan *plan);

/* Checks a request, and carries it out. */
spmv_status plan_apply(spmv_plan *plan, const struct request *request);

/* Records that a call was given NULL for a matrix, and the error that probably caused that. */
void record_missing_matrix(void);

/* The keys of spmv_plan_info, ending with NULL. */
extern const char *const plan_info_keys[];

#endif
