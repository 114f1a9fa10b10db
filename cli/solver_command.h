/* What the solve and rank commands share. */
#ifndef SPMV_CLI_SOLVER_COMMAND_H
#define SPMV_CLI_SOLVER_COMMAND_H

#include "cli/command.h"
#include "solvers/solver.h"

/* Fills `settings` from the library's options, and from the flags named in `keys`,
 * a list that ends with NULL. */
spmv_status read_settings(const struct invocation *invocation, const char *const *keys,
                          struct settings *settings);

/* Creates a solver that shows its progress on a terminal, or returns NULL. The caller frees it. */
spmv_solver *create_showing_progress(const spmv_matrix *A, const struct settings *settings);

/* Adds the method, its plan and the outcome of its last call to the report. */
void report_solver(json_t *report, const spmv_solver *solver, double seconds);

#endif
