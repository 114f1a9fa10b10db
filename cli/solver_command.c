#include "cli/solver_command.h"

static int show_iteration(void *context, int64_t iteration, double residual) {
  char text[64];
  (void)context;
  if (iteration == SPMV_SETTING_UP)
    snprintf(text, sizeof text, "setting up, %.0f%% done", 100 * residual);
  else
    snprintf(text, sizeof text, "iteration %lld, residual %.1e", (long long)iteration, residual);
  show_progress(text);
  return 0;
}

spmv_solver *create_showing_progress(const spmv_matrix *A, const struct options *options) {
  show_progress("setting up");
  return solver_create(A, options, show_iteration, NULL);
}

void report_solver(json_t *report, const spmv_solver *solver, double seconds) {
  report_text(report, "method", spmv_solver_info(solver, "method"));
  if (solver->method != &walk_method)
    report_text(report, "preconditioner", spmv_solver_info(solver, "preconditioner"));
  for (const struct method_fact *fact = solver->facts;
       fact < solver->facts + MOST_FACTS && fact->key; fact++)
    report_answer(report, fact->key, fact->text);
  if (solver->A) {
    report_text(report, "strategy", spmv_solver_info(solver, "strategy"));
    report_text(report, "origin", spmv_solver_info(solver, "origin"));
  }
  if (solver->chooser.attempts.count)
    report_text(report, "reason", spmv_solver_info(solver, "reason"));
  report_text(report, "outcome", spmv_solver_info(solver, "outcome"));
  report_truth(report, "converged", solver->outcome == SPMV_CONVERGED);
  report_count(report, "iterations", spmv_solver_iterations(solver));
  report_number(report, "residual", spmv_solver_residual(solver));
  report_number(report, "seconds", seconds);
}
