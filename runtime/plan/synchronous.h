/* Runs the whole planning sequence before the plan is returned. This is what spmv_jit_compile does
 * by default. Under tune=measure it also times the challengers, on vectors of its own. */
#ifndef SPMV_RUNTIME_PLAN_SYNCHRONOUS_H
#define SPMV_RUNTIME_PLAN_SYNCHRONOUS_H

#include "runtime/plan/planner.h"

/* Fills a zeroed decision, which the caller frees even on failure. `unfinished` is set if the
 * online tuner should carry on from there. */
spmv_status decide_synchronously(struct decision *decision, const struct problem *problem,
                                 stopwatch *clock, bool *unfinished);

#endif
