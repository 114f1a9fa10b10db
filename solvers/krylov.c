#include "solvers/krylov.h"

#include "base/threads.h"
#include "runtime/backends/copying.h"
#include "solvers/preconditioner.h"

spmv_status run_op(spmv_solver *solver, struct vector_op op, struct sums *sums) {
  op.length = solver->plan->matrix->rows;
  return vector_ops_run(&solver->ops, op, sums);
}

spmv_status multiply(spmv_solver *solver, const void *x, void *y, struct sums *dot) {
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
                                                 .epilogue.dot = dot && on_host ? fused : NULL,
                                                 .on_device = !on_host,
                                                 .renumbered = solver->renumbered}));
  if (dot && !on_host)
    return run_op(solver, (struct vector_op){VECTOR_DOT, .p = (void *)x, .q = y}, dot);
  if (dot)
    *dot = (struct sums){fused[0], fused[1], 0};
  return SPMV_OK;
}

spmv_status need_vector(spmv_solver *solver, int place) {
  const int64_t bytes = solver->plan->matrix->rows * (int64_t)value_size(solver->ops.type);
  return solver->vectors[place] ? SPMV_OK
                                : vector_allocate(&solver->ops, bytes, &solver->vectors[place]);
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
static spmv_status iterate_to_goal(spmv_solver *solver, krylov_iteration *iterate) {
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
static spmv_status iterate_renumbered(spmv_solver *solver, krylov_iteration *iterate,
                                      const int32_t *order, void *b, void *x) {
  TRY(renumber(solver, &solver->renumbered_b, b, order));
  TRY(renumber(solver, &solver->renumbered_x, x, order));
  struct preconditioner *M = &solver->preconditioner;
  if (M->inverse_diagonal)
    TRY(renumber(solver, &M->renumbered_diagonal, M->inverse_diagonal, order));
  solver->vectors[B] = solver->renumbered_b;
  solver->vectors[X] = solver->renumbered_x;
  solver->renumbered = true;
  const spmv_status status = iterate_to_goal(solver, iterate);
  solver->renumbered = false;
  TRY(renumber(solver, &x, solver->renumbered_x, order + solver->plan->matrix->rows));
  return status;
}

spmv_status krylov_solve(spmv_solver *solver, krylov_iteration *iterate, void *b, void *x) {
  struct vector_ops *ops = &solver->ops;
  void **v = solver->vectors;
  const int64_t length = solver->plan->matrix->rows;
  for (int place = ops->device ? B : R; place <= Q; place++)
    TRY(need_vector(solver, place));
  const int32_t *order = iteration_order(solver);
  if (order)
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

spmv_status krylov_set_up(spmv_solver *solver, const spmv_matrix *A,
                          const struct options *options) {
  struct options own = *options;
  own.renumbers_once = true;
  own.degree = 0;
  return (solver->plan = plan_create(A, &own)) ? preconditioner_refresh(solver)
                                               : spmv_last_status();
}

spmv_status krylov_set_up_whole(spmv_solver *solver) {
  return krylov_set_up(solver, solver->matrix, &solver->settings.plan);
}

spmv_status krylov_update(spmv_solver *solver) {
  TRY(plan_update(solver->plan, solver->matrix->values, true));
  return preconditioner_refresh(solver);
}
