#include "solvers/auto/chooser.h"

#include "solvers/direct/sparse_lu.h"
#include "solvers/krylov/preconditioner.h"

#include <inttypes.h>
#include <stdio.h>

/* An attempt is kept for at least this fraction of the cost of the one that replaces it. */
enum { MOST_TIMES = 8 };

static struct attempt *current_of(struct chooser *chooser) {
  return &chooser->attempts.at[chooser->current];
}

static bool is_open(const struct attempt *attempt) {
  return !attempt->ruled_out && !attempt->has_failed;
}

/* The right-hand sides of one call share a set-up. */
static double share_of_set_up(const spmv_solver *solver, const struct attempt *attempt) {
  return attempt->set_up / (double)larger(solver->sides_left, 1);
}

static double cost_of(const spmv_solver *solver, const struct attempt *attempt) {
  return share_of_set_up(solver, attempt) +
         (attempt->left > 0 ? attempt->left : work_of_solve(solver, attempt));
}

/* The cheapest open attempt but the current one, or -1 if there is none. */
static int cheapest_other(const spmv_solver *solver) {
  const struct chooser *chooser = &solver->chooser;
  const struct attempt *at = chooser->attempts.at;
  int best = -1;
  for (int n = 0; n < chooser->attempts.count; n++)
    if (n != chooser->current && is_open(&at[n]) &&
        (best < 0 || cost_of(solver, &at[n]) < cost_of(solver, &at[best])))
      best = n;
  return best;
}

/* ---- The story ---- */

static void tell_of(struct chooser *chooser, const char *before, const struct attempt *attempt) {
  buffer_print(&chooser->story, "%s%s%s%s", before, attempt->method->name,
               attempt->inverse ? " with " : "",
               attempt->inverse ? inverse_name(attempt->inverse) : "");
}

static void begin_story(struct chooser *chooser) {
  const struct traits *traits = &chooser->traits;
  buffer_free(&chooser->story);
  buffer_print(&chooser->story, "the matrix looks %s%s",
               !traits->hermitian ? "unsymmetric"
               : traits->one_sign ? "symmetric, with a diagonal of one sign"
                                  : "symmetric and indefinite",
               traits->factors_cheaply ? ", and is small, narrow or triangular"
               : traits->diffusive     ? ", and like diffusion"
                                       : "");
  tell_of(chooser, ", so it began with ", current_of(chooser));
}

static void tell_of_ending(struct chooser *chooser, bool was_slow, int64_t iterations) {
  if (chooser->story.size > MESSAGE_BYTES) {
    chooser->story.size = 0;
    buffer_print(&chooser->story, "it began again");
  }
  buffer_print(&chooser->story, "; that %s after %" PRId64 " iteration%s",
               was_slow ? "was too slow" : "failed", iterations, iterations == 1 ? "" : "s");
}

/* ---- Setting an attempt up ---- */

/* Multigrid needs the matrix in a local numbering, which any later attempt keeps. */
static spmv_status plan_product(spmv_solver *solver, const struct attempt *attempt) {
  struct options options = solver->options;
  options.localises = attempt->inverse == INVERSE_AMG;
  if (attempt->method == &direct_method ||
      (solver->A && (solver->options_of_A.localises || !options.localises)))
    return SPMV_OK;
  preconditioner_free(&solver->preconditioner);
  return krylov_plan(solver, solver->matrix, &solver->rows.weights, &options);
}

/* Where LU comes first, it leaves a matrix that is nearly singular to the iterations. */
static spmv_status set_up_attempt(spmv_solver *solver, const struct attempt *attempt) {
  const bool has_inverse = solver->preconditioner.own && solver->inverse == attempt->inverse;
  if (!has_inverse)
    preconditioner_free(&solver->preconditioner);
  solver->method = attempt->method;
  solver->inverse = attempt->inverse;
  if (attempt->method == &direct_method)
    return sparse_lu_factor(solver, solver->chooser.traits.factors_cheaply);
  sparse_lu_drop_factors(solver);
  TRY(plan_product(solver, attempt));
  return has_inverse ? SPMV_OK : preconditioner_refresh(solver);
}

static void list_again(spmv_solver *solver) {
  struct chooser *chooser = &solver->chooser;
  chooser->attempts = list_attempts(solver, &chooser->traits);
  chooser->current = chooser->remembered = 0;
  chooser->ready = false;
}

/* Gives up the current attempt, whose set-up has failed, and returns the next or -1. A matrix that
 * was not cheap to factor after all begins again as any other would. */
static int rule_out(spmv_solver *solver, spmv_status status) {
  struct chooser *chooser = &solver->chooser;
  const bool is_lu = solver->method == &direct_method,
             was_first = is_lu && chooser->traits.factors_cheaply;
  chooser->looks_singular |= is_lu && status == SPMV_ERROR_MATRIX;
  if (was_first) {
    chooser->traits.factors_cheaply = false;
    list_again(solver);
    return 0;
  }
  current_of(chooser)->ruled_out = true;
  return cheapest_other(solver);
}

