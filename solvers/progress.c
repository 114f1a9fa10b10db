/* The record of a call: its history of residuals, the progress callback, and its outcome. */
#include "solvers/solver.h"

#include <inttypes.h>
#include <stdlib.h>

spmv_status start_call(spmv_solver *solver) {
  if (!solver)
    return FAIL(SPMV_ERROR_ARGUMENT, "the solver is NULL");
  if (!solver->sides_left) {
    free(solver->outcomes);
    solver->outcomes = NULL;
    solver->outcome_count = 0;
  }
  solver->history.size = 0;
  solver->history.failed = false;
  solver->earlier_iterations = 0;
  solver->is_hopeless = false;
  solver->imbalance = 0;
  solver->outcome = SPMV_UNSOLVED;
  solver->tolerance = solver->options.tolerance;
  solver->goal = (struct norms){solver->tolerance, solver->tolerance};
  solver->residual = (struct norms){NAN, NAN};
  solver->iteration = (struct iteration){0};
  return solver->stale ? FAIL(SPMV_ERROR_ARGUMENT,
                              "the solver's last update failed, so it has no values until "
                              "spmv_solver_update_values succeeds")
                       : SPMV_OK;
}

const char *outcome_name(spmv_outcome outcome) {
  static const char *const names[] = {"unsolved",  "converged",  "no convergence",
                                      "breakdown", "not finite", "stopped"};
  return names[outcome];
}

spmv_status give_up_with(spmv_solver *solver, spmv_outcome outcome, const char *format, ...) {
  const int64_t iterations = spmv_solver_iterations(solver);
  /* A buffer prints numbers as options are written, whatever the program's locale. */
  struct buffer cause = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_print_list(&cause, format, arguments);
  va_end(arguments);
  solver->outcome = outcome;
  record_failure(SPMV_ERROR_NO_CONVERGENCE,
                 "%s: %s ended after %" PRId64 " iteration%s, because %s", outcome_name(outcome),
                 solver->method->name, iterations, iterations == 1 ? "" : "s", buffer_text(&cause));
  buffer_free(&cause);
  return SPMV_ERROR_NO_CONVERGENCE;
}

spmv_status check_iteration_limit(spmv_solver *solver) {
  return spmv_solver_iterations(solver) - solver->earlier_iterations < solver->options.iterations
             ? SPMV_OK
             : give_up_with(solver, SPMV_NOT_CONVERGED, "that is the limit");
}

static bool caller_says_stop(spmv_solver *solver, int64_t iteration, double value) {
  if (!solver->progress)
    return false;
  traps_restore(&solver->traps);
  const bool stop = solver->progress(solver->progress_context, iteration, value);
  traps_mask(&solver->traps);
  return stop;
}

static spmv_status check_with_caller(spmv_solver *solver, double residual) {
  return caller_says_stop(solver, spmv_solver_iterations(solver), residual)
             ? give_up_with(solver, SPMV_STOPPED, "the progress callback said so")
             : SPMV_OK;
}

spmv_status note_residual(spmv_solver *solver, double residual, bool reached) {
  buffer_append(&solver->history, &residual, sizeof residual);
  TRY(buffer_status(&solver->history));
  if (!isfinite(residual))
    return give_up_with(solver, SPMV_NOT_FINITE, "it met an Inf or NaN");
  TRY(check_with_caller(solver, residual));
  return reached ? SPMV_OK : check_iteration_limit(solver);
}

spmv_status note_set_up(spmv_solver *solver, double fraction) {
  int64_t count = 0;
  const double *history = spmv_solver_history(solver, &count);
  if (solver->sides_left)
    return check_with_caller(solver, count ? history[count - 1] : 1);
  return caller_says_stop(solver, SPMV_SETTING_UP, fraction)
             ? FAIL(SPMV_ERROR_NO_CONVERGENCE,
                    "stopped: the set-up of %s ended because the progress callback said so",
                    solver->method->name)
             : SPMV_OK;
}

spmv_outcome spmv_solver_outcome(const spmv_solver *solver) {
  return solver ? solver->outcome : SPMV_UNSOLVED;
}

int64_t spmv_solver_iterations(const spmv_solver *solver) {
  return solver ? larger(0, (int64_t)(solver->history.size / sizeof(double)) - 1) : 0;
}

double spmv_solver_residual(const spmv_solver *solver) {
  return solver ? solver->residual.plain : NAN;
}

const double *spmv_solver_history(const spmv_solver *solver, int64_t *count) {
  if (count)
    *count = solver ? (int64_t)(solver->history.size / sizeof(double)) : 0;
  return solver ? (const double *)solver->history.data : NULL;
}
