#include "solvers/krylov/krylov.h"

#include "base/memory.h"
#include "base/threads/threads.h"
#include "matrix/number.h"
#include "runtime/backends/copying.h"
#include "solvers/krylov/preconditioner.h"
#include "solvers/krylov/watchdog.h"

/* Planning a smaller matrix takes about as long as one solve, so that waits until it would pay. */
enum { FEWEST_PACKED_ENTRIES = 3000 };

/* to = diagonal from, for the diagonal in that place. */
static spmv_status scale_by(spmv_solver *solver, int diagonal, const void *from, void *to) {
  return RUN(scaling, NULL, {1}, to, from, solver->vectors[diagonal]);
}

spmv_status multiply(spmv_solver *solver, const void *x, void *y, const struct pass *epilogue) {
  const struct pass *weighing = WHOLE(scaling, NULL, {1}, y, y, solver->vectors[WEIGHTS]);
  const struct pass *first = scales_rows(solver) ? weighing : epilogue;
  struct request request = request_for(solver, x, y);
  request.epilogue = request.vectors ? NULL : first;
  request.workspace = &solver->workspace;
  TRY(operator_apply(solver->iterated_A, &request));
  if (request.vectors)
    TRY(workspace_run(&solver->workspace, first));
  return scales_rows(solver) ? workspace_run(&solver->workspace, epilogue) : SPMV_OK;
}

const void *fused_diagonal(const spmv_solver *solver) {
  if (applies_preconditioner(solver) || !solver->preconditioner.inverse_diagonal)
    return NULL;
  return solver->vectors[scales_rows(solver) ? SCALED_JACOBI : JACOBI];
}

/* The preconditioner of W A is W M. */
spmv_status precondition(spmv_solver *solver, const void *r, void *z) {
  if (!applies_preconditioner(solver))
    return SPMV_OK;
  if (!scales_rows(solver))
    return preconditioner_apply(solver, r, z);
  TRY(scale_by(solver, INVERSE_WEIGHTS, r, solver->vectors[UNSCALED]));
  return preconditioner_apply(solver, solver->vectors[UNSCALED], z);
}

/* ---- Measuring the residual ---- */

/* A batch leaves the small difference between the norms of even rows to the test of each vector. */
static bool has_two_norms(const spmv_solver *solver) {
  return solver->width > 1 ? is_uneven(solver->weights) : solver->weights->spread != 1;
}

/* The norm of R that the method does not find by itself, relative to b's. */
static spmv_status find_other_norm(spmv_solver *solver, double own, double *other) {
  void *const *v = solver->vectors;
  const bool scaled = scales_rows(solver);
  struct sums sums;
  *other = own;
  if (!has_two_norms(solver))
    return SPMV_OK;
  TRY(RUN(weighing, &sums, {0}, v[R], v[scaled ? INVERSE_WEIGHTS : WEIGHTS]));
  *other = sqrt(sums.size) / (scaled ? solver->size_of_b.plain : solver->size_of_b.scaled);
  return SPMV_OK;
}

/* Heavy rows may keep the plain residual out of reach. It is pursued until the scaled one has sunk
 * into the rounding of x, since no further step can then improve x. */
static spmv_status find_shortfall(spmv_solver *solver) {
  const struct norms residual = solver->residual;
  double plain = residual.plain / solver->goal.plain;
  const double scaled = residual.scaled / solver->goal.scaled;
  if (is_uneven(solver->weights) && plain > 1 && scaled <= 1) {
    void *x = solver->vectors[X];
    struct sums sums;
    TRY(RUN(dot, &sums, x, x));
    const double rounding = epsilon_of(solver) * solver->weights->largest * sqrt(sums.re);
    plain = fmin(plain, residual.scaled * solver->size_of_b.scaled / rounding);
  }
  solver->iteration.shortfall = plain > scaled ? plain : scaled;
  return SPMV_OK;
}

/* The other norm costs a pass. So unless it is wanted `in_full`, or is the one that the history
 * shows, it is found only once the method's own has met its goal. */
static spmv_status measure(spmv_solver *solver, double square, const double *weighed,
                           bool in_full) {
  const bool scaled = scales_rows(solver), uneven = is_uneven(solver->weights);
  const double own = sqrt(square) / unit_of(solver);
  double other = 0;
  if (weighed)
    other = sqrt(*weighed) / solver->size_of_b.scaled;
  else if (in_full || needs_weighing(solver) ||
           own <= (scaled ? solver->goal.scaled : solver->goal.plain))
    TRY(find_other_norm(solver, own, &other));
  solver->residual = scaled ? (struct norms){other, own} : (struct norms){own, other};
  solver->iteration.estimate = uneven ? solver->residual.scaled : solver->residual.plain;
  return find_shortfall(solver);
}

