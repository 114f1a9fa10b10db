/* Creating, updating and freeing a solver, and its defaults. */
#include "solvers/solver.h"

#include "base/clock.h"
#include "base/memory.h"
#include "matrix/convert.h"
#include "matrix/pattern.h"
#include "runtime/plan/option_validation.h"
#include "solvers/direct/sparse_lu.h"
#include "solvers/krylov/preconditioner.h"

/* Makes solver->matrix from the caller's matrix, which may have new values. */
static spmv_status take_matrix(spmv_solver *solver, const spmv_matrix *A) {
  spmv_matrix *matrix = matrix_to_csr_on(A, solver->op, false, solver->options.threads);
  if (!matrix)
    return SPMV_ERROR_MEMORY;
  spmv_matrix_free(solver->matrix);
  solver->matrix = matrix;
  if (solver->options.method != METHOD_WALK &&
      (solver->options.memory != MEMORY_IN_PLACE || matrix->spaces[NULL_SPACE]))
    TRY(null_space_find(&solver->null, matrix));
  return rows_measure(&solver->rows, matrix, solver->workspace.threads);
}

static const struct solver_method *const methods[] = {
    [METHOD_BICGSTAB] = &bicgstab_method,   [METHOD_CG] = &cg_method,
    [METHOD_GMRES] = &gmres_method,         [METHOD_D4_BICGSTAB] = &d4_bicgstab_method,
    [METHOD_D4_DIRECT] = &d4_direct_method, [METHOD_WALK] = &walk_method,
    [METHOD_MINRES] = &minres_method,       [METHOD_DIRECT] = &direct_method};

const struct solver_method *named_method(const struct options *options) {
  return methods[options->method];
}

/* Returns an option that was given, but that the method has no use for; or NULL. */
static const char *unused_option(const struct options *options) {
  const int64_t method = options->method;
  const bool walk = method == METHOD_WALK, direct = method == METHOD_D4_DIRECT;
  const int64_t inverse = named_inverse(options);
  /* A walk's error is bounded from its own products, so those must be with the true weights. */
  if (walk && (options->storage || options->symmetry))
    return options->storage ? "storage=float" : "symmetry=assume";
  if (inverse && (direct || walk || method == METHOD_DIRECT))
    return "preconditioner";
  if (inverse > INVERSE_JACOBI && method == METHOD_D4_BICGSTAB)
    return "preconditioner but jacobi";
  if (options->grid[0] && !direct && method != METHOD_D4_BICGSTAB)
    return "grid";
  return options->restart != 0 && !walk && method != METHOD_GMRES && method != METHOD_AUTO
             ? "restart"
             : NULL;
}

spmv_status check_solver_options(const struct options *options) {
  const bool walk = options->method == METHOD_WALK;
  const double restart = options->restart;
  if (unused_option(options))
    return FAIL(SPMV_ERROR_ARGUMENT, "method=%s has no %s",
                options->method ? methods[options->method]->name : "auto", unused_option(options));
  if (walk ? restart > 1 : restart != floor(restart))
    return FAIL(SPMV_ERROR_ARGUMENT, "restart=%g is not valid; restart takes %s", restart,
                walk ? "a number above 0 and at most 1" : "a whole number of iterations for gmres");
  if (options->inverse)
    return FAIL(SPMV_ERROR_ARGUMENT, "a solver takes its inverse as the option preconditioner");
  struct options with_inverse = *options;
  with_inverse.inverse = named_inverse(options) > INVERSE_JACOBI ? named_inverse(options) : 0;
  return check_options(&with_inverse);
}

spmv_status solver_build(spmv_solver *solver, const spmv_matrix *matrix,
                         const struct options *options) {
  const double start = clock_seconds();
  operator_free(solver->A);
  solver->options_of_A = *options;
  solver->A = operator_build(matrix, options, NULL, backend_stopwatch);
  solver->setup_seconds = clock_seconds() - start;
  return solver->A ? SPMV_OK : spmv_last_status();
}

