/* CG and BiCGSTAB. Each runs until its own estimate of the residual meets the goal, and solve.c
 * then checks the answer. */
#include "base/memory.h"
#include "base/threads.h"
#include "runtime/backends/copying.h"
#include "solvers/solver.h"

#include <complex.h>
#include <inttypes.h>

enum { B, X, R, P, Q, Z, SHADOW, T, Y }; /* Z is M^-1 R, and Y is M^-1 P */

#define PARTS(number) {creal(number), cimag(number)}

static double complex dot_in(struct sums sums) { return sums.re + sums.im * I; }
static double relative(const spmv_solver *solver, struct sums sums) {
  return sqrt(sums.size) / solver->size_of_b;
}
static const void *jacobi(const spmv_solver *solver) {
  if (solver->precondition)
    return NULL;
  return solver->renumbered ? solver->renumbered_diagonal : solver->inverse_diagonal;
}

static spmv_status run_op(spmv_solver *solver, struct vector_op op, struct sums *sums) {
  op.length = solver->plan->matrix->rows;
  return vector_ops_run(&solver->ops, op, sums);
}

/* y = A x. If `dot` is given, it receives x . y, which the CPU takes in the same pass. */
static spmv_status multiply(spmv_solver *solver, const void *x, void *y, struct sums *dot) {
  struct vector_ops *ops = &solver->ops;
  const bool on_host = ops->backend->on_host;
  double fused[2] = {0};
  /* Products and vector operations run forward and backward in turn, so that each starts on the
   * data that the one before left in the cache. */
  atomic_store(&solver->plan->decision.products[0]->backward, ops->backward ^= true);
  TRY(plan_apply(solver->plan, &(struct request){ops->type,
                                                 {1},
                                                 .x = x,
                                                 .y = y,
                                                 .dot = dot && on_host ? fused : NULL,
                                                 .on_device = !on_host,
                                                 .renumbered = solver->renumbered}));
  if (dot && !on_host)
    return run_op(solver, (struct vector_op){VECTOR_DOT, .p = (void *)x, .q = y}, dot);
  if (dot)
    *dot = (struct sums){fused[0], fused[1], 0};
  return SPMV_OK;
}

static spmv_status precondition(spmv_solver *solver, const void *r, void *z) {
  if (!solver->precondition)
    return SPMV_OK;
  traps_restore(&solver->traps);
  const int code = solver->precondition(solver->precondition_context, r, z);
  traps_mask(&solver->traps);
  return code ? FAIL(SPMV_ERROR_ARGUMENT, "the preconditioner failed, returning %d", code)
              : SPMV_OK;
}

/* Whether the last estimate of the residual meets the goal. */
static bool has_arrived(const spmv_solver *solver) { return solver->residual <= solver->goal; }

/* Sets r -= alpha q, and gives r . M^-1 r and |r|^2. */
static spmv_status descend(spmv_solver *solver, double complex alpha, struct sums *sums) {
  void *const *v = solver->vectors;
  TRY(run_op(solver,
             (struct vector_op){VECTOR_DESCEND, .alpha = PARTS(alpha), .r = v[R], .q = v[Q],
                                .d = jacobi(solver)},
             sums));
  TRY(precondition(solver, v[R], v[Z]));
  return solver->precondition
             ? run_op(solver, (struct vector_op){VECTOR_DOT, .p = v[R], .q = v[Z]}, sums)
             : SPMV_OK;
}

/* p = M^-1 r + beta p;  q = A p;  alpha = rho / p . q;  x += alpha p;  r -= alpha q. The update of
 * x is put off until p is next updated, so that one loop over p does both. */
