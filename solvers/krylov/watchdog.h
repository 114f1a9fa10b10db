/* Ends an iteration that diverges or stagnates, long before it would reach its limit. */
#ifndef SPMV_SOLVERS_KRYLOV_WATCHDOG_H
#define SPMV_SOLVERS_KRYLOV_WATCHDOG_H

#include "solvers/solver.h"

/* Starts to watch a run, from solver->iteration.estimate. */
void watchdog_start(spmv_solver *solver);

/* Adds the estimate to the history as note_residual does, and fails if the run should end. */
spmv_status watchdog_note(spmv_solver *solver);

/* The iterations since the least residual so far was last halved. */
static inline int64_t watchdog_idle_iterations(const spmv_solver *solver) {
  return spmv_solver_iterations(solver) - solver->iteration.last_halved;
}

/* Ends the run. diagnosis.c then puts the trouble into words. */
spmv_status watchdog_give_up(spmv_solver *solver, int trouble);

#endif
