/* BiCGSTAB, for any matrix that is not singular. */
#include "solvers/krylov/krylov.h"
#include "solvers/krylov/preconditioner.h"

/* The shadow residual starts as r, and the first step divides by shadow . A r. If that is zero,
 * some of A r is added to the shadow. This leaves rho = shadow . r as it was. */
static spmv_status tilt_shadow(spmv_solver *solver, double size, struct sums *across) {
  void *const *v = solver->vectors;
  TRY(RUN(dot_and_norm, across, v[Q], v[Q]));
  if (across->size == 0)
    return give_up_with(solver, SPMV_BREAKDOWN,
                        "the matrix looks singular: it maps the residual to zero. Check that the "
                        "system has a solution");
  const double share = size / sqrt(across->size);
  TRY(RUN(addition, NULL, {share}, v[SHADOW], v[Q]));
  return RUN(dot, across, v[SHADOW], v[Q]);
}

/* BiCGSTAB (van der Vorst, 1992), preconditioned on the right. It returns before reaching the goal
 * if its next step would divide by zero, or by nearly zero. Called again, it takes the residual as
 * a new shadow. */
static spmv_status iterate_bicgstab(spmv_solver *solver) {
  void *const *v = solver->vectors;
  const void *diagonal = fused_diagonal(solver);
  const bool plain = !applies_preconditioner(solver) && !diagonal;
  void *y = v[plain ? P : Y], *z = v[plain ? R : Z];
  struct sums sums, across;
  double complex rho = 0, beta = 0, omega = 0;
  TRY(vector_copy(&solver->workspace, v[SHADOW], v[R], solver->A->rows, WITHIN_DEVICE));
  TRY(RUN(dot_and_norm, &sums, v[R], v[R]));
  const double shadow_size = sqrt(sums.size);
  for (bool first = true;; first = false) {
    rho = dot_in(sums);
    TRY(RUN(redirection, NULL, PARTS(beta), PARTS(omega), v[P], y, v[R], v[Q], diagonal));
    TRY(precondition(solver, v[P], y));
    TRY(multiply(solver, y, v[Q], WHOLE(dot, &across, v[SHADOW], v[Q])));
    const bool tilted = first && dot_in(across) == 0;
    if (tilted)
      TRY(tilt_shadow(solver, shadow_size, &across));
    if (dot_in(across) == 0)
      return first
                 ? give_up_with(solver, SPMV_BREAKDOWN, "its products underflow; scale the matrix")
                 : SPMV_OK;
    const double complex alpha = rho / dot_in(across);
    TRY(RUN(halfway, NULL, PARTS(alpha), v[R], z, v[Q], diagonal));
    TRY(precondition(solver, v[R], z));
    TRY(multiply(solver, z, v[T], WHOLE(dot_and_norm, &across, v[T], v[R])));
    omega = across.size == 0 ? 0 : dot_in(across) / across.size;
    if (tilted && omega == 0 && across.size != 0)
      return give_up_with(solver, SPMV_BREAKDOWN,
                          "A r is orthogonal to each r, so the matrix looks singular or skew. A "
                          "skew matrix needs a preconditioner, or GMRES: %smethod=gmres",
                          dashes(solver));
    TRY(RUN(stabilisation, &sums, PARTS(alpha), PARTS(omega), v[X], v[R], y, z, v[T], v[SHADOW]));
    TRY(end_iteration(solver, sums.size));
    if (has_arrived(solver) || omega == 0 ||
        cabs(dot_in(sums)) <= DBL_EPSILON * DBL_EPSILON * shadow_size * sqrt(sums.size))
      return SPMV_OK;
    beta = dot_in(sums) / rho * alpha / omega;
  }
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