static spmv_status iterate_cg(spmv_solver *solver) {
  void *const *v = solver->vectors;
  struct sums sums, curvature;
  double alpha = 0, beta = 0, first_curvature = 0;
  spmv_status ending = SPMV_OK;
  TRY(descend(solver, 0, &sums));
  for (bool last = false;;) {
    TRY(run_op(solver,
               (struct vector_op){VECTOR_CONJUGATE,
                                  .alpha = {alpha},
                                  {beta},
                                  v[X],
                                  v[solver->precondition ? Z : R],
                                  v[P],
                                  .d = jacobi(solver)},
               NULL));
    if (last)
      return ending;
    TRY(multiply(solver, v[P], v[Q], &curvature));
    const double rho = sums.re;
    if (first_curvature == 0)
      first_curvature = curvature.re;
    if (curvature.re == 0 || curvature.re / first_curvature < 0 || rho == 0)
      return give_up_with(solver, SPMV_BREAKDOWN,
                          "the matrix looks singular, or it or the preconditioner is not definite; "
                          "if the system has a solution, try %smethod=bicgstab",
                          dashes(solver));
    alpha = rho / curvature.re;
    TRY(descend(solver, alpha, &sums));
    beta = sums.re / rho;
    solver->residual = relative(solver, sums);
    ending = note_residual(solver, solver->residual);
    last = ending || has_arrived(solver);
  }
}

/* The shadow residual starts as r, and the first step divides by shadow . A r. If that is zero,
 * some of A r is added to the shadow. This leaves rho = shadow . r as it was. */
static spmv_status tilt_shadow(spmv_solver *solver, double size, struct sums *across) {
  void *const *v = solver->vectors;
  TRY(run_op(solver, (struct vector_op){VECTOR_DOT, .p = v[Q], .q = v[Q]}, across));
  if (across->size == 0)
    return give_up_with(solver, SPMV_BREAKDOWN,
                        "the matrix looks singular: it maps the residual to zero. Check that the "
                        "system has a solution");
  const double share = size / sqrt(across->size);
  TRY(run_op(solver,
             (struct vector_op){VECTOR_DESCEND, .alpha = {-share}, .r = v[SHADOW], .q = v[Q]},
             NULL));
  return run_op(solver, (struct vector_op){VECTOR_DOT, .p = v[SHADOW], .q = v[Q]}, across);
}

/* BiCGSTAB (van der Vorst, 1992), preconditioned on the right. It returns before reaching the goal
 * if its next step would divide by zero, or by nearly zero. Called again, it takes the residual as
 * a new shadow. */
static spmv_status iterate_bicgstab(spmv_solver *solver) {
  void *const *v = solver->vectors;
  const bool plain = !solver->precondition && !jacobi(solver);
  void *y = v[plain ? P : Y], *z = v[plain ? R : Z];
  struct sums sums, across;
  double complex rho = 0, beta = 0, omega = 0;
  TRY(vector_copy(&solver->ops, v[SHADOW], v[R], solver->plan->matrix->rows, WITHIN_DEVICE));
  TRY(run_op(solver, (struct vector_op){VECTOR_DOT, .p = v[R], .q = v[R]}, &sums));
  const double shadow_size = sqrt(sums.size);
  for (bool first = true;; first = false) {
    rho = dot_in(sums);
    TRY(run_op(solver,
               (struct vector_op){VECTOR_DIRECTION, .alpha = PARTS(omega), PARTS(beta), .r = v[R],
                                  v[P], jacobi(solver) ? y : NULL, v[Q], jacobi(solver)},
               NULL));
    TRY(precondition(solver, v[P], y));
    TRY(multiply(solver, y, v[Q], NULL));
    TRY(run_op(solver, (struct vector_op){VECTOR_DOT, .p = v[SHADOW], .q = v[Q]}, &across));
    const bool tilted = first && dot_in(across) == 0;
    if (tilted)
      TRY(tilt_shadow(solver, shadow_size, &across));
    if (dot_in(across) == 0)
      return first
                 ? give_up_with(solver, SPMV_BREAKDOWN, "its products underflow; scale the matrix")
                 : SPMV_OK;
    const double complex alpha = rho / dot_in(across);
    TRY(run_op(solver,
               (struct vector_op){VECTOR_DESCEND, .alpha = PARTS(alpha), .r = v[R],
                                  .z = jacobi(solver) ? z : NULL, v[Q], jacobi(solver)},
               NULL));
    TRY(precondition(solver, v[R], z));
    TRY(multiply(solver, z, v[T], NULL));
    TRY(run_op(solver, (struct vector_op){VECTOR_DOT, .p = v[T], .q = v[R]}, &across));
    omega = across.size == 0 ? 0 : dot_in(across) / across.size;
    if (tilted && omega == 0 && across.size != 0)
      return give_up_with(solver, SPMV_BREAKDOWN,
                          "A r is orthogonal to each r, so the matrix looks singular or skew. A "
                          "skew matrix needs a preconditioner, or a method such as GMRES");
    TRY(run_op(solver,
               (struct vector_op){VECTOR_STABILISE, .alpha = PARTS(alpha), PARTS(omega), v[X], v[R],
                                  y, z, v[T], v[SHADOW]},
               &sums));
    solver->residual = relative(solver, sums);
    TRY(note_residual(solver, solver->residual));
    if (has_arrived(solver) || omega == 0 ||
        cabs(dot_in(sums)) <= DBL_EPSILON * DBL_EPSILON * shadow_size * sqrt(sums.size))
      return SPMV_OK;
    beta = dot_in(sums) / rho * alpha / omega;
  }
}