/* Sets up attempt n. If that cannot be done, and the chooser has picked it, it is ruled out and the
 * cheapest other takes its place. */
static spmv_status enter(spmv_solver *solver, int n) {
  struct chooser *chooser = &solver->chooser;
  for (;;) {
    chooser->current = n;
    struct attempt *attempt = current_of(chooser);
    const spmv_status status = set_up_attempt(solver, attempt);
    chooser->ready = !status;
    if (!status || solver->outcome == SPMV_STOPPED || solver->options.preconditioner ||
        attempt->set_up == 0)
      return status;
    buffer_print(&chooser->story, ", which could not be set up (%s)", spmv_last_error());
    if ((n = rule_out(solver, status)) < 0)
      return status;
    tell_of(chooser, ", and then ", &chooser->attempts.at[n]);
  }
}

spmv_status chooser_reconsider(spmv_solver *solver) {
  struct chooser *chooser = &solver->chooser;
  list_again(solver);
  begin_story(chooser);
  if (solver->options.preconditioner)
    return enter(solver, 0);
  preconditioner_free(&solver->preconditioner);
  solver->method = current_of(chooser)->method;
  solver->inverse = current_of(chooser)->inverse;
  return plan_product(solver, current_of(chooser));
}

spmv_status chooser_set_up(spmv_solver *solver) {
  solver->chooser.traits = solver->chooser.sampled = sample_traits(solver->matrix);
  return chooser_reconsider(solver);
}

spmv_status chooser_update(spmv_solver *solver) {
  struct chooser *chooser = &solver->chooser;
  const struct traits now = sample_traits(solver->matrix);
  sparse_lu_free(solver);
  chooser->looks_singular = false;
  if (solver->A)
    TRY(operator_follow(&solver->A, solver->matrix, &solver->options_of_A, backend_stopwatch));
  /* What a failure has taught was about the old values. */
  if (chooser->has_failed || memcmp(&chooser->sampled, &now, sizeof now) != 0) {
    chooser->has_failed = false;
    preconditioner_free(&solver->preconditioner);
    chooser->traits = chooser->sampled = now;
    return chooser_reconsider(solver);
  }
  chooser->attempts = list_attempts(solver, &chooser->traits);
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
  chooser->began = spmv_solver_iterations(solver);
  chooser->spent_before = 0;
  for (int n = 0; n < chooser->attempts.count; n++) {
    chooser->attempts.at[n].has_failed = false;
    chooser->attempts.at[n].left = 0;
  }
  if (chooser->attempts.at[chooser->remembered].ruled_out)
    chooser->remembered = chooser->current;
  return !chooser->attempts.count || (chooser->ready && chooser->current == chooser->remembered)
             ? SPMV_OK
             : enter(solver, chooser->remembered);
}

static double spent_on_attempt(spmv_solver *solver) {
  return (double)(spmv_solver_iterations(solver) - solver->chooser.began) *
         work_of_iteration(solver, current_of(&solver->chooser));
}

/* If the attempt's work is only a guess, this has it predicted, and returns true. */
static bool learns_more(spmv_solver *solver, struct attempt *attempt) {
  if (attempt->method != &direct_method || attempt->solve > 0 || attempt->ruled_out)
    return false;
  predict_factoring(solver, attempt);
  return true;
}

/* A solver that is used again and again moves to an attempt that is sure to be quicker, once that
 * would have repaid its set-up twice. */
void chooser_end(spmv_solver *solver, spmv_status status) {
  struct chooser *chooser = &solver->chooser;
  chooser->has_failed |= status && solver->outcome != SPMV_STOPPED;
  if (!chooser->attempts.count || status)
    return;
  chooser->remembered = chooser->current;
  for (int n = 0; n < chooser->attempts.count; n++) {
    struct attempt *attempt = &chooser->attempts.at[n];
    if (n == chooser->current || solver->method->is_direct || !attempt->is_sure ||
        !is_open(attempt) || attempt->left > 0)
      continue;
    const bool is_due = attempt->forgone > 2 * attempt->set_up;
    const double saving = spent_on_attempt(solver) - work_of_solve(solver, attempt);
    attempt->forgone += (double)solver->width * fmax(0, saving);
    if (is_due && saving > 0 && !learns_more(solver, attempt)) {
      attempt->is_sure = false;
      chooser->remembered = n;
      tell_of(chooser, "; its set-up would by now have been repaid, so later solves have ",
              attempt);
      return;
    }
  }
}

/* The work that is left, if the least residual goes on falling as it has in the latter half of the
 * attempt. */
