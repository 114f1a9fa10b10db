/* BiCGSTAB, for any matrix that is not singular. */
#include "solvers/krylov/preconditioner.h"
#include "solvers/krylov/stint.h"

/* The shadow residual starts as r, and the first step divides by shadow . A r. If that is zero,
 * some of A r is added to the shadow. This leaves rho = shadow . r as it was. */
static spmv_status tilt_shadow(struct stints *stints, double size) {
  spmv_solver *solver = stints->solver;
  void *const *v = solver->vectors;
  struct sums sums;
  if (stints->scalars.tilted)
    return give_up_with(solver, SPMV_BREAKDOWN, "its products underflow; scale the matrix");
  TRY(RUN(dot, &sums, v[Q], v[Q]));
  if (sums.re == 0)
    return give_up_with(solver, SPMV_BREAKDOWN,
                        "the matrix looks singular: it maps the residual to zero. Check that the "
                        "system has a solution");
  TRY(RUN(addition, NULL, {size / sqrt(sums.re)}, v[SHADOW], v[Q]));
  stints->scalars.tilted = true;
  return stints_send_scalars(stints);
}

/* BiCGSTAB (van der Vorst, 1992), preconditioned on the right. */
static spmv_status iterate_once(struct stints *stints, bool is_first) {
  spmv_solver *solver = stints->solver;
  void *const *v = solver->vectors;
  const void *diagonal = fused_diagonal(solver);
  const bool plain = !applies_preconditioner(solver) && !diagonal;
  void *y = v[plain ? P : Y], *z = v[plain ? R : Z];
  (void)is_first;
  TRY(STEER(stints, redirection, 0, v[P], y, v[R], v[Q], diagonal));
  TRY(precondition(solver, v[P], y));
  TRY(multiply(solver, y, v[Q], STEERED(stints, overlap, GIVES_ALPHA, v[SHADOW], v[Q])));
  TRY(STEER(stints, halfway, 0, v[R], z, v[Q], diagonal));
  TRY(precondition(solver, v[R], z));
  TRY(multiply(solver, z, v[T], STEERED(stints, overlap_and_norm, GIVES_OMEGA, v[T], v[R])));
  return STEER(stints, stabilisation, GIVES_BETA | GIVES_SQUARE | ENDS_ITERATION, v[X], v[R], y, z,
               v[T], v[SHADOW]);
}

/* It returns before reaching the goal if its next step would divide by zero, or by nearly zero.
 * Called again, it takes the residual as a new shadow. */
static spmv_status iterate_bicgstab(spmv_solver *solver) {
  void *const *v = solver->vectors;
  struct sums sums;
  TRY(vector_copy(&solver->workspace, v[SHADOW], v[R], length_of(solver), WITHIN_DEVICE));
  TRY(RUN(dot, &sums, v[R], v[R]));
  const double shadow_size = sqrt(sums.re);
  struct stints stints = {solver,
                          {.rho = {sums.re}, .least_rho = DBL_EPSILON * DBL_EPSILON * shadow_size}};
  TRY(stints_send_scalars(&stints));
  do {
    TRY(run_stint(&stints, iterate_once, LONGEST_STINT));
    if (stints.halt == LOOKS_SKEW)
      return give_up_with(solver, SPMV_BREAKDOWN,
                          "A r is orthogonal to each r, so the matrix looks singular or skew. A "
                          "skew matrix needs a preconditioner, or GMRES: %smethod=gmres%s",
                          dashes(solver), without_grid(solver));
    if (stints.halt == NO_OVERLAP && stints.scalars.iterations == 0)
      TRY(tilt_shadow(&stints, shadow_size));
    else if (stints.halt == NO_OVERLAP || stints.halt == STALLED)
      break;
  } while (!has_arrived(solver));
  return SPMV_OK;
}

spmv_status bicgstab_solve(spmv_solver *solver, void *b, void *x) {
  TRY(need_vector(solver, SHADOW));
  TRY(need_vector(solver, T));
  if (is_preconditioned(solver)) {
    TRY(need_vector(solver, Z));
    TRY(need_vector(solver, Y));
  }
  return krylov_solve(solver, iterate_bicgstab, b, x);
}

const struct solver_method bicgstab_method = {"bicgstab", krylov_set_up_whole, bicgstab_solve,
                                              .update = krylov_update};
