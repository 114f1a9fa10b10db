/* The start that the commands which make no plan share: load a matrix, and study it. */
#ifndef SPMV_CLI_WITH_ANALYSIS_H
#define SPMV_CLI_WITH_ANALYSIS_H

#include "cli/command.h"
#include "runtime/plan/analysis.h"

typedef spmv_status analysis_user(const struct invocation *invocation, const char *name,
                                  const struct analysis *analysis, json_t *report);

spmv_status with_analysis(const struct invocation *invocation, const char *name, analysis_user *use,
                          json_t *report);

#endif
