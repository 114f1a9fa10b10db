/* What the solve and rank commands share. */
#ifndef SPMV_CLI_SOLVER_COMMAND_H
#define SPMV_CLI_SOLVER_COMMAND_H

#include "cli/command.h"
#include "solvers/solver.h"

/* Creates a solver that shows its progress on a terminal, or returns NULL. The caller frees it. */
spmv_solver *create_showing_progress(const spmv_matrix *A, const struct options *options);

/* Adds the method, its plan and the outcome of its last call to the report. */
void report_solver(json_t *report, const spmv_solver *solver, double seconds);

#endif
