/* MINRES (Paige and Saunders, 1975), for a Hermitian matrix that may be indefinite or singular. Its
 * preconditioner must be definite. It keeps the residual as a vector, so that it is judged as CG
 * is. */
#include "solvers/krylov/krylov.h"
#include "solvers/krylov/preconditioner.h"

/* Lanczos's recurrence. Each u is beta times a basis vector, and z is M^-1 u. */
struct lanczos {
  void *u, *older, *z;
  double beta, older_beta;
  double sign; /* of M */
};

/* The Givens rotation that keeps the tridiagonal matrix triangular, and what it leaves for the next
 * column. */
struct rotation {
  double cosine, sine, diagonal, above;
};

/* Finds z and beta for a new u. */
static spmv_status measure(spmv_solver *solver, struct lanczos *on) {
  struct sums sums;
  on->z = is_preconditioned(solver) ? solver->vectors[Z] : on->u;
  if (fused_diagonal(solver))
    TRY(RUN(scaling, NULL, {1}, on->z, on->u, fused_diagonal(solver)));
  TRY(precondition(solver, on->u, on->z));
  TRY(RUN(dot, &sums, on->u, on->z));
  on->sign = on->sign == 0 ? copysign(1, sums.re) : on->sign;
  if (on->sign * sums.re < 0)
    return give_up_with(solver, SPMV_BREAKDOWN,
                        "the preconditioner is not definite; try %smethod=gmres", dashes(solver));
  on->older_beta = on->beta;
  on->beta = sqrt(on->sign * sums.re);
  return SPMV_OK;
}

/* Each direction is kept times its gamma. */
static spmv_status iterate_minres(spmv_solver *solver) {
  void *const *v = solver->vectors;
  void *direction = v[P], *older_direction = v[Q];
  struct lanczos on = {v[SHADOW], v[Y]};
  struct rotation last = {-1};
  struct sums sums;
  TRY(RUN(scaling, NULL, {1}, on.u, v[R]));
  TRY(RUN(zeroing, NULL, on.older));
  TRY(measure(solver, &on));
  for (double left = on.beta, gamma = 1, older_gamma = 1, largest = 0;
       on.beta > 0 && !has_arrived(solver);) {
    const double beta = on.beta, scale = on.sign / beta,
                 back = on.older_beta > 0 ? beta / on.older_beta : 0;
    TRY(multiply(solver, on.z, v[T],
                 WHOLE(projection, &sums, {back / scale}, v[T], on.older, on.z)));
    const double alpha = sums.re * scale * scale,
                 delta = last.cosine * last.diagonal + last.sine * alpha,
                 unrotated = last.sine * last.diagonal - last.cosine * alpha;
    TRY(RUN(combination, NULL, {-last.above / older_gamma}, {-delta / gamma}, {scale},
            older_direction, direction, on.z));
    TRY(RUN(combination, NULL, {0}, {-alpha / beta}, {scale}, on.older, on.u, v[T]));
    void *newest = older_direction;
    older_direction = direction;
    direction = newest;
    on = (struct lanczos){on.older, on.u, NULL, beta, 0, on.sign};
    TRY(measure(solver, &on));
    older_gamma = gamma;
    gamma = hypot(unrotated, on.beta);
    largest = fmax(largest, fmax(gamma, fabs(alpha)));
    if (gamma <= 4 * epsilon_of(solver) * largest)
      return give_up_with(solver, SPMV_BREAKDOWN,
                          "the matrix looks singular. Check that the system has a solution");
    last = (struct rotation){unrotated / gamma, on.beta / gamma, -last.cosine * on.beta,
                             last.sine * on.beta};
    const double stride = last.cosine * left / gamma;
    left *= last.sine;
    TRY(RUN(addition, NULL, {stride}, v[X], direction));
    TRY(RUN(combination, &sums, {last.sine * last.sine}, {-stride}, {0}, v[R], on.u, on.u));
    TRY(end_iteration(solver, sums.size));
  }
  return on.older_beta > 0
             ? SPMV_OK
             : give_up_with(solver, SPMV_BREAKDOWN, "the preconditioner maps the residual to zero");
}

static spmv_status solve(spmv_solver *solver, void *b, void *x) {
  TRY(need_vector(solver, SHADOW));
  TRY(need_vector(solver, T));
  TRY(need_vector(solver, Y));
  if (is_preconditioned(solver))
    TRY(need_vector(solver, Z));
  return krylov_solve(solver, iterate_minres, b, x);
}

const struct solver_method minres_method = {"minres", krylov_set_up_whole, solve,
                                            .update = krylov_update, .is_symmetric = true};
