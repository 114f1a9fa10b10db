#include "solvers/krylov/preconditioner.h"

#include "base/memory.h"
#include "matrix/number.h"
#include "matrix/reorder.h"
#include "runtime/inverses/method.h"

#include <inttypes.h>

/* From this many entries on, a preconditioner comes from beyond the nearer caches, and is stored as
 * floats. A smaller one may be nearly exact, and would gain nothing for its rounding. */
enum { FEWEST_ROUNDED_ENTRIES = 1 << 19 };

static bool same_order(const int32_t *a, const int32_t *b, int64_t rows) {
  return a && b ? memcmp(a, b, (size_t)rows * sizeof *a) == 0 : a == b;
}

/* ---- The solver's own ---- */

/* An empty row, such as the padding of a reduced grid, gets 1. So does any zero, unless the caller
 * has asked for Jacobi's method. */
static spmv_status refresh_jacobi(spmv_solver *solver) {
  const spmv_matrix *A = solver->plan->matrix;
  void *diagonal = solver->preconditioner.inverse_diagonal =
      diagonal_of(A, solver->plan->problem.threads);
  if (!diagonal)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i < A->rows; i++) {
    const double complex element = number_at(diagonal, A->flags, i);
    if (element == 0 && row_length(A, i) && solver->settings.preconditioner)
      return FAIL(SPMV_ERROR_MATRIX,
                  "Jacobi's preconditioner divides by the diagonal, which is zero in row %" PRId64
                  ", counting from 1; leave it out, or reorder the rows",
                  i + 1);
    set_number(diagonal, A->flags, i, element == 0 ? 1 : reciprocal(element));
  }
  return SPMV_OK;
}

/* A recipe that was asked for is meant for products with A, so this keeps only its `simd`. */
static struct options own_options(const spmv_solver *solver) {
  struct options options = solver->settings.plan;
  options.inverse = solver->settings.preconditioner;
  options.values = solver->plan->options.values;
  options.reorder = REORDER_OFF;
  options.trusts_symmetry = solver->settings.method == &cg_method;
  options.wanted = (struct recipe){0};
  recipe_set(&options.wanted, &simd_parameter, (int)simd_of(&solver->settings.plan.wanted));
  if (solver->matrix->entries >= FEWEST_ROUNDED_ENTRIES && !options.reproducible)
    options.storage = STORAGE_FLOAT;
  return options;
}

/* Plans the inverse of the matrix in this order, or updates the plan if it already has that. */
static spmv_status factor_in_order(spmv_solver *solver, const int32_t *order) {
  struct preconditioner *M = &solver->preconditioner;
  const int64_t rows = solver->matrix->rows;
  spmv_matrix *A = matrix_renumbered(solver->matrix, order, order, solver->plan->problem.threads);
  if (!A)
    return SPMV_ERROR_MEMORY;
  spmv_status status = SPMV_OK;
  if (M->own && same_order(M->order, order, rows)) {
    status = plan_update(M->own, A->values, true);
  } else {
    const struct options options = own_options(solver);
    preconditioner_free(M);
    if ((order && !(M->order = allocate_copy(order, rows, sizeof *order))) ||
        !(M->own = plan_create(A, &options)))
      status = spmv_last_status();
  }
  spmv_matrix_free(A);
  return status;
}

/* If the plan has reordered the matrix, that is the one to factor. Its sweeps are then as local as
 * its products, and an incomplete factor is usually better too. If a pivot fails there, the
 * caller's numbering is tried, so that any error names the caller's row. */
spmv_status preconditioner_refresh(spmv_solver *solver) {
  const int64_t kind = solver->settings.preconditioner;
  const bool scales_both_sides =
      is_uneven(solver->weights) && solver->settings.method == &cg_method;
  free(solver->preconditioner.inverse_diagonal);
  solver->preconditioner.inverse_diagonal = NULL;
  if (kind <= INVERSE_JACOBI)
    return kind || scales_both_sides ? refresh_jacobi(solver) : SPMV_OK;
  const int32_t *order = solver->settings.plan.reproducible ? NULL : settled_order(solver->plan);
  const spmv_status status = factor_in_order(solver, order);
  return status == SPMV_ERROR_MATRIX && order ? factor_in_order(solver, NULL) : status;
}