static spmv_status set_up(spmv_solver *solver, const spmv_matrix *A) {
  struct options *options = &solver->options;
  TRY(check_solver_options(options));
  if (options->tolerance == 0 && options->method != METHOD_WALK)
    options->tolerance = A->flags & SPMV_FLOAT ? 1e-5 : 1e-8;
  if (options->restart == 0)
    options->restart = options->method == METHOD_WALK ? 0.15 : 30;
  solver->names_iterations = options->iterations;
  if (!options->iterations && options->method != METHOD_WALK)
    options->iterations = larger(1000, 10 * A->rows);
  TRY(check_square(options->method ? solver->method->name : "a solver", A->rows, A->cols));
  if (options->method >= METHOD_D4_BICGSTAB && (A->flags & TYPE_FLAGS))
    return FAIL(SPMV_ERROR_UNSUPPORTED, "%s is for double matrices, and this one is %s%s",
                solver->method->name, type_name(A->flags),
                options->method == METHOD_WALK ? "" : "; use cg or bicgstab");
  solver->given = matrix_retain(A);
  solver->op = options->op;
  options->op = OP_NONE;
  TRY(workspace_open(&solver->workspace, options, A->flags));
  TRY(take_matrix(solver, A));
  solver->inverse = named_inverse(options);
  return !options->method || (is_krylov(solver) && !options->preconditioner)
             ? chooser_set_up(solver)
             : solver->method->set_up(solver);
}

spmv_solver *solver_create(const spmv_matrix *matrix, const struct options *options,
                           spmv_progress *report, void *context) {
  spmv_solver *solver = allocate_zeroed(1, sizeof *solver);
  if (!solver)
    return NULL;
  solver->options = *options;
  solver->method = methods[options->method];
  solver->residual = (struct norms){NAN, NAN};
  solver->width = 1;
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

spmv_solver *spmv_solver_create_with_progress(const spmv_matrix *matrix, const char *options,
                                              spmv_progress *report, void *context) {
  struct options parsed;
  if (!matrix)
    record_missing_matrix();
  return !matrix || solver_options_read(&parsed, options)
             ? NULL
             : solver_create(matrix, &parsed, report, context);
}

spmv_solver *spmv_solver_create(const spmv_matrix *matrix, const char *options) {
  return spmv_solver_create_with_progress(matrix, options, NULL, NULL);
}

/* Frees all that the method has made. */
static void tear_down(spmv_solver *solver) {
  if (solver->state)
    solver->method->release(solver);
  preconditioner_free(&solver->preconditioner);
  sparse_lu_free(solver);
  operator_free(solver->A);
  workspace_close(&solver->workspace);
  buffer_free(&solver->basis);
  solver->state = NULL;
  solver->A = NULL;
  solver->workspace = (struct workspace){0};
  memset((void *)solver->own_vectors, 0, sizeof solver->own_vectors);
}

void spmv_solver_free(spmv_solver *solver) {
  if (!solver)
    return;
  tear_down(solver);
  rows_free(&solver->rows);
  spmv_matrix_free(solver->null.basis);
  buffer_free(&solver->chooser.story);
  spmv_matrix_free(solver->matrix);
  spmv_matrix_free(solver->given);
  buffer_free(&solver->history);
  free(solver->outcomes);
  answers_free(&solver->answers);
  free(solver);
}

static spmv_status update(spmv_solver *solver, const spmv_matrix *A) {
  TRY(take_matrix(solver, A));
  if (solver->chooser.attempts.count)
    return chooser_update(solver);
  if (solver->method->update)
    return solver->method->update(solver);
  tear_down(solver);
  TRY(workspace_open(&solver->workspace, &solver->options, solver->matrix->flags));
  return solver->method->set_up(solver);
}

/* Takes over the caller's reference to a matrix, which may be NULL after a failure. */
static spmv_status follow(spmv_solver *solver, spmv_matrix *A) {
  const spmv_status status = A ? update(solver, A) : spmv_last_status();
  solver->stale = A ? status != SPMV_OK : solver->stale;
  spmv_matrix_free(A);
  return status;
}

spmv_status spmv_solver_update_values(spmv_solver *solver, const void *values) {
  if (!solver)
    return FAIL(SPMV_ERROR_ARGUMENT, "the solver is NULL");
  solver->stale = true;
  if (!values && solver->given->entries)
    return FAIL(SPMV_ERROR_ARGUMENT, "the new values are NULL");
  traps_mask(&solver->traps);
  const spmv_status status =
      follow(solver, matrix_with_values(solver->given, values, solver->given->flags & SPMV_COPY));
  traps_restore(&solver->traps);
  return status;
}

spmv_status spmv_solver_update_matrix(spmv_solver *solver, const spmv_matrix *matrix) {
  if (!solver || !matrix)
    return FAIL(SPMV_ERROR_ARGUMENT, "the %s is NULL", solver ? "matrix" : "solver");
  traps_mask(&solver->traps);
  const spmv_status status =
      follow(solver, matrix_with_values_of(solver->given, matrix,
                                           solver->options.memory == MEMORY_IN_PLACE));
  traps_restore(&solver->traps);
  return status;
}

spmv_status spmv_solver_set_progress(spmv_solver *solver, spmv_progress *report, void *context) {
  if (!solver)
    return FAIL(SPMV_ERROR_ARGUMENT, "the solver is NULL");
  solver->progress = report;
  solver->progress_context = context;
  return SPMV_OK;
}

spmv_status spmv_solver_set_tolerance(spmv_solver *solver, double relative, double absolute) {
  if (!solver)
    return FAIL(SPMV_ERROR_ARGUMENT, "the solver is NULL");
  if (solver->options.method == METHOD_WALK)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "a solver with method=walk is for spmv_rank, and keeps its tolerance");
  if (!(relative < 1 && absolute >= 0) || (relative == 0 && absolute == 0))
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the tolerances are %g and %g; the relative one must be below 1, the absolute one "
                "at least 0, and one of them above 0",
                relative, absolute);
  solver->relative_tolerance = relative < 0 ? solver->options.tolerance : relative;
  solver->absolute_tolerance = absolute;
  return SPMV_OK;
}

