#include "solvers/krylov/watchdog.h"

#include "matrix/reorder.h"

/* A residual may stay flat for long and then fall, so a run stagnates only when it has been idle
 * for more than each of these: a number of iterations; so many times those that it took to get
 * there; so many times the depth of the matrix's graph, which a Krylov method crosses one edge at
 * a time; and a share of a limit that the caller has raised. */
enum { LEAST_PATIENCE = 1000, TIMES_PROGRESS = 4, TIMES_DEPTH = 20, SHARE_OF_LIMIT = 10 };

/* At each step CG lessens the error, however its residual behaves. It also sees for itself what
 * would prevent that, so it is given this many times as long. */
enum { TRUST_IN_CG = 30 };

void watchdog_start(spmv_solver *solver) {
  struct iteration *iteration = &solver->iteration;
  iteration->first = iteration->least = iteration->estimate;
  iteration->began = iteration->last_halved = spmv_solver_iterations(solver);
  iteration->at_restart = INFINITY;
}

spmv_status watchdog_give_up(spmv_solver *solver, int trouble) {
  solver->iteration.trouble = trouble;
  return give_up_with(solver, SPMV_NOT_CONVERGED, "it makes no progress");
}

static spmv_status find_patience(spmv_solver *solver) {
  int64_t depth = 0;
  TRY(graph_depth(iterated_matrix(solver), &depth));
  solver->iteration.patience =
      larger(TIMES_DEPTH * depth + 1,
             solver->names_iterations ? solver->options.iterations / SHARE_OF_LIMIT : 0);
  return SPMV_OK;
}

spmv_status watchdog_note(spmv_solver *solver) {
  struct iteration *iteration = &solver->iteration;
  const bool arrived = iteration->shortfall <= 1;
  TRY(note_residual(solver, iteration->estimate, arrived));
  if (iteration->estimate <= iteration->least / 2) {
    iteration->least = iteration->estimate;
    iteration->last_halved = spmv_solver_iterations(solver);
  }
  /* The rounding errors in x are by now as large as the solution. */
  if (iteration->estimate * epsilon_of(solver) > fmax(iteration->first, 1))
    return watchdog_give_up(solver, DIVERGES);
  if (!arrived && chooser_is_impatient(solver))
    return watchdog_give_up(solver, TOO_SLOW);
  const int64_t idle =
      watchdog_idle_iterations(solver) / (solver->method == &cg_method ? TRUST_IN_CG : 1);
  if (arrived ||
      idle <= larger(LEAST_PATIENCE, TIMES_PROGRESS * (iteration->last_halved - iteration->began)))
    return SPMV_OK;
  if (!iteration->patience)
    TRY(find_patience(solver));
  return idle > iteration->patience ? watchdog_give_up(solver, STAGNATES) : SPMV_OK;
}