void preconditioner_free(struct preconditioner *M) {
  free(M->inverse_diagonal);
  spmv_plan_free(M->own);
  free(M->order);
  *M = (struct preconditioner){M->callback, M->context, M->borrowed};
}

/* ---- Using it ---- */

const char *preconditioner_name(const spmv_solver *solver) {
  static const char *const names[] = {
      [INVERSE_NONE] = "none", [INVERSE_JACOBI] = "jacobi", [INVERSE_SGS] = "sgs",
      [INVERSE_ILU0] = "ilu0", [INVERSE_IC0] = "ic0",       [INVERSE_CHEBYSHEV] = "chebyshev"};
  const struct preconditioner *M = &solver->preconditioner;
  return M->callback ? "callback" : M->borrowed ? "plan" : names[solver->settings.preconditioner];
}

/* A callback needs the caller's numbering. Reordering is repeatable, so a multigrid cycle usually
 * has the solver's order. */
const int32_t *iteration_order(const spmv_solver *solver) {
  const struct preconditioner *M = &solver->preconditioner;
  const int32_t *order = settled_order(solver->plan);
  if (M->callback)
    return NULL;
  const int32_t *needed = M->borrowed ? settled_order(M->borrowed) : M->own ? M->order : order;
  return same_order(order, needed, solver->plan->matrix->rows) ? order : NULL;
}

spmv_status preconditioner_apply(spmv_solver *solver, const void *r, void *z) {
  const struct preconditioner *M = &solver->preconditioner;
  if (!M->callback)
    return plan_apply(M->borrowed ? M->borrowed : M->own,
                      &(struct request){solver->ops.type,
                                        {1},
                                        .x = r,
                                        .y = z,
                                        .on_device = !solver->ops.backend->on_host,
                                        .renumbered = solver->renumbered});
  traps_restore(&solver->traps);
  const int code = M->callback(M->context, r, z);
  traps_mask(&solver->traps);
  return code ? FAIL(SPMV_ERROR_ARGUMENT, "the preconditioner failed, returning %d", code)
              : SPMV_OK;
}

/* ---- The caller's ---- */

spmv_status spmv_solver_set_preconditioner(spmv_solver *solver, spmv_preconditioner *apply,
                                           void *context) {
  if (!solver)
    return FAIL(SPMV_ERROR_ARGUMENT, "the solver is NULL");
  if (!is_krylov(solver))
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "%s does not iterate with the caller's matrix, so it cannot use the caller's "
                "preconditioner",
                solver->settings.method->name);
  solver->preconditioner.callback = apply;
  solver->preconditioner.context = context;
  solver->preconditioner.borrowed = NULL;
  return SPMV_OK;
}

static spmv_status check_plan(const spmv_solver *solver, const spmv_plan *plan) {
  const spmv_matrix *A = solver->matrix, *M = plan->matrix;
  if (M->rows != A->rows || M->cols != A->rows)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the preconditioner is %" PRId64 " x %" PRId64 ", and the matrix has %" PRId64
                " rows",
                M->rows, M->cols, A->rows);
  if ((M->flags & TYPE_FLAGS) != (A->flags & TYPE_FLAGS))
    return FAIL(SPMV_ERROR_ARGUMENT, "the preconditioner is for %s values, and the matrix has %s",
                type_name(M->flags), type_name(A->flags));
  return plan->backend == backend_of(&solver->settings.plan)
             ? SPMV_OK
             : FAIL(SPMV_ERROR_UNSUPPORTED, "the preconditioner is not on the solver's device");
}

spmv_status spmv_solver_set_preconditioner_plan(spmv_solver *solver, spmv_plan *plan) {
  if (solver && plan)
    TRY(check_plan(solver, plan));
  TRY(spmv_solver_set_preconditioner(solver, NULL, NULL));
  solver->preconditioner.borrowed = plan;
  return SPMV_OK;
}
