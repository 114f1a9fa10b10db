/* The life of a solver, and the record of how a call went. */
#include "solvers/solver.h"

#include "base/memory.h"
#include "matrix/convert.h"
#include "runtime/clashes.h"
#include "runtime/dense.h"

#include <inttypes.h>

static spmv_status check_settings(const struct settings *settings) {
  const struct solver_method *method = settings->method;
  const bool d4 = method == &d4_bicgstab_method || method == &d4_direct_method;
  const char *unused = settings->jacobi && (method == &d4_direct_method || method == &walk_method)
                           ? "preconditioner"
                       : settings->grid[0] && !d4                         ? "grid"
                       : settings->restart != 0 && method != &walk_method ? "restart"
                                                                          : NULL;
  return unused ? FAIL(SPMV_ERROR_ARGUMENT, "method=%s has no %s", method->name, unused)
                : check_options(&settings->plan);
}

static spmv_status set_up(spmv_solver *solver, const spmv_matrix *A) {
  struct settings *settings = &solver->settings;
  if (!settings->method)
    settings->method = &bicgstab_method;
  TRY(check_settings(settings));
  if (settings->tolerance == 0)
    settings->tolerance = A->flags & SPMV_FLOAT ? 1e-5 : 1e-8;
  if (settings->restart == 0)
    settings->restart = 0.15;
  if (!settings->iterations)
    settings->iterations = larger(1000, 10 * A->rows);
  const bool krylov = settings->method == &cg_method || settings->method == &bicgstab_method;
  if (A->rows != A->cols)
    return FAIL(SPMV_ERROR_MATRIX,
                "%s needs a square matrix, and this one is %" PRId64 " x %" PRId64,
                settings->method->name, A->rows, A->cols);
  if (!krylov && (A->flags & TYPE_FLAGS))
    return FAIL(SPMV_ERROR_UNSUPPORTED, "%s is for double matrices, and this one is %s",
                settings->method->name, type_name(A->flags));
  solver->matrix = matrix_to_csr(A, settings->plan.op, false);
  if (!solver->matrix)
    return SPMV_ERROR_MEMORY;
  settings->plan.op = OP_NONE;
  TRY(space_open(&solver->space, &settings->plan, A->flags));
  return settings->method->set_up(solver);
}

spmv_solver *solver_create(const spmv_matrix *matrix, const struct settings *settings) {
  spmv_solver *solver = allocate_zeroed(1, sizeof *solver);
  if (!solver)
    return NULL;
  solver->settings = *settings;
  solver->residual = NAN;
  if (set_up(solver, matrix) == SPMV_OK)
    return solver;
  spmv_solver_free(solver);
  return NULL;
}

void spmv_solver_free(spmv_solver *solver) {
  if (!solver)
    return;
  if (solver->state)
    solver->settings.method->release(solver);
  spmv_plan_free(solver->plan);
  space_close(&solver->space);
  spmv_matrix_free(solver->matrix);
  buffer_free(&solver->history);
  free(solver);
}

spmv_status spmv_solver_set_preconditioner(spmv_solver *solver, spmv_preconditioner *apply,
                                           void *context) {
  if (!solver)
    return FAIL(SPMV_ERROR_ARGUMENT, "the solver is NULL");
  if (solver->state)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "%s does not iterate with the caller's matrix, so it cannot use the caller's "
                "preconditioner",
                solver->settings.method->name);
  solver->precondition = apply;
  solver->precondition_context = context;
  return SPMV_OK;
}

spmv_status spmv_solver_set_progress(spmv_solver *solver, spmv_progress *report, void *context) {
  if (!solver)
    return FAIL(SPMV_ERROR_ARGUMENT, "the solver is NULL");
  solver->progress = report;
  solver->progress_context = context;
  return SPMV_OK;
}

static const char *const outcome_names[] = {"unsolved",  "converged",  "no convergence",
                                            "breakdown", "not finite", "stopped"};

spmv_status give_up_with(spmv_solver *solver, spmv_outcome outcome, const char *cause) {
  solver->outcome = outcome;
  return FAIL(SPMV_ERROR_NO_CONVERGENCE, "%s: %s ended after %" PRId64 " iterations, because %s",
              outcome_names[outcome], solver->settings.method->name, spmv_solver_iterations(solver),
              cause);
}

