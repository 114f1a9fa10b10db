/* The conjugate gradient method (CG), for a Hermitian definite matrix. */
#include "solvers/krylov/preconditioner.h"
#include "solvers/krylov/stint.h"
#include "solvers/krylov/watchdog.h"

/* The iterations between checks of conjugacy, and those at the start that are all checked on trial.
 */
enum { PERIOD = 100, TRIAL = 3 };

/* Sets r -= alpha q, and finds rho = r . M^-1 r and the norms. The last pass is given `ending`. */
static spmv_status descend(struct stints *stints, int ending) {
  spmv_solver *solver = stints->solver;
  void *const *v = solver->vectors;
  const bool weighs = ending && needs_weighing(solver), applies = applies_preconditioner(solver);
  const int rho = GIVES_RHO | (weighs ? 0 : ending);
  TRY(STEER(stints, descent, GIVES_SQUARE | (applies ? 0 : rho), v[R], v[Q],
            fused_diagonal(solver)));
  TRY(precondition(solver, v[R], v[Z]));
  if (applies)
    TRY(STEER(stints, overlap, rho, v[R], v[Z]));
  return weighs ? STEER(stints, weighing, GIVES_WEIGHED | ending, v[R], v[WEIGHTS]) : SPMV_OK;
}

static spmv_status conjugate(struct stints *stints) {
  const spmv_solver *solver = stints->solver;
  void *const *v = solver->vectors;
  return STEER(stints, conjugation, 0, v[X], v[P], v[applies_preconditioner(solver) ? Z : R],
               fused_diagonal(solver));
}

/* p = M^-1 r + beta p;  q = A p;  alpha = rho / p . q;  x += alpha p;  r -= alpha q. The update of
 * x is put off until p is next updated, so that one loop over p does both. A stint finds its first
 * p made. */
static spmv_status iterate_once(struct stints *stints, bool is_first) {
  void *const *v = stints->solver->vectors;
  if (!is_first)
    TRY(conjugate(stints));
  TRY(multiply(stints->solver, v[P], v[Q], STEERED(stints, overlap, GIVES_CURVATURE, v[P], v[Q])));
  return descend(stints, ENDS_ITERATION);
}

/* Whatever the rounding, each p is conjugate to the one before if A and M are Hermitian. That takes
 * a dot to check, so it is done only now and then, and only while the residual is not falling, or
 * at the start if CG was only a guess. This gives the iterations until it may next be due. */
static spmv_status check_conjugacy(spmv_solver *solver, double last_curvature,
                                   int64_t *until_next) {
  const double most_overlap = 0.01;
  const int64_t idle = watchdog_idle_iterations(solver),
                trial_left =
                    solver->options.method
                        ? 0
                        : TRIAL - (spmv_solver_iterations(solver) - solver->iteration.began);
  void *const *v = solver->vectors;
  struct sums overlap;
  *until_next = trial_left > 1 ? 1 : PERIOD - idle % PERIOD;
  if ((trial_left <= 0 && (idle == 0 || idle % PERIOD)) || last_curvature == 0)
    return SPMV_OK;
  TRY(RUN(dot, &overlap, v[P], v[Q]));
  return cabs(dot_in(overlap)) > most_overlap * fabs(last_curvature)
             ? watchdog_give_up(solver, LOSES_CONJUGACY)
             : SPMV_OK;
}

static spmv_status iterate_cg(spmv_solver *solver) {
  struct stints stints = {solver, {.epsilon = epsilon_of(solver)}};
  TRY(stints_send_scalars(&stints));
  TRY(descend(&stints, 0));
  TRY(conjugate(&stints));
  for (int64_t most = 0;;) {
    TRY(check_conjugacy(solver, stints.scalars.curvature, &most));
    const spmv_status ending = run_stint(&stints, iterate_once, most);
    if (!ending && stints.halt == NOT_DEFINITE)
      return give_up_with(solver, SPMV_BREAKDOWN,
                          "the matrix looks singular, or it or the preconditioner is not definite; "
                          "if the system has a solution, try %smethod=bicgstab",
                          dashes(solver));
    TRY(conjugate(&stints));
    if (ending || has_arrived(solver))
      return ending;
  }
}

static spmv_status solve(spmv_solver *solver, void *b, void *x) {
  if (applies_preconditioner(solver))
    TRY(need_vector(solver, Z));
  return krylov_solve(solver, iterate_cg, b, x);
}

const struct solver_method cg_method = {"cg", krylov_set_up_whole, solve, .update = krylov_update,
                                        .is_symmetric = true};
