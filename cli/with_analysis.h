/* Loads and analyses a matrix, for the commands that need no plan. */
#ifndef SPMV_CLI_WITH_ANALYSIS_H
#define SPMV_CLI_WITH_ANALYSIS_H

#include "cli/command.h"
#include "runtime/plan/analysis.h"

typedef spmv_status analysis_user(const struct invocation *invocation, const char *name,
                                  const struct analysis *analysis, json_t *report);

/* Calls `use` with the analysis of the named matrix. Both are freed when it returns. */
spmv_status with_analysis(const struct invocation *invocation, const char *name, analysis_user *use,
                          json_t *report);

#endif
