#include "solvers/auto/chooser.h"

#include "matrix/reorder.h"
#include "multigrid/nodes.h"
#include "solvers/direct/sparse_lu.h"
#include "solvers/krylov/krylov.h"
#include "solvers/krylov/preconditioner.h"

#include <inttypes.h>
#include <stdio.h>

/* Work is counted in iterations of CG with Jacobi's preconditioner. These are what set-up and one
 * solve usually take with each of the others; and, for LU, what it takes only to learn its cost. */
enum { AMG_SET_UP = 50, AMG_SOLVE = 100, ILU_IN_ALL = 300, LU_ANALYSIS = 60 };

/* An iteration on fewer entries than this takes about as long as on this many. */
enum { LEAST_WORK = 2000 };

static double work_of_iteration(const spmv_solver *solver) {
  return (double)(LEAST_WORK + solver->matrix->entries + 4 * solver->matrix->rows);
}

static double cost_of_iteration(const struct attempt *attempt) {
  const double with_inverse = attempt->inverse == INVERSE_AMG     ? 5
                              : attempt->inverse > INVERSE_JACOBI ? 3
                                                                  : 1;
  return attempt->method == &bicgstab_method
             ? 2 * with_inverse
             : with_inverse + (attempt->method == &gmres_method ? 3 : 0);
}

/* ---- The list ---- */

static void add(struct chooser *chooser, const struct solver_method *method, int64_t inverse) {
  chooser->attempts[chooser->count++] = (struct attempt){method, inverse};
}

static void list_methods(struct chooser *chooser, int64_t inverse, bool is_callers) {
  const struct traits *traits = &chooser->traits;
  if (traits->hermitian && traits->one_sign && inverse != INVERSE_ILU0)
    add(chooser, &cg_method, inverse);
  if (traits->hermitian && inverse == INVERSE_NONE && !is_callers)
    add(chooser, &minres_method, inverse);
  add(chooser, &bicgstab_method, inverse);
  add(chooser, &gmres_method, inverse);
}

/* Multigrid is sure to win on a large mesh. A graph with hubs looks as diffusive, but is well
 * conditioned. */
static bool starts_with_amg(const spmv_solver *solver) {
  enum { FEWEST_ROWS = 10000 };
  const spmv_matrix *A = solver->matrix;
  bool is_mesh = false;
  return A->rows >= FEWEST_ROWS &&
         (A->spaces[NEAR_NULL_SPACE] || (solver->chooser.traits.diffusive &&
                                         !is_like_mesh(A, find_node_side(A), &is_mesh) && is_mesh));
}

/* `named` is the caller's method, or NULL. */
static void list_preconditioners(spmv_solver *solver, const struct solver_method *named) {
  struct chooser *chooser = &solver->chooser;
  const struct traits *traits = &chooser->traits;
  const bool may_copy = backend_of(&solver->options)->has_sweeps &&
                        solver->options.memory != MEMORY_IN_PLACE,
             definite = traits->hermitian && traits->one_sign, factors = may_copy && !named;
  const struct solver_method *method = named               ? named
                                       : definite          ? &cg_method
                                       : traits->hermitian ? &minres_method
                                                           : &bicgstab_method;
  const int64_t plain =
      traits->constant_diagonal || !(traits->has_diagonal || method == &minres_method)
          ? INVERSE_NONE
          : INVERSE_JACOBI;
  const bool has_amg =
      may_copy && traits->has_diagonal &&
      (method == &minres_method ? definite : traits->one_sign || traits->diffusive);
  if (factors && traits->narrow)
    add(chooser, &direct_method, INVERSE_NONE);
  if (!has_amg || !starts_with_amg(solver))
    add(chooser, method, plain);
  if (has_amg)
    add(chooser, method, INVERSE_AMG);
  if (may_copy && !method->is_symmetric)
    add(chooser, method, INVERSE_ILU0);
  if (factors && !traits->narrow)
    add(chooser, &direct_method, INVERSE_NONE);
  if (named && chooser->attempts[chooser->count - 1].inverse > INVERSE_JACOBI)
    add(chooser, method, plain);
  if (named)
    return;
  if (method == &cg_method)
    add(chooser, &minres_method, plain);
  if (method != &bicgstab_method || may_copy)
    add(chooser, &bicgstab_method, INVERSE_NONE);
  add(chooser, &gmres_method, plain);
}

