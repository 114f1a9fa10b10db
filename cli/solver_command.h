/* What solve and rank share. */
#ifndef SPMV_CLI_SOLVER_COMMAND_H
#define SPMV_CLI_SOLVER_COMMAND_H

#include "cli/command.h"
#include "solvers/solver.h"

/* The library's options, and those of the command's flags that are in `keys`, which ends with NULL.
 */
spmv_status read_settings(const struct invocation *invocation, const char *const *keys,
                          struct settings *settings);

/* A solver that shows its progress, or NULL. */
spmv_solver *create_showing_progress(const spmv_matrix *A, const struct settings *settings);

void report_solver(json_t *report, const spmv_solver *solver, double seconds);

#endif
