/* Selecting a decision's executor for a request, and making one for each width of block that it
 * meets. Those start on a prebuilt kernel, so no call waits for a compiler. */
#ifndef SPMV_RUNTIME_PLAN_WIDTHS_H
#define SPMV_RUNTIME_PLAN_WIDTHS_H

#include "runtime/plan/decision.h"

/* The executor for row-major blocks of this width. It reads the matrix in the same numbering as
 * that for one vector, unless `unpermuted` is set. `problem` is the one for SpMV. Calls may
 * overlap. Returns NULL if there is not enough memory. */
struct executor *executor_for_width(struct decision *decision, const struct problem *problem,
                                    int64_t width, bool unpermuted);

static inline struct executor *select_executor(struct decision *decision,
                                               const struct problem *problem,
                                               const struct request *request) {
  return is_row_major(request) && reads_x(request) && problem->matrix->cols
             ? executor_for_width(decision, problem, request->vectors, request->unpermuted)
             : decision->executors[OPERATION_SPMV];
}

/* Gives the executors for blocks the problem's values, and drops those that cannot take them. */
void widths_update(struct decision *decision, const struct problem *given);

#endif