static void tell_of_attempt(struct chooser *chooser) {
  const struct attempt *attempt = &chooser->attempts[chooser->current];
  buffer_print(&chooser->story, "%s%s%s", attempt->method->name, attempt->inverse ? " with " : "",
               attempt->inverse ? inverse_name(attempt->inverse) : "");
}

static void list_attempts(spmv_solver *solver) {
  struct chooser *chooser = &solver->chooser;
  const struct traits *traits = &chooser->traits;
  const struct solver_method *named = named_method(&solver->options);
  const int64_t inverse = named_inverse(&solver->options);
  const bool is_callers = has_callers_preconditioner(solver);
  chooser->count = chooser->current = chooser->remembered = 0;
  chooser->ready = false;
  if (!is_callers && !solver->options.preconditioner)
    list_preconditioners(solver, named);
  else if (named)
    add(chooser, named, inverse);
  else
    list_methods(chooser, inverse, is_callers);
  solver->method = chooser->attempts->method;
  buffer_free(&chooser->story);
  buffer_print(&chooser->story, "the matrix looks %s%s, so it began with ",
               !traits->hermitian ? "unsymmetric"
               : traits->one_sign ? "symmetric, with a diagonal of one sign"
                                  : "symmetric and indefinite",
               traits->narrow      ? ", and is small or narrow"
               : traits->diffusive ? ", and like diffusion"
                                   : "");
  tell_of_attempt(chooser);
}

/* ---- Setting an attempt up ---- */

/* A cheap attempt does not wait for a reordering. */
static spmv_status plan_product(spmv_solver *solver, const struct attempt *attempt) {
  const bool localises = attempt->inverse == INVERSE_AMG ||
                         (attempt->inverse > INVERSE_JACOBI && !solver->options.preconditioner);
  if (attempt->method == &direct_method ||
      (solver->A && (solver->options_of_A.localises || !localises)))
    return SPMV_OK;
  struct options options = solver->options;
  options.localises = localises;
  if (!options.calls && !options.preconditioner && solver->chooser.count > 1)
    options.calls = CALLS_ADAPTIVE;
  preconditioner_free(&solver->preconditioner);
  return krylov_plan(solver, solver->matrix, &solver->rows.weights, &options);
}

static spmv_status enter(spmv_solver *solver) {
  struct chooser *chooser = &solver->chooser;
  const struct attempt *attempt = &chooser->attempts[chooser->current];
  const bool has_inverse = solver->preconditioner.own && solver->inverse == attempt->inverse;
  if (!has_inverse)
    preconditioner_free(&solver->preconditioner);
  solver->method = attempt->method;
  solver->inverse = attempt->inverse;
  if (attempt->method == &direct_method)
    return sparse_lu_factor(solver, chooser->current == 0);
  sparse_lu_free(solver);
  TRY(plan_product(solver, attempt));
  return has_inverse ? SPMV_OK : preconditioner_refresh(solver);
}

/* Sets up the current attempt, or else the first after it that can be; or else the last before it.
 */
static spmv_status enter_any(spmv_solver *solver) {
  struct chooser *chooser = &solver->chooser;
  for (int step = 1;; chooser->current += step) {
    struct attempt *attempt = &chooser->attempts[chooser->current];
    const spmv_status status = attempt->ruled_out ? SPMV_ERROR_UNSUPPORTED : enter(solver);
    const bool is_optional =
        !solver->options.preconditioner && (attempt->inverse || attempt->method == &direct_method);
    chooser->ready = !status;
    if (!status || !is_optional)
      return status;
    if (!attempt->ruled_out)
      buffer_print(&chooser->story, ", which could not be set up (%s)", spmv_last_error());
    attempt->ruled_out = true;
    step = chooser->current + 1 == chooser->count ? -1 : step;
    if (chooser->current + step < 0) /* Nothing is left but the method alone. */
      *attempt = (struct attempt){attempt->method}, step = 0;
    chooser->current += step;
    buffer_print(&chooser->story, ", and then ");
    tell_of_attempt(chooser);
    chooser->current -= step;
  }
}

