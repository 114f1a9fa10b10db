/* Taking the whole planning sequence at once, before the plan is returned. Under tune=measure that
 * includes timing the challengers, on vectors of its own. */
#ifndef SPMV_RUNTIME_TUNE_SYNCHRONOUS_H
#define SPMV_RUNTIME_TUNE_SYNCHRONOUS_H

#include "runtime/plan/planner.h"

/* Fills a zeroed decision, which the caller frees even on failure. `unfinished` is set if the
 * online tuner should carry on from there. */
spmv_status decide_synchronously(struct decision *decision, const struct problem *problem,
                                 stopwatch *clock, bool *unfinished);

#endif