spmv_status end_weighed_iteration(spmv_solver *solver, double square, const double *weighed) {
  TRY(measure(solver, square, weighed, false));
  return watchdog_note(solver);
}

static spmv_status find_residual(spmv_solver *solver) {
  void *const *v = solver->vectors;
  struct sums sums = {0};
  TRY(multiply(solver, v[X], v[R], WHOLE(subtraction, &sums, v[R], v[B])));
  return measure(solver, sums.size, NULL, true);
}

/* ---- Iterating ---- */

static spmv_status set_to_zero(spmv_solver *solver, int vector) {
  return RUN(zeroing, NULL, solver->vectors[vector]);
}

/* Starts from the guess. If the guess's residual is so large that b is below its rounding error,
 * this starts from zero instead. */
static spmv_status start_iterating(spmv_solver *solver) {
  TRY(find_residual(solver));
  if (solver->history.size) /* this is a correction, which continues the history */
    return SPMV_OK;
  if (!(solver->iteration.estimate < 1 / epsilon_of(solver))) {
    TRY(set_to_zero(solver, X));
    TRY(find_residual(solver));
  }
  return note_residual(solver, solver->iteration.estimate, has_arrived(solver));
}

/* Restarts the method each time that it returns without having reached the goal. */
static spmv_status iterate_to_goal(spmv_solver *solver, krylov_iteration *iterate) {
  TRY(start_iterating(solver));
  watchdog_start(solver);
  for (bool arrived = has_arrived(solver); !arrived;) {
    TRY(check_iteration_limit(solver));
    TRY(set_to_zero(solver, P));
    TRY(set_to_zero(solver, Q));
    TRY(iterate(solver));
    arrived = has_arrived(solver);
    TRY(find_residual(solver));
    arrived |= has_arrived(solver);
  }
  return SPMV_OK;
}

/* ---- Putting the vectors where the method works ---- */

spmv_status need_vector(spmv_solver *solver, int place) {
  const int64_t bytes = length_of(solver) * (int64_t)value_size(solver->workspace.type);
  void **own = &solver->own_vectors[place];
  if (*own && solver->own_widths[place] < solver->width)
    vector_free(&solver->workspace, own);
  if (!*own) {
    TRY(vector_allocate(&solver->workspace, bytes, own));
    solver->own_widths[place] = solver->width;
  }
  solver->vectors[place] = *own;
  return SPMV_OK;
}

/* Sets row i of `to` from row index[i], or from row i if that is NULL. */
static void rearrange(const spmv_solver *solver, struct strided to, struct strided from,
                      const int32_t *index) {
  copy_block(&(struct block_copy){to, from, index, solver->A->rows, solver->width},
             solver->workspace.type,
             threads_for_pass(solver->workspace.threads, length_of(solver)));
}

static struct strided as_iterated(const spmv_solver *solver, int place) {
  return (struct strided){solver->vectors[place], solver->width, 1};
}

/* Puts b, x or a diagonal from the host in this place: on the device, and with the ordering given.
 * It is borrowed if it needs no change. */
static spmv_status bring(spmv_solver *solver, int place, void *vector, const int32_t *ordering) {
  const bool is_as_given = !ordering && solver->width == 1;
  solver->vectors[place] = vector;
  if (is_as_given && solver->workspace.place.backend->shares_memory)
    return SPMV_OK;
  TRY(need_vector(solver, place));
  if (is_as_given)
    return vector_copy(&solver->workspace, solver->vectors[place], vector, solver->A->rows,
                       TO_DEVICE);
  rearrange(solver, as_iterated(solver, place),
            (struct strided){vector, 1, place <= X ? solver->A->rows : 0}, ordering);
  return SPMV_OK;
}

static spmv_status invert_weights(spmv_solver *solver, const int32_t *ordering) {
  const unsigned type = solver->workspace.type;
  const int64_t length = length_of(solver);
  TRY(need_vector(solver, INVERSE_WEIGHTS));
  void *inverses = allocate(length, value_size(type));
  if (!inverses)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0, k = 0; k < length; i++) {
    const double inverse = 1 / weight_of(solver->weights, type, ordering ? ordering[i] : i);
    for (int64_t v = 0; v < solver->width; v++)
      set_number(inverses, type, k++, inverse);
  }
  const spmv_status status = vector_copy(&solver->workspace, solver->vectors[INVERSE_WEIGHTS],
                                         inverses, length, TO_DEVICE);
  free(inverses);
  return status;
}

