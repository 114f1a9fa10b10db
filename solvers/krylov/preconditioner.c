#include "solvers/krylov/preconditioner.h"

#include "base/memory.h"
#include "base/threads/threads.h"
#include "matrix/number.h"
#include "matrix/reorder.h"
#include "runtime/operators/product.h"
#include "runtime/operators/sequence.h"

#include <inttypes.h>

/* From this many entries on, a preconditioner comes from beyond the nearer caches, and is stored as
 * floats. A smaller one may be nearly exact, and would gain nothing for its rounding. */
enum { FEWEST_ROUNDED_ENTRIES = 1 << 19 };

/* Building multigrid costs about so many iterations more than updating it. */
enum { REBUILDING_ITERATIONS = 10 };

static bool same_ordering(const int32_t *a, const int32_t *b, int64_t rows) {
  return a == b || (a && b && memcmp(a, b, (size_t)rows * sizeof *a) == 0);
}

/* ---- The solver's own ---- */

static bool is_empty_row(const spmv_matrix *A, int64_t i) {
  for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
    if (number_at(A->values, A->flags, k) != 0)
      return false;
  return true;
}

/* An unknown that is in no equation would be a zero pivot. So the matrix that is factored has the
 * diagonal of the first other row there. This takes over the caller's reference. */
static spmv_matrix *with_empty_rows_filled(spmv_matrix *A) {
  int64_t empty = 0, count = 0;
  double complex filler = 0;
  for (int64_t i = 0; A && i < A->rows; i++) {
    empty += is_empty_row(A, i);
    for (int64_t k = row_begin(A, i); filler == 0 && k < row_begin(A, i + 1); k++)
      filler = column_of(A, k) == i ? number_at(A->values, A->flags, k) : 0;
  }
  if (!empty)
    return A;
  spmv_matrix *B = matrix_allocate(A->rows, A->cols, A->entries + empty, A->flags);
  for (int64_t i = 0; B && i <= A->rows; i++) {
    set_row_begin(B, i, count);
    for (int64_t k = row_begin(A, i), end = i < A->rows ? row_begin(A, i + 1) : k;
         k < end + (i < A->rows && k == end && is_empty_row(A, i)); k++) {
      ((int32_t *)B->columns)[count] = (int32_t)(k < end ? column_of(A, k) : i);
      set_number((void *)B->values, B->flags, count++,
                 k < end ? number_at(A->values, A->flags, k) : filler);
    }
  }
  spmv_matrix_free(A);
  return B;
}

/* An empty row, such as the padding of a reduced grid, gets 1. So does any zero, unless the caller
 * has asked for Jacobi's method. MINRES needs a definite one, so it gets the magnitudes, and for a
 * zero the largest of its row. */
static spmv_status refresh_jacobi(spmv_solver *solver) {
  const spmv_matrix *A = iterated_matrix(solver);
  void *diagonal = solver->preconditioner.inverse_diagonal =
      diagonal_of(A, usable_threads(solver->options.threads));
  if (!diagonal)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i < A->rows; i++) {
    double complex element = number_at(diagonal, A->flags, i);
    if (solver->method == &minres_method)
      element = element == 0 ? solver->weights->largest / weight_of(solver->weights, A->flags, i)
                             : magnitude_of(element);
    if (element == 0 && !is_empty_row(A, i) && named_inverse(&solver->options))
      return FAIL(SPMV_ERROR_MATRIX,
                  "Jacobi's preconditioner divides by the diagonal, which is zero in row %" PRId64
                  ", counting from 1; leave it out, or reorder the rows",
                  i + 1);
    set_number(diagonal, A->flags, i, element == 0 ? 1 : reciprocal(element));
  }
  return SPMV_OK;
}

static struct options own_options(const spmv_solver *solver) {
  struct options options = options_for_child(&solver->options_of_A);
  options.inverse = solver->inverse;
  options.degree = solver->options.degree;
  options.symmetry = solver->options.symmetry;
  options.reorder = REORDER_OFF;
  options.trusts_symmetry = solver->method->is_symmetric;
  if (solver->matrix->entries >= FEWEST_ROUNDED_ENTRIES && !options.reproducible)
    options.storage = STORAGE_FLOAT;
  return options;
}

