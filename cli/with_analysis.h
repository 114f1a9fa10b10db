/* Loads and analyses a matrix, for the commands that need no plan. */
#ifndef SPMV_CLI_WITH_ANALYSIS_H
#define SPMV_CLI_WITH_ANALYSIS_H

#include "cli/command.h"
#include "runtime/calls/build.h"
#include "runtime/operators/sequence.h"
#include "runtime/operators/sweep.h"
#include "runtime/plan/analysis.h"

typedef spmv_status analysis_user(const struct invocation *invocation, const char *name,
                                  const struct analysis *analysis, json_t *report);

/* Calls `use` with the analysis of the named matrix. Both are freed when it returns. */
spmv_status with_analysis(const struct invocation *invocation, const char *name, analysis_user *use,
                          json_t *report);

static inline bool asks_for_sweeps(const struct options *options) {
  return kind_of_inverse(options->inverse, options) == &sequence_kind;
}

/* The same for the sweeps of the inverse that the options name, and the command's first operand. */
typedef spmv_status sweeps_user(const struct invocation *invocation, const spmv_matrix *A,
                                const struct sweep_analysis *sweeps, int count, json_t *report);
spmv_status with_sweeps(const struct invocation *invocation, sweeps_user *use, json_t *report);

#endif