/* The chooser's story comes first, and then what the product and the preconditioner say. */
static const char *tell_reason(spmv_solver *solver) {
  struct linop *const parts[] = {solver->method->is_direct ? NULL : solver->A,
                                 solver->preconditioner.own};
  struct question question = {FACT_REASON};
  struct buffer *text = &question.text;
  buffer_print(text, "%s", buffer_text(&solver->chooser.story));
  if (solver->imbalance > solver->tolerance)
    buffer_print(text,
                 "%sb was out of balance, and %.1e of it lay in the null space and was left out",
                 text->size ? "; " : "", solver->imbalance);
  for (int n = 0; n < COUNT_OF(parts); n++)
    if (parts[n]) {
      buffer_print(text, "%s",
                   n            ? "; for the preconditioner, "
                   : text->size ? "; for the product, "
                                : "");
      parts[n]->kind->describe(parts[n], &question);
    }
  const char *answer = text->size ? answers_keep(&solver->answers, "reason", text) : NULL;
  buffer_free(text);
  return answer;
}

const char *spmv_solver_info(const spmv_solver *solver, const char *key) {
  if (!solver || !key)
    return NULL;
  for (const struct method_fact *fact = solver->facts;
       fact < solver->facts + MOST_FACTS && fact->key; fact++)
    if (strcmp(key, fact->key) == 0)
      return fact->text;
  if (strcmp(key, "method") == 0)
    return solver->method->name;
  if (strcmp(key, "preconditioner") == 0)
    return preconditioner_name(solver);
  if (strcmp(key, "outcome") == 0)
    return outcome_name(solver->outcome);
  if (strcmp(key, "reason") == 0)
    return tell_reason((spmv_solver *)solver);
  return solver->A ? operator_info(solver->A, &solver->options_of_A, solver->setup_seconds,
                                   (struct answers *)&solver->answers, key)
                   : NULL;
}
