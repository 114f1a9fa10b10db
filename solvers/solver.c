/* Creating and freeing a solver, its defaults, and its callbacks. */
#include "solvers/solver.h"

#include "base/memory.h"
#include "matrix/convert.h"
#include "runtime/plan/option_validation.h"
#include "solvers/residual.h"

#include <inttypes.h>

static spmv_status check_settings(const struct settings *settings) {
  const struct solver_method *method = settings->method;
  const bool d4 = method == &d4_bicgstab_method || method == &d4_direct_method;
  const char *unused = settings->jacobi && (method == &d4_direct_method || method == &walk_method)
                           ? "preconditioner"
                       : settings->grid[0] && !d4                         ? "grid"
                       : settings->restart != 0 && method != &walk_method ? "restart"
                                                                          : NULL;
  /* A walk's error is bounded from its own products, so those must be with the true weights. */
  if (method == &walk_method && (settings->plan.storage || settings->plan.symmetry))
    unused = settings->plan.storage ? "storage=float" : "symmetry=assume";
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
  if (!settings->iterations && settings->method != &walk_method)
    settings->iterations = larger(1000, 10 * A->rows);
  const bool krylov = settings->method == &cg_method || settings->method == &bicgstab_method;
  if (A->rows != A->cols)
    return FAIL(SPMV_ERROR_MATRIX,
                "%s needs a square matrix, and this one is %" PRId64 " x %" PRId64,
                settings->method->name, A->rows, A->cols);
  if (!krylov && (A->flags & TYPE_FLAGS))
    return FAIL(SPMV_ERROR_UNSUPPORTED, "%s is for double matrices, and this one is %s%s",
                settings->method->name, type_name(A->flags),
                settings->method == &walk_method ? "" : "; use cg or bicgstab");
  solver->matrix = matrix_to_csr(A, settings->plan.op, false);
  if (!solver->matrix)
    return SPMV_ERROR_MEMORY;
  settings->plan.op = OP_NONE;
  TRY(vector_ops_open(&solver->ops, &settings->plan, A->flags));
  /* In place, the caller can change the values between solves, so no bound on them would last. Nor
   * is there one if the plan may multiply by slightly different values. */
  const bool exact = settings->plan.memory != MEMORY_IN_PLACE && !settings->plan.storage &&
                     !settings->plan.symmetry;
  solver->rounding_gain = krylov && exact ? rounding_gain(solver) : INFINITY;
  return settings->method->set_up(solver);
}

spmv_solver *solver_create(const spmv_matrix *matrix, const struct settings *settings,
                           spmv_progress *report, void *context) {
  spmv_solver *solver = allocate_zeroed(1, sizeof *solver);
  if (!solver)
    return NULL;
  solver->settings = *settings;
  solver->residual = NAN;
  solver->progress = report;
  solver->progress_context = context;

  traps_mask(&solver->traps);
  const spmv_status status = set_up(solver, matrix);
  traps_restore(&solver->traps);
  if (!status)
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
  vector_ops_close(&solver->ops);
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
    return outcome_name(solver->outcome);
  return solver->plan ? spmv_plan_info(solver->plan, key) : NULL;
}