static double work_left(spmv_solver *solver) {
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

/* An early rate of convergence often overstates the work that is left. So another attempt is taken
 * only if left / cost is above 1 and at least cost / spent. The first ratio is capped, so that some
 * share of the cost is always spent first. That share is larger where a residual may stay flat and
 * then plunge, as with BiCGSTAB or with multigrid on a plate, and before the expense of LU. */
static bool would_pay(const spmv_solver *solver, const struct attempt *other, double spent,
                      double left) {
  const bool is_cg_with_amg = solver->method == &cg_method && solver->inverse == INVERSE_AMG;
  const double most_times = is_cg_with_amg ? MOST_TIMES / 4.0
                            : other->method->is_direct || solver->method == &bicgstab_method
                                ? MOST_TIMES / 2.0
                                : MOST_TIMES;
  const double cost = cost_of(solver, other), times = fmin(left / cost, most_times);
  return times > 1 && times * spent >= cost;
}

/* An attempt first gets as much work as its set-up took. It is then looked at about
 * eight times as its iterations double. */
bool chooser_is_impatient(spmv_solver *solver) {
  enum { FEWEST_ITERATIONS = 4 };
  struct chooser *chooser = &solver->chooser;
  const int64_t iterations = spmv_solver_iterations(solver) - chooser->began;
  if (chooser->attempts.count < 2 || iterations < FEWEST_ITERATIONS ||
      iterations % ((int64_t)1 << (bit_length((uint64_t)iterations) - 3)))
    return false;
  const struct attempt *current = current_of(chooser);
  const double own = spent_on_attempt(solver), spent = chooser->spent_before + own,
               left = work_left(solver);
  if (own < share_of_set_up(solver, current))
    return false;
  for (int n = 0; (n = cheapest_other(solver)) >= 0;) {
    if (!would_pay(solver, &chooser->attempts.at[n], spent, left))
      return false;
    if (!learns_more(solver, &chooser->attempts.at[n]))
      return true;
  }
  return false;
}

/* CG finds out what a sample cannot. Returns whether that has changed the list. */
static bool corrects_traits(spmv_solver *solver) {
  struct chooser *chooser = &solver->chooser;
  const bool is_unsymmetric = solver->iteration.trouble == LOSES_CONJUGACY;
  if (solver->method != &cg_method || solver->options.method || solver->options.preconditioner ||
      has_callers_preconditioner(solver) || !(is_unsymmetric || solver->outcome == SPMV_BREAKDOWN))
    return false;
  chooser->traits.hermitian = !is_unsymmetric;
  chooser->traits.one_sign = is_unsymmetric;
  chooser->traits.factors_cheaply = false;
  list_again(solver);
  return true;
}

bool chooser_moves_on(spmv_solver *solver, spmv_status *status) {
  struct chooser *chooser = &solver->chooser;
  const int64_t iterations = spmv_solver_iterations(solver);
  if (*status != SPMV_ERROR_NO_CONVERGENCE || !chooser->attempts.count ||
      solver->outcome == SPMV_STOPPED || solver->is_hopeless ||
      (solver->names_iterations && iterations >= solver->options.iterations))
    return false;
  chooser->looks_singular |= solver->method->is_direct && solver->outcome == SPMV_BREAKDOWN;
  if (cheapest_other(solver) < 0) {
    if (chooser->looks_singular && solver->outcome != SPMV_NOT_FINITE)
      *status = give_up_with(solver, SPMV_BREAKDOWN,
                             "the matrix looks singular to sparse LU, and no iteration has found a "
                             "solution either. Check that the system has one");
    return false;
  }
  const bool was_slow = solver->iteration.trouble == TOO_SLOW;
  current_of(chooser)->has_failed = !was_slow;
  chooser->spent_before += spent_on_attempt(solver);
  /* Its rate is likely to worsen. Nor is it taken up again before the work so far has doubled. */
  current_of(chooser)->left =
      was_slow ? fmax(4 * work_left(solver), 2 * MOST_TIMES * chooser->spent_before) : 0;
  tell_of_ending(chooser, was_slow, iterations - chooser->began);
  const int next = corrects_traits(solver) ? 0 : cheapest_other(solver);
  tell_of(chooser, ", so it went on with ", &chooser->attempts.at[next]);
  char ending[MESSAGE_BYTES];
  snprintf(ending, sizeof ending, "%s", spmv_last_error());
  const spmv_status entered = enter(solver, next);
  if (entered) {
    *status = current_of(chooser)->ruled_out ? FAIL(*status, "%s", ending) : entered;
    return false;
  }
  solver->earlier_iterations = solver->names_iterations ? 0 : iterations;
  chooser->began = iterations;
  chooser->spent_before += share_of_set_up(solver, current_of(chooser));
  return true;
}
