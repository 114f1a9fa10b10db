/* Compiles a kernel once for all the ranks that want it. */
#ifndef SPMV_RUNTIME_TUNE_DISTRIBUTED_SHARED_COMPILE_H
#define SPMV_RUNTIME_TUNE_DISTRIBUTED_SHARED_COMPILE_H

#include "runtime/plan/planner.h"
#include "spmv_jit_team.h"

/* This is planner_make as a collective call, where `assignment` is NULL on a rank that wants
 * nothing. It fails only if the ranks cannot communicate. If the rank that compiles fails, each of
 * the others tries by itself. */
spmv_status make_together(const spmv_team *team, void *room, struct planner *planner,
                          const struct assignment *assignment, struct executor **executor);

#endif