static spmv_status find_residual(spmv_solver *solver) {
  void *const *v = solver->vectors;
  struct sums sums;
  TRY(multiply(solver, v[X], v[R], NULL));
  TRY(run_op(solver, (struct vector_op){VECTOR_RESIDUAL, .r = v[R], .q = v[B]}, &sums));
  solver->residual = relative(solver, sums);
  return SPMV_OK;
}

static spmv_status set_to_zero(spmv_solver *solver, int vector) {
  return run_op(solver, (struct vector_op){VECTOR_ZERO, .x = solver->vectors[vector]}, NULL);
}

/* Starts from the guess. If the guess's residual is so large that b is below its rounding error,
 * this starts from zero instead. */
static spmv_status start_iterating(spmv_solver *solver) {
  TRY(find_residual(solver));
  if (solver->history.size) /* this is a correction, which continues the history */
    return SPMV_OK;
  if (!(solver->residual < 1 / epsilon_of(solver))) {
    TRY(set_to_zero(solver, X));
    TRY(find_residual(solver));
  }
  return note_residual(solver, solver->residual);
}

/* Restarts the method each time that it returns without having reached the goal. */
static spmv_status iterate_to_goal(spmv_solver *solver, spmv_status (*iterate)(spmv_solver *)) {
  TRY(start_iterating(solver));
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

/* Sets to[i] = from[index[i]], and first makes `*to` if it is NULL. */
static spmv_status renumber(spmv_solver *solver, void **to, void *from, const int32_t *index) {
  struct vector_ops *ops = &solver->ops;
  const int64_t rows = solver->plan->matrix->rows;
  if (!*to)
    TRY(vector_allocate(ops, rows * (int64_t)value_size(ops->type), to));
  copy_block(&(struct block_copy){{*to, 1}, {from, 1}, index, rows, 1}, ops->type,
             threads_for_pass(ops->threads, rows), NULL);
  return SPMV_OK;
}

/* Iterates in the numbering of the plan's layout, so that no product need renumber its vectors. */
static spmv_status iterate_renumbered(spmv_solver *solver, spmv_status (*iterate)(spmv_solver *),
                                      const int32_t *order, void *b, void *x) {
  TRY(renumber(solver, &solver->renumbered_b, b, order));
  TRY(renumber(solver, &solver->renumbered_x, x, order));
  if (solver->inverse_diagonal)
    TRY(renumber(solver, &solver->renumbered_diagonal, solver->inverse_diagonal, order));
  solver->vectors[B] = solver->renumbered_b;
  solver->vectors[X] = solver->renumbered_x;
  solver->renumbered = true;
  const spmv_status status = iterate_to_goal(solver, iterate);
  solver->renumbered = false;
  TRY(renumber(solver, &x, solver->renumbered_x, order + solver->plan->matrix->rows));
  return status;
}

static spmv_status solve_with(spmv_solver *solver, spmv_status (*iterate)(spmv_solver *), void *b,
                              void *x) {
  struct vector_ops *ops = &solver->ops;
  void **v = solver->vectors;
  const int64_t length = solver->plan->matrix->rows;
  const bool preconditioned =
      solver->precondition || (solver->inverse_diagonal && iterate != iterate_cg);
  for (int i = ops->device ? B : R; i < KRYLOV_VECTORS; i++)
    if (!v[i] && (i <= Z || iterate != iterate_cg) && (preconditioned || (i != Z && i != Y)))
      TRY(vector_allocate(ops, length * (int64_t)value_size(ops->type), &v[i]));
  /* A caller's preconditioner needs the caller's numbering, and a tuner may change the layout. */
  const int32_t *order = solver->plan->decision.products[0]->layout.order;
  if (order && !solver->precondition && !plan_is_timed_live(solver->plan))
    return iterate_renumbered(solver, iterate, order, b, x);
  if (!ops->device) {
    v[B] = b;
    v[X] = x;
    return iterate_to_goal(solver, iterate);
  }
  TRY(vector_copy(ops, v[B], b, length, TO_DEVICE));
  TRY(vector_copy(ops, v[X], x, length, TO_DEVICE));
  spmv_status status = iterate_to_goal(solver, iterate);
  if (!status || status == SPMV_ERROR_NO_CONVERGENCE)
    TRY(vector_copy(ops, x, v[X], length, TO_HOST));
  return status;
}

static spmv_status cg_solve(spmv_solver *solver, void *b, void *x) {
  return solve_with(solver, iterate_cg, b, x);
}
spmv_status bicgstab_solve(spmv_solver *solver, void *b, void *x) {
  return solve_with(solver, iterate_bicgstab, b, x);
}

/* An empty row, such as the padding of a reduced grid, gets 1. */
static spmv_status invert_diagonal(const spmv_matrix *A, void *inverse) {
  const int parts = components(A->flags);
  for (int64_t i = 0; i < A->rows; i++) {
    double complex diagonal = row_length(A, i) ? 0 : 1;
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      if (column_of(A, k) == i)
        diagonal += real_at(A->values, A->flags, k * parts) +
                    (parts == 2 ? real_at(A->values, A->flags, 2 * k + 1) * I : 0);
    if (diagonal == 0)
      return FAIL(SPMV_ERROR_MATRIX,
                  "Jacobi's preconditioner divides by the diagonal, which is zero in row %" PRId64
                  ", counting from 1; leave it out, or reorder the rows",
                  i + 1);
    set_real(inverse, A->flags, i * parts, creal(1 / diagonal));
    if (parts == 2)
      set_real(inverse, A->flags, 2 * i + 1, cimag(1 / diagonal));
  }
  return SPMV_OK;
}

spmv_status krylov_set_up(spmv_solver *solver, const spmv_matrix *A,
                          const struct options *options) {
  if (!(solver->plan = plan_create(A, options)))
    return spmv_last_status();
  if (!solver->settings.jacobi)
    return SPMV_OK;
  void *inverse = allocate(A->rows, value_size(A->flags));
  spmv_status status = inverse ? invert_diagonal(A, inverse) : SPMV_ERROR_MEMORY;
  if (!status)
    status = vector_allocate(&solver->ops, A->rows * (int64_t)value_size(A->flags),
                             &solver->inverse_diagonal);
  if (!status)
    status = vector_copy(&solver->ops, solver->inverse_diagonal, inverse, A->rows, TO_DEVICE);
  free(inverse);
  return status;
}

static spmv_status set_up(spmv_solver *solver) {
  return krylov_set_up(solver, solver->matrix, &solver->settings.plan);
}

const struct solver_method cg_method = {"cg", set_up, cg_solve, NULL},
                           bicgstab_method = {"bicgstab", set_up, bicgstab_solve, NULL};