/* Makes the inverse of the matrix with this ordering, or updates it if it already has that. */
static spmv_status invert_with_ordering(spmv_solver *solver, const int32_t *ordering,
                                        struct linop *shared) {
  struct preconditioner *M = &solver->preconditioner;
  const int64_t rows = solver->matrix->rows;
  const spmv_matrix *at_hand = ordering ? operator_numbering(solver->A).matrix : NULL;
  spmv_matrix *A = at_hand ? matrix_retain(at_hand)
                           : matrix_renumbered(solver->matrix, ordering, ordering,
                                               usable_threads(solver->options.threads));
  if (kind_of_inverse(solver->inverse, &solver->options) == &sequence_kind)
    A = with_empty_rows_filled(A);
  if (!A)
    return SPMV_ERROR_MEMORY;
  spmv_status status = SPMV_OK;
  const bool was_filled = M->is_filled, is_filled = A->entries > solver->matrix->entries;
  if (M->own && !was_filled && !is_filled && M->shared == shared &&
      M->excess < REBUILDING_ITERATIONS && same_ordering(M->ordering, ordering, rows)) {
    M->is_updated = true;
    status = operator_follow(&M->own, A, &M->options, backend_stopwatch);
  } else {
    preconditioner_free(M);
    M->options = own_options(solver);
    M->shared = shared;
    M->is_filled = is_filled;
    if ((ordering && !(M->ordering = allocate_copy(ordering, rows, sizeof *ordering))) ||
        !(M->own = operator_build(A, &M->options, shared, backend_stopwatch)))
      status = spmv_last_status();
  }
  spmv_matrix_free(A);
  return status;
}

/* If the product has reordered the matrix, that is the one to factor. Its sweeps are then as local
 * as its products, and an incomplete factor is usually better too. If a pivot fails there, the
 * caller's numbering is tried, so that any error names the caller's row. */
static spmv_status refresh(void *argument) {
  spmv_solver *solver = argument;
  const int64_t kind = solver->inverse;
  const bool scales_both_sides = is_uneven(solver->weights) && solver->method->is_symmetric;
  free(solver->preconditioner.inverse_diagonal);
  solver->preconditioner.inverse_diagonal = NULL;
  if (kind <= INVERSE_JACOBI)
    return kind || scales_both_sides ? refresh_jacobi(solver) : SPMV_OK;
  const struct numbering product = operator_numbering(solver->A);
  if (kind_of_inverse(kind, &solver->options)->multiplies && product.inner->kind == &product_kind)
    return invert_with_ordering(solver, NULL, product.inner);
  const int32_t *ordering =
      solver->options.reproducible && !product.matrix ? NULL : product.ordering;
  const spmv_status status = invert_with_ordering(solver, ordering, NULL);
  return status == SPMV_ERROR_MATRIX && ordering && !product.matrix
             ? invert_with_ordering(solver, NULL, NULL)
             : status;
}

spmv_status preconditioner_refresh(spmv_solver *solver) {
  return solver->workspace.place.backend->within(solver->workspace.place.device, refresh, solver);
}

void preconditioner_free(struct preconditioner *M) {
  free(M->inverse_diagonal);
  operator_free(M->own);
  free(M->ordering);
  *M = (struct preconditioner){M->callback, M->context, M->borrowed};
}

/* ---- Using it ---- */

const char *inverse_name(int64_t inverse) {
#define WORD_OF(ID, word, kind) #word,
  static const char *const names[] = {"none", FOR_EACH_PRECONDITIONER(WORD_OF)};
  return names[inverse];
}

const char *preconditioner_name(const spmv_solver *solver) {
  const struct preconditioner *M = &solver->preconditioner;
  return M->callback ? "callback" : M->borrowed ? "plan" : inverse_name(solver->inverse);
}

/* A callback needs the caller's numbering. Reordering is repeatable, so a multigrid cycle usually
 * has the solver's ordering. */