spmv_status chooser_reconsider(spmv_solver *solver) {
  list_attempts(solver);
  if (!solver->options.preconditioner) {
    preconditioner_free(&solver->preconditioner);
    solver->inverse = solver->chooser.attempts->inverse;
  }
  return solver->options.preconditioner ? enter_any(solver)
                                        : plan_product(solver, solver->chooser.attempts);
}

spmv_status chooser_set_up(spmv_solver *solver) {
  solver->chooser.traits = sample_traits(solver->matrix);
  return chooser_reconsider(solver);
}

spmv_status chooser_update(spmv_solver *solver) {
  struct chooser *chooser = &solver->chooser;
  const struct traits before = chooser->traits,
                      now = chooser->traits = sample_traits(solver->matrix);
  sparse_lu_free(solver);
  for (int n = 0; n < chooser->count; n++)
    chooser->attempts[n].ruled_out = false;
  if (solver->A)
    TRY(operator_follow(&solver->A, solver->matrix, &solver->options_of_A, backend_stopwatch));
  if (memcmp(&before, &now, sizeof now) != 0) {
    preconditioner_free(&solver->preconditioner);
    return chooser_reconsider(solver);
  }
  const spmv_status status =
      solver->preconditioner.own || (chooser->ready && solver->method != &direct_method)
          ? preconditioner_refresh(solver)
          : SPMV_OK;
  chooser->ready &= !status && solver->method != &direct_method;
  if (status)
    preconditioner_free(&solver->preconditioner);
  return solver->options.preconditioner ? status : SPMV_OK;
}

/* ---- A solve ---- */

spmv_status chooser_begin(spmv_solver *solver) {
  struct chooser *chooser = &solver->chooser;
  chooser->began = 0;
  if (!chooser->count || (chooser->ready && chooser->current == chooser->remembered))
    return SPMV_OK;
  chooser->current = chooser->remembered;
  return enter_any(solver);
}

static double spent_on_attempt(const spmv_solver *solver) {
  const struct chooser *chooser = &solver->chooser;
  return (double)(spmv_solver_iterations(solver) - chooser->began) *
         cost_of_iteration(&chooser->attempts[chooser->current]);
}

/* A solver that is used again and again also moves to multigrid once that would have repaid its
 * set-up. */
void chooser_end(spmv_solver *solver, spmv_status status) {
  struct chooser *chooser = &solver->chooser;
  if (!chooser->count || status)
    return;
  const int next = 1 + (chooser->remembered = chooser->current);
  if (next == chooser->count || chooser->attempts[next].inverse != INVERSE_AMG ||
      solver->inverse == INVERSE_AMG || chooser->attempts[next].ruled_out)
    return;
  chooser->forgone += fmax(0, spent_on_attempt(solver) - AMG_SOLVE);
  if (chooser->forgone > 4 * AMG_SET_UP) {
    chooser->remembered = next;
    chooser->forgone = 0;
    buffer_print(&chooser->story,
                 "; later solves have amg, which would by now have repaid its set-up");
  }
}

/* The work that is left, if the least residual goes on falling as it has in the latter half of the
 * attempt. */
static double work_left(const spmv_solver *solver) {
  int64_t count = 0;
  const double *history = spmv_solver_history(solver, &count);
  const int64_t first = solver->chooser.began + 1, middle = (first + count) / 2;
  double least[2] = {INFINITY, INFINITY};
  for (int64_t i = first; i < count; i++)
    least[i >= middle] = fmin(least[i >= middle], history[i]);
  const double shortfall = solver->iteration.shortfall * least[1] / solver->iteration.estimate;
  return least[1] < least[0]
             ? spent_on_attempt(solver) / 2 * log(fmax(1, shortfall)) / log(least[0] / least[1])
             : INFINITY;
}

