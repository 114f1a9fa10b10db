/* What the Krylov methods share. Each runs until its own estimate of the residual meets the goal,
 * and refinement.c then checks the answer.
 *
 * If the rows are uneven, BiCGSTAB and GMRES solve W A x = W b, for the weights W of rows.h. CG
 * needs a symmetric matrix, so it is preconditioned by the diagonal instead, which scales both
 * sides alike. */
#ifndef SPMV_SOLVERS_KRYLOV_KRYLOV_H
#define SPMV_SOLVERS_KRYLOV_KRYLOV_H

#include "solvers/krylov/krylov_passes.h"
#include "solvers/krylov/steered_passes.h"
#include "solvers/solver.h"

#include <complex.h>

/* The places in solver->vectors. Z is M^-1 R, and Y is M^-1 P. The others after those are diagonal
 * matrices, but for UNSCALED, which holds what a preconditioner is given, and SCALARS, which is for
 * stint.h. */
enum {
  B,
  X,
  R,
  P,
  Q,
  Z,
  SHADOW,
  T,
  Y,
  WEIGHTS,
  INVERSE_WEIGHTS,
  JACOBI,
  SCALED_JACOBI,
  UNSCALED,
  SCALARS
};

static inline double complex dot_in(struct sums sums) { return sums.re + sums.im * I; }

/* Whether the method's matrix is W A. */
static inline bool scales_rows(const spmv_solver *solver) {
  return is_uneven(solver->weights) && !solver->method->is_symmetric;
}

/* Whether the history shows a norm that the method does not find by itself. */
static inline bool needs_weighing(const spmv_solver *solver) {
  return is_uneven(solver->weights) && !scales_rows(solver);
}

/* The norm of the method's own right-hand side. */
static inline double unit_of(const spmv_solver *solver) {
  return scales_rows(solver) ? solver->size_of_b.scaled : solver->size_of_b.plain;
}

static inline bool has_arrived(const spmv_solver *solver) {
  return solver->iteration.shortfall <= 1;
}

/* Ends an iteration that has left its residual in R, with this squared norm. `weighed` points to
 * that of W R if that is known. R and X are read only if it is needed and NULL, or if the estimate
 * meets its goal. */
spmv_status end_weighed_iteration(spmv_solver *solver, double square, const double *weighed);

static inline spmv_status end_iteration(spmv_solver *solver, double square) {
  return end_weighed_iteration(solver, square, NULL);
}

/* A batch is stored by rows, and its diagonal matrices have each element once for each vector. */
static inline int64_t length_of(const spmv_solver *solver) {
  return solver->A->rows * solver->width;
}

/* A pass over the whole length of the vectors. The arguments after `sums` are its operands. */
#define WHOLE(name, sums, ...) PASS(name, length_of(solver), sums, __VA_ARGS__)
#define RUN(name, sums, ...) workspace_run(&solver->workspace, WHOLE(name, sums, __VA_ARGS__))

/* y = A x, for the method's matrix, and then an epilogue. */
spmv_status multiply(spmv_solver *solver, const void *x, void *y, const struct pass *epilogue);

/* The diagonal of M^-1 if the passes are to apply that, or else NULL. */
const void *fused_diagonal(const spmv_solver *solver);

/* z = M^-1 r for the method's matrix, if applies_preconditioner holds. Otherwise it does nothing.
 */
spmv_status precondition(spmv_solver *solver, const void *r, void *z);

/* Makes the solver's vector in this place, unless it has been made. */
spmv_status need_vector(spmv_solver *solver, int place);

/* A method starts from X and its residual R, with P and Q zero. If it returns before it has reached
 * the goal, it is called again with the true residual. */
typedef spmv_status krylov_iteration(spmv_solver *solver);
spmv_status krylov_solve(spmv_solver *solver, krylov_iteration *iterate, void *b, void *x);

/* The functions of a solver_method for the caller's own matrix. */
spmv_status krylov_set_up_whole(spmv_solver *solver);
spmv_status krylov_update(spmv_solver *solver);

#endif