/* Turns the system and its preconditioner into those for W A. */
static spmv_status scale_system(spmv_solver *solver, const int32_t *ordering) {
  void *const *v = solver->vectors;
  const void *b = v[B];
  TRY(invert_weights(solver, ordering));
  TRY(need_vector(solver, B));
  TRY(scale_by(solver, WEIGHTS, b, v[B]));
  if (applies_preconditioner(solver))
    return need_vector(solver, UNSCALED);
  if (!solver->preconditioner.inverse_diagonal)
    return SPMV_OK;
  TRY(need_vector(solver, SCALED_JACOBI));
  return scale_by(solver, INVERSE_WEIGHTS, v[JACOBI], v[SCALED_JACOBI]);
}

static spmv_status bring_system(spmv_solver *solver, void *b, void *x, const int32_t *ordering) {
  for (int place = R; place <= Q; place++)
    TRY(need_vector(solver, place));
  TRY(bring(solver, B, b, ordering));
  TRY(bring(solver, X, x, ordering));
  if (has_two_norms(solver))
    TRY(bring(solver, WEIGHTS, solver->weights->of_row, ordering));
  if (solver->preconditioner.inverse_diagonal)
    TRY(bring(solver, JACOBI, solver->preconditioner.inverse_diagonal, ordering));
  return scales_rows(solver) ? scale_system(solver, ordering) : SPMV_OK;
}

/* Where it can, the method iterates in the product's own numbering, so that no vector need be
 * permuted on the way. */
spmv_status krylov_solve(spmv_solver *solver, krylov_iteration *iterate, void *b, void *x) {
  const int64_t rows = solver->A->rows;
  const int32_t *ordering = NULL;
  TRY(choose_numbering(solver, &ordering));
  TRY(bring_system(solver, b, x, ordering));
  const spmv_status status = iterate_to_goal(solver, iterate);
  preconditioner_note_run(solver);
  if (ordering || solver->width > 1)
    rearrange(solver, (struct strided){x, 1, rows}, as_iterated(solver, X),
              ordering ? ordering + rows : NULL);
  else if (solver->vectors[X] != x && (!status || status == SPMV_ERROR_NO_CONVERGENCE))
    TRY(vector_copy(&solver->workspace, x, solver->vectors[X], rows, TO_HOST));
  return status;
}

/* GMRES spends its time on the vectors, and so gains nothing. A cycle has lanes only for real
 * vectors. */
bool krylov_takes_batches(const spmv_solver *solver) {
  return is_krylov(solver) && solver->method != &gmres_method &&
         solver->workspace.place.backend->shares_memory &&
         solver->options.memory != MEMORY_IN_PLACE && !has_callers_preconditioner(solver) &&
         !(solver->inverse == INVERSE_AMG && solver->workspace.type & SPMV_COMPLEX) &&
         (solver->inverse <= INVERSE_JACOBI ||
          kind_of_inverse(solver->inverse, &solver->options)->arrange);
}

spmv_status krylov_plan(spmv_solver *solver, const spmv_matrix *A,
                        const struct row_weights *weights, const struct options *options) {
  struct options own = *options;
  own.renumbers_once = true;
  own.degree = 0;
  own.localises |= solver->inverse == INVERSE_AMG;
  /* A polynomial shares the product, which must then stay as it is. */
  const bool waits = A->entries < FEWEST_PACKED_ENTRIES && backend_of(options)->has_built_in &&
                     !own.reproducible && solver->inverse != INVERSE_CHEBYSHEV;
  if ((own.localises || waits) && !own.calls)
    own.calls = CALLS_ADAPTIVE;
  solver->weights = weights;
  return solver_build(solver, A, &own);
}

spmv_status krylov_set_up(spmv_solver *solver, const spmv_matrix *A,
                          const struct row_weights *weights, const struct options *options) {
  TRY(krylov_plan(solver, A, weights, options));
  return preconditioner_refresh(solver);
}

spmv_status krylov_set_up_whole(spmv_solver *solver) {
  return krylov_set_up(solver, solver->matrix, &solver->rows.weights, &solver->options);
}

spmv_status krylov_update(spmv_solver *solver) {
  TRY(operator_follow(&solver->A, solver->matrix, &solver->options_of_A, backend_stopwatch));
  return preconditioner_refresh(solver);
}