/* The work of an attempt that is worth moving to; or infinity, if it is not, or is not yet worth
 * learning. */
static double cost_of(spmv_solver *solver, struct attempt *attempt, double spent, double left) {
  if (attempt->ruled_out || solver->options.preconditioner ||
      (attempt->inverse <= INVERSE_JACOBI && attempt->method != &direct_method))
    return INFINITY;
  if (attempt->method != &direct_method)
    return (attempt->inverse == INVERSE_AMG ? AMG_SET_UP + AMG_SOLVE : ILU_IN_ALL) *
           (attempt->method == &bicgstab_method ? 1.5 : 1);
  if (!solver->lu && (2 * spent < LU_ANALYSIS || left < 6 * LU_ANALYSIS))
    return INFINITY;
  double work = 0;
  if (sparse_lu_analyse(solver, &work))
    attempt->ruled_out = true;
  return attempt->ruled_out ? INFINITY : work / work_of_iteration(solver);
}

/* A rate is often too gloomy at first, so an attempt is given a share of the next one's cost. It is
 * looked at about eight times as its iterations double. */
bool chooser_is_impatient(spmv_solver *solver) {
  enum { FEWEST_ITERATIONS = 8, SHARE_OF_NEXT = 8 };
  struct chooser *chooser = &solver->chooser;
  const int64_t iterations = spmv_solver_iterations(solver) - chooser->began;
  if (chooser->current + 1 >= chooser->count || iterations < FEWEST_ITERATIONS ||
      iterations % ((int64_t)1 << (bit_length((uint64_t)iterations) - 3)))
    return false;
  const double spent = spent_on_attempt(solver), left = work_left(solver);
  for (int next = chooser->current + 1; next < chooser->count; next++) {
    const double cost = cost_of(solver, &chooser->attempts[next], spent, left);
    if (SHARE_OF_NEXT * spent >= cost &&
        left > cost * (spent > cost ? 0.5 : 2 * cost / (cost + spent) + 0.5)) {
      chooser->next = next;
      return true;
    }
    /* A preconditioner that is sure to be tried soon comes before the analysis for LU. */
    if (isfinite(cost) && solver->inverse <= INVERSE_JACOBI)
      break;
  }
  return false;
}

bool chooser_moves_on(spmv_solver *solver, spmv_status *status) {
  struct chooser *chooser = &solver->chooser;
  const int before = chooser->current;
  const bool was_slow = solver->iteration.trouble == TOO_SLOW;
  int next = was_slow ? chooser->next : before + 1;
  while (next < chooser->count && chooser->attempts[next].ruled_out)
    next++;
  if (*status != SPMV_ERROR_NO_CONVERGENCE || next >= chooser->count ||
      solver->outcome == SPMV_STOPPED || solver->is_hopeless ||
      (solver->names_iterations && spmv_solver_iterations(solver) >= solver->options.iterations))
    return false;
  if (chooser->story.size > MESSAGE_BYTES)
    chooser->story.size = 0, buffer_print(&chooser->story, "it began again");
  const int64_t iterations = spmv_solver_iterations(solver) - chooser->began;
  buffer_print(&chooser->story, "; that %s after %" PRId64 " iteration%s, so it went on with ",
               was_slow ? "was too slow" : "failed", iterations, iterations == 1 ? "" : "s");
  chooser->current = next;
  tell_of_attempt(chooser);
  char ending[MESSAGE_BYTES];
  snprintf(ending, sizeof ending, "%s", spmv_last_error());
  const spmv_status entered = enter_any(solver);
  if (entered || (chooser->current <= before && !was_slow)) {
    *status = entered ? entered : FAIL(*status, "%s", ending);
    return false;
  }
  solver->earlier_iterations = solver->names_iterations ? 0 : spmv_solver_iterations(solver);
  chooser->began = spmv_solver_iterations(solver);
  return true;
}