spmv_status note_residual(spmv_solver *solver, double residual) {
  buffer_append(&solver->history, &residual, sizeof residual);
  TRY(buffer_status(&solver->history));
  const int64_t iteration = spmv_solver_iterations(solver);
  if (!isfinite(residual))
    return give_up_with(solver, SPMV_NOT_FINITE, "it met an Inf or NaN");
  if (solver->progress && solver->progress(solver->progress_context, iteration, residual))
    return give_up_with(solver, SPMV_STOPPED, "the progress callback said so");
  if (iteration - solver->earlier_iterations < solver->settings.iterations ||
      residual <= solver->settings.tolerance)
    return SPMV_OK;
  return give_up_with(solver, SPMV_NOT_CONVERGED, "that is the limit");
}

/* A power of two, so that nothing is rounded, and one whose inverse is in range too. */
static double scale_for(const void *b, int64_t reals, unsigned type) {
  double largest = 0;
  int exponent = 0;
  for (int64_t i = 0; i < reals; i++)
    largest = fabs(real_at(b, type, i)) > largest ? fabs(real_at(b, type, i)) : largest;
  if (isfinite(largest))
    frexp(largest, &exponent);
  return ldexp(1, (int)-clamp(exponent, -1000, 1000));
}

/* Squares of a very large or small b would overflow or vanish, so the system is scaled first. */
static spmv_status solve_scaled(spmv_solver *solver, const void *b, void *scaled, void *x) {
  const unsigned type = solver->space.type;
  const int64_t length = solver->matrix->rows, reals = length * components(type);
  const double scale = scale_for(b, reals, type);
  double squares = 0;
  for (int64_t i = 0; i < reals; i++) {
    set_real(scaled, type, i, scale * real_at(b, type, i));
    squares += real_at(scaled, type, i) * real_at(scaled, type, i);
  }
  solver->size_of_b = sqrt(squares);
  if (squares == 0) {
    dense_scale(x, length, (double[2]){0}, type);
    return note_residual(solver, solver->residual = 0);
  }
  if (!isfinite(squares))
    return give_up_with(solver, SPMV_NOT_FINITE, "b holds an Inf or NaN");
  dense_scale(x, reals, (double[2]){scale}, type & SPMV_FLOAT);
  spmv_status status = solver->settings.method->solve(solver, scaled, x);
  dense_scale(x, reals, (double[2]){1 / scale}, type & SPMV_FLOAT);
  for (int64_t i = 0; i < reals && !status; i++)
    if (!isfinite(real_at(x, type, i)))
      status = give_up_with(solver, SPMV_NOT_FINITE, "the solution is too large for its type");
  return status;
}

void start_call(spmv_solver *solver) {
  solver->history.size = 0;
  solver->earlier_iterations = 0;
  solver->history.failed = false;
  solver->outcome = SPMV_UNSOLVED;
  solver->residual = NAN;
}

spmv_status spmv_solve(spmv_solver *solver, const void *b, void *x) {
  if (!solver)
    return FAIL(SPMV_ERROR_ARGUMENT, "the solver is NULL");
  start_call(solver);
  if (!solver->settings.method->solve)
    return FAIL(SPMV_ERROR_ARGUMENT, "a solver with method=walk is for spmv_rank");
  if (solver->matrix->rows && !(b && x))
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", b ? "x" : "b");
  void *scaled = allocate(solver->matrix->rows, value_size(solver->space.type));
  spmv_status status = scaled ? solve_scaled(solver, b, scaled, x) : SPMV_ERROR_MEMORY;
  free(scaled);
  if (!status)
    solver->outcome = SPMV_CONVERGED;
  return status;
}

spmv_outcome spmv_solver_outcome(const spmv_solver *solver) {
  return solver ? solver->outcome : SPMV_UNSOLVED;
}
int64_t spmv_solver_iterations(const spmv_solver *solver) {
  return solver ? larger(0, (int64_t)(solver->history.size / sizeof(double)) - 1) : 0;
}
double spmv_solver_residual(const spmv_solver *solver) { return solver ? solver->residual : NAN; }

const double *spmv_solver_history(const spmv_solver *solver, int64_t *count) {
  if (count)
    *count = solver ? (int64_t)(solver->history.size / sizeof(double)) : 0;
  return solver ? (const double *)solver->history.data : NULL;
}

const char *spmv_solver_info(const spmv_solver *solver, const char *key) {
  if (!solver || !key)
    return NULL;
  for (const struct fact *fact = solver->facts; fact < solver->facts + MOST_FACTS && fact->key;
       fact++)
    if (strcmp(key, fact->key) == 0)
      return fact->text;
  if (strcmp(key, "method") == 0)
    return solver->settings.method->name;
  if (strcmp(key, "outcome") == 0)
    return outcome_names[solver->outcome];
  return solver->plan ? spmv_plan_info(solver->plan, key) : NULL;
}
