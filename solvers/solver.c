/* Creating, updating and freeing a solver, and its defaults. */
#include "solvers/solver.h"

#include "base/memory.h"
#include "matrix/convert.h"
#include "solvers/krylov/preconditioner.h"

#include <inttypes.h>

/* Makes solver->matrix from the caller's matrix, which may have new values. */
static spmv_status take_matrix(spmv_solver *solver, const spmv_matrix *A) {
  spmv_matrix *matrix = matrix_to_csr(A, solver->op, false);
  if (!matrix)
    return SPMV_ERROR_MEMORY;
  spmv_matrix_free(solver->matrix);
  solver->matrix = matrix;
  return rows_measure(&solver->rows, matrix, solver->ops.threads);
}

static spmv_status set_up(spmv_solver *solver, const spmv_matrix *A) {
  struct settings *settings = &solver->settings;
  if (!settings->method)
    settings->method = &bicgstab_method;
  TRY(check_settings(settings));
  if (settings->tolerance == 0 && settings->method != &walk_method)
    settings->tolerance = A->flags & SPMV_FLOAT ? 1e-5 : 1e-8;
  if (settings->restart == 0)
    settings->restart = settings->method == &gmres_method ? 30 : 0.15;
  settings->names_iterations = settings->iterations;
  if (!settings->iterations && settings->method != &walk_method)
    settings->iterations = larger(1000, 10 * A->rows);
  if (A->rows != A->cols)
    return FAIL(SPMV_ERROR_MATRIX,
                "%s needs a square matrix, and this one is %" PRId64 " x %" PRId64,
                settings->method->name, A->rows, A->cols);
  if (!is_krylov(solver) && (A->flags & TYPE_FLAGS))
    return FAIL(SPMV_ERROR_UNSUPPORTED, "%s is for double matrices, and this one is %s%s",
                settings->method->name, type_name(A->flags),
                settings->method == &walk_method ? "" : "; use cg or bicgstab");
  solver->given = matrix_retain(A);
  solver->op = settings->plan.op;
  settings->plan.op = OP_NONE;
  TRY(vector_ops_open(&solver->ops, &settings->plan, A->flags));
  TRY(take_matrix(solver, A));
  return settings->method->set_up(solver);
}

spmv_solver *solver_create(const spmv_matrix *matrix, const struct settings *settings,
                           spmv_progress *report, void *context) {
  spmv_solver *solver = allocate_zeroed(1, sizeof *solver);
  if (!solver)
    return NULL;
  solver->settings = *settings;
  solver->residual = (struct norms){NAN, NAN};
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

/* Frees all that the method has made. */
static void tear_down(spmv_solver *solver) {
  if (solver->state)
    solver->settings.method->release(solver);
  preconditioner_free(&solver->preconditioner);
  spmv_plan_free(solver->plan);
  vector_ops_close(&solver->ops);
  buffer_free(&solver->basis);
  solver->state = NULL;
  solver->plan = NULL;
  solver->ops = (struct vector_ops){0};
  memset((void *)solver->own_vectors, 0, sizeof solver->own_vectors);
}

void spmv_solver_free(spmv_solver *solver) {
  if (!solver)
    return;
  tear_down(solver);
  rows_free(&solver->rows);
  spmv_matrix_free(solver->matrix);
  spmv_matrix_free(solver->given);
  buffer_free(&solver->history);
  free(solver);
}

static spmv_status update(spmv_solver *solver, const void *values) {
  const struct solver_method *method = solver->settings.method;
  if (!values && solver->given->entries)
    return FAIL(SPMV_ERROR_ARGUMENT, "the new values are NULL");
  spmv_matrix *A = matrix_with_values(solver->given, values, solver->given->flags & SPMV_COPY);
  const spmv_status status = A ? take_matrix(solver, A) : SPMV_ERROR_MEMORY;
  spmv_matrix_free(A);
  TRY(status);
  if (method->update)
    return method->update(solver);
  tear_down(solver);
  TRY(vector_ops_open(&solver->ops, &solver->settings.plan, solver->matrix->flags));
  return method->set_up(solver);
}

spmv_status spmv_solver_update_values(spmv_solver *solver, const void *values) {
  if (!solver)
    return FAIL(SPMV_ERROR_ARGUMENT, "the solver is NULL");
  traps_mask(&solver->traps);
  const spmv_status status = update(solver, values);
  traps_restore(&solver->traps);
  solver->stale = status != SPMV_OK;
  return status;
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
  if (strcmp(key, "preconditioner") == 0)
    return preconditioner_name(solver);
  if (strcmp(key, "outcome") == 0)
    return outcome_name(solver->outcome);
  return solver->plan ? spmv_plan_info(solver->plan, key) : NULL;
}
