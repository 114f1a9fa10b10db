/* spmv_solve: takes one system through the chooser's attempts. */
#include "solvers/solve.h"

#include "base/memory.h"
#include "solvers/refinement.h"

spmv_status solving_begin(spmv_solver *solver, int64_t sides) {
  if (!solver->method->solve)
    return FAIL(SPMV_ERROR_ARGUMENT, "a solver with method=walk is for spmv_rank");
  traps_mask(&solver->traps);
  solver->sides_left = sides;
  /* In place, the caller may have changed the values since the last solve. */
  const spmv_status status =
      solver->options.memory == MEMORY_IN_PLACE
          ? rows_measure(&solver->rows, solver->matrix, solver->workspace.threads)
          : SPMV_OK;
  if (status)
    solving_end(solver);
  return status;
}

void solving_end(spmv_solver *solver) {
  solver->sides_left = 0;
  traps_restore(&solver->traps);
}

/* CG lessens the error even while the residual grows. */
bool has_gained(const spmv_solver *solver) {
  const struct iteration *last = &solver->iteration;
  return last->trouble == TOO_SLOW
             ? solver->method == &cg_method || last->estimate < last->first
             : solver->residual.scaled < 1 && solver->outcome == SPMV_NOT_CONVERGED;
}

static spmv_status try_in_turn(spmv_solver *solver, struct system *system, bool has_head_start) {
  TRY(chooser_begin(solver));
  for (bool keeps_x = has_head_start;; has_head_start = false) {
    system_take_up(solver, system);
    if (!keeps_x)
      system_restart(solver, system);
    spmv_status status = solve_and_refine(solver, system, has_head_start);
    keeps_x = has_gained(solver);
    if (!chooser_moves_on(solver, &status))
      return status;
  }
}

spmv_status finish_system(spmv_solver *solver, struct system *system, spmv_status opened,
                          bool has_head_start) {
  spmv_status status = opened;
  if (!status && system->b) {
    status = try_in_turn(solver, system, has_head_start);
    chooser_end(solver, status);
  }
  if (status != SPMV_ERROR_NO_CONVERGENCE)
    solver->outcome = status ? SPMV_UNSOLVED : SPMV_CONVERGED;
  const bool has_iterate =
      !status || (solver->outcome != SPMV_UNSOLVED && solver->outcome != SPMV_NOT_FINITE &&
                  isfinite(solver->residual.plain));
  if (!has_iterate)
    solver->residual = (struct norms){NAN, NAN};
  system_close(system, has_iterate);
  return status;
}

spmv_status spmv_solve(spmv_solver *solver, const void *b, void *x) {
  TRY(start_call(solver));
  if (solver->method->solve && solver->matrix->rows && !(b && x))
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", b ? "x" : "b");
  TRY(solving_begin(solver, 1));
  struct system system;
  void *scaled_b = allocate(solver->matrix->rows, value_size(solver->workspace.type));
  const spmv_status status =
      scaled_b ? finish_system(solver, &system, system_open(solver, &system, b, scaled_b, x), false)
               : SPMV_ERROR_MEMORY;
  free(scaled_b);
  solving_end(solver);
  return status;
}
