/* Whether a job would repay the costly steps that may come before candidates are ranked: proving
 * that the matrix is symmetric, and reordering it. Each function needs a problem with a profile. */
#ifndef SPMV_RUNTIME_PLAN_PREPARATION_H
#define SPMV_RUNTIME_PLAN_PREPARATION_H

#include "codegen/problem.h"

bool worth_proving_symmetry(const struct problem *problem);

/* The number of rows that reordering must keep together. */
int rows_of_node(const struct problem *problem);

/* Fails if reorder=on was asked for, and the matrix cannot be reordered. */
spmv_status should_reorder(const struct problem *problem, bool *answer);

#endif