spmv_status choose_numbering(spmv_solver *solver, const int32_t **ordering) {
  const struct preconditioner *M = &solver->preconditioner;
  if (M->borrowed)
    TRY(plan_check_ready(M->borrowed));
  struct linop *inverse = M->borrowed ? M->borrowed->root : M->own;
  const struct numbering A = operator_numbering(solver->A),
                         of_M = inverse ? operator_numbering(inverse) : A;
  const int32_t *needed = inverse == M->own && M->ordering ? M->ordering : of_M.ordering;
  *ordering =
      !M->callback && same_ordering(A.ordering, needed, solver->A->rows) ? A.ordering : NULL;
  solver->iterated_A = *ordering ? A.inner : solver->A;
  solver->iterated_M = *ordering ? of_M.inner : inverse;
  return SPMV_OK;
}

spmv_status preconditioner_apply(spmv_solver *solver, const void *r, void *z) {
  const struct preconditioner *M = &solver->preconditioner;
  const struct request request = request_for(solver, r, z);
  if (!M->callback) /* The wrapper lets the solver's own prepare for a batch. */
    return operator_apply(request.vectors ? M->own : solver->iterated_M, &request);
  traps_restore(&solver->traps);
  const int code = M->callback(M->context, r, z);
  traps_mask(&solver->traps);
  return code ? FAIL(SPMV_ERROR_ARGUMENT, "the preconditioner failed, returning %d", code)
              : SPMV_OK;
}

/* Only multigrid keeps something of the old values through an update. A run may overshoot its goal
 * by an iteration, which is not counted. */
void preconditioner_note_run(spmv_solver *solver) {
  struct preconditioner *M = &solver->preconditioner;
  if (solver->inverse != INVERSE_AMG || has_callers_preconditioner(solver))
    return;
  const double iterations = (double)(spmv_solver_iterations(solver) - solver->iteration.began),
               digits = fmax(0, log10(solver->iteration.first / solver->iteration.estimate));
  if (M->is_updated && M->fresh_digits >= 1) {
    M->excess += fmax(0, iterations - 1 - digits * M->fresh_iterations / M->fresh_digits);
  } else if (isfinite(digits)) {
    M->fresh_iterations += iterations;
    M->fresh_digits += digits;
  }
}

/* ---- The caller's ---- */

static spmv_status set_callers(spmv_solver *solver, spmv_preconditioner *apply, void *context,
                               spmv_plan *plan) {
  if (!solver)
    return FAIL(SPMV_ERROR_ARGUMENT, "the solver is NULL");
  if (!is_krylov(solver) && !solver->chooser.attempts.count)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "%s does not iterate with the caller's matrix, so it cannot use the caller's "
                "preconditioner",
                solver->method->name);
  const bool had_one = has_callers_preconditioner(solver);
  solver->preconditioner.callback = apply;
  solver->preconditioner.context = context;
  solver->preconditioner.borrowed = plan;
  if (!solver->chooser.attempts.count || had_one == has_callers_preconditioner(solver))
    return SPMV_OK;
  traps_mask(&solver->traps);
  const spmv_status status = chooser_reconsider(solver);
  traps_restore(&solver->traps);
  return status;
}

spmv_status spmv_solver_set_preconditioner(spmv_solver *solver, spmv_preconditioner *apply,
                                           void *context) {
  return set_callers(solver, apply, context, NULL);
}

static spmv_status check_plan(const spmv_solver *solver, const spmv_plan *plan) {
  const spmv_matrix *A = solver->matrix;
  const struct linop *M = plan->root;
  if (M->rows != A->rows || M->cols != A->rows)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the preconditioner is %" PRId64 " x %" PRId64 ", and the matrix has %" PRId64
                " rows",
                M->rows, M->cols, A->rows);
  if (M->type != (A->flags & TYPE_FLAGS))
    return FAIL(SPMV_ERROR_ARGUMENT, "the preconditioner is for %s values, and the matrix has %s",
                type_name(M->type), type_name(A->flags));
  return M->place.backend == backend_of(&solver->options)
             ? SPMV_OK
             : FAIL(SPMV_ERROR_UNSUPPORTED, "the preconditioner is not on the solver's device");
}

spmv_status spmv_solver_set_preconditioner_plan(spmv_solver *solver, spmv_plan *plan) {
  if (solver && plan)
    TRY(check_plan(solver, plan));
  return set_callers(solver, NULL, NULL, plan);
}
