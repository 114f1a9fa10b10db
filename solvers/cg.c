/* The conjugate gradient method (CG), for a Hermitian definite matrix. */
#include "solvers/krylov.h"
#include "solvers/preconditioner.h"

/* Sets r -= alpha q, and gives r . M^-1 r and |r|^2. */
static spmv_status descend(spmv_solver *solver, double complex alpha, struct sums *sums) {
  void *const *v = solver->vectors;
  TRY(run_op(solver,
             (struct vector_op){VECTOR_DESCEND, .alpha = PARTS(alpha), .r = v[R], .q = v[Q],
                                .d = fused_diagonal(solver)},
             sums));
  TRY(precondition(solver, v[R], v[Z]));
  return applies_preconditioner(solver)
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
                                  v[applies_preconditioner(solver) ? Z : R],
                                  v[P],
                                  .d = fused_diagonal(solver)},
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

static spmv_status solve(spmv_solver *solver, void *b, void *x) {
  if (applies_preconditioner(solver))
    TRY(need_vector(solver, Z));
  return krylov_solve(solver, iterate_cg, b, x);
}

const struct solver_method cg_method = {"cg", krylov_set_up_whole, solve, .update = krylov_update};
