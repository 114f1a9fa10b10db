/* The conjugate gradient method (CG), for a Hermitian definite matrix. */
#include "solvers/krylov/krylov.h"
#include "solvers/krylov/preconditioner.h"
#include "solvers/krylov/watchdog.h"

/* Sets r -= alpha q, and gives r . M^-1 r and |r|^2. */
static spmv_status descend(spmv_solver *solver, double complex alpha, struct sums *sums) {
  void *const *v = solver->vectors;
  struct sums across;
  TRY(RUN(descent, sums, PARTS(alpha), v[R], v[Q], fused_diagonal(solver)));
  if (!applies_preconditioner(solver))
    return SPMV_OK;
  TRY(precondition(solver, v[R], v[Z]));
  TRY(RUN(dot, &across, v[R], v[Z]));
  sums->re = across.re;
  return SPMV_OK;
}

/* Whatever the rounding, each p is conjugate to the one before if A and M are Hermitian. That takes
 * a dot to check, so it is done only now and then, and only while the residual is not falling, or
 * at the start if CG was only a guess. */
static spmv_status check_conjugacy(spmv_solver *solver, double last_curvature) {
  enum { PERIOD = 100 };
  const double most_overlap = 0.01;
  const int64_t idle = watchdog_idle_iterations(solver);
  void *const *v = solver->vectors;
  struct sums overlap;
  const bool on_trial =
      !solver->options.method && spmv_solver_iterations(solver) - solver->iteration.began < 3;
  if ((!on_trial && (idle == 0 || idle % PERIOD)) || last_curvature == 0)
    return SPMV_OK;
  TRY(RUN(dot, &overlap, v[P], v[Q]));
  return cabs(dot_in(overlap)) > most_overlap * fabs(last_curvature)
             ? watchdog_give_up(solver, LOSES_CONJUGACY)
             : SPMV_OK;
}

/* What the directions so far show of the eigenvalues of M^-1 A. It starts zeroed. */
struct directions {
  double length;   /* p . M p, for the latest */
  double greatest; /* in magnitude, of the Rayleigh quotients p . A p / p . M p */
};

/* Whether the newest quotient has the sign of the others, and is more than their rounding error. */
static bool is_definite_along(struct directions *directions, double curvature, double rho,
                              double beta, double epsilon) {
  directions->length = rho + beta * beta * directions->length;
  const double quotient = curvature / directions->length;
  if (directions->greatest == 0 || quotient / directions->greatest > 1)
    directions->greatest = quotient;
  return rho != 0 && curvature != 0 && !(quotient / directions->greatest < epsilon / 2);
}

/* p = M^-1 r + beta p;  q = A p;  alpha = rho / p . q;  x += alpha p;  r -= alpha q. The update of
 * x is put off until p is next updated, so that one loop over p does both. */
static spmv_status iterate_cg(spmv_solver *solver) {
  void *const *v = solver->vectors;
  struct sums sums, curvature = {0};
  struct directions directions = {0};
  double alpha = 0, beta = 0;
  spmv_status ending = SPMV_OK;
  TRY(descend(solver, 0, &sums));
  for (bool last = false;;) {
    TRY(RUN(conjugation, NULL, {alpha}, {beta}, v[X], v[P],
            v[applies_preconditioner(solver) ? Z : R], fused_diagonal(solver)));
    if (last)
      return ending;
    TRY(check_conjugacy(solver, curvature.re));
    TRY(multiply(solver, v[P], v[Q], WHOLE(dot, &curvature, v[P], v[Q])));
    const double rho = sums.re;
    if (!is_definite_along(&directions, curvature.re, rho, beta, epsilon_of(solver)))
      return give_up_with(solver, SPMV_BREAKDOWN,
                          "the matrix looks singular, or it or the preconditioner is not definite; "
                          "if the system has a solution, try %smethod=bicgstab",
                          dashes(solver));
    alpha = rho / curvature.re;
    TRY(descend(solver, alpha, &sums));
    beta = sums.re / rho;
    ending = end_iteration(solver, sums.size);
    last = ending || has_arrived(solver);
  }
}

static spmv_status solve(spmv_solver *solver, void *b, void *x) {
  if (applies_preconditioner(solver))
    TRY(need_vector(solver, Z));
  return krylov_solve(solver, iterate_cg, b, x);
}

const struct solver_method cg_method = {"cg", krylov_set_up_whole, solve, .update = krylov_update,
                                        .is_symmetric = true};
