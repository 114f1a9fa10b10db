#include "solvers/refinement.h"

#include "base/memory.h"
#include "solvers/diagnosis.h"

/* Refinement ends when this many corrections in a row have failed to halve the residual. */
enum { MOST_VAIN_CORRECTIONS = 3 };

/* A stiff body that is held only by soft surroundings is misplaced by about the share of the load
 * that the plain residual is. So no more than this share is ever excused as rounding. */
static const double most_excused = 1e-3;

/* It starts zeroed, and its vectors are made only if they are needed. */
struct refinement {
  void *r, *previous;
  struct residuals residuals; /* the norms of r */
  double load; /* the plain norm of b once the boundary rows are eliminated, relative to b's own */
};

/* Undoing the scale is exact, unless an element overflows or underflows. This does that damage to
 * x now, so that what is checked is what the caller will get. Returns whether there was any. */
static bool round_as_returned(const struct system *system) {
  const double scale = system->scale, inverse = 1 / scale;
  bool changed = false;
  for (int64_t i = 0; i < system->reals; i++) {
    const double value = real_at(system->x, system->type, i), unscaled = inverse * value,
                 returned = scale * (system->type & SPMV_FLOAT ? (float)unscaled : unscaled);
    if (returned != value && isfinite(value)) {
      set_real(system->x, system->type, i, returned);
      changed = true;
    }
  }
  return changed;
}

/* Whether the method's own residual would meet the tolerance even after the worst rounding. That
 * has no bound if the method's matrix may differ from the caller's: by scaling, by rounding, or
 * because the caller can change it in place. */
static bool is_surely_solved(const spmv_solver *solver, const struct system *system) {
  const struct options *options = &solver->options;
  if (is_uneven(&solver->rows.weights) || options->memory == MEMORY_IN_PLACE || options->storage ||
      options->symmetry)
    return false;
  const struct norms gain = solver->rows.rounding_gain, unit = solver->size_of_b;
  const double largest = largest_in(system, system->x),
               allowed = solver->tolerance / (1 + 4 * epsilon_of(solver));
  return solver->residual.plain + gain.plain * largest / unit.plain <= allowed &&
         solver->residual.scaled + gain.scaled * largest / unit.scaled <= allowed;
}

/* Some of the tolerance is left for the rounding of x + d. One correction cannot be expected to
 * gain more than about half of the type's digits. */
static double goal_of_correction(const spmv_solver *solver, const struct residual *residual) {
  const double tolerance = solver->tolerance;
  return fmax(fmax(tolerance / 2, 0.95 * tolerance - residual->rounding),
              residual->size * sqrt(epsilon_of(solver)));
}

/* Solves A d = r, and adds d to x. The x that there was is kept, in case d makes it worse. */
static spmv_status correct(spmv_solver *solver, const struct system *system,
                           struct refinement *on) {
  if (!on->previous && !(on->previous = allocate(1, system->bytes)))
    return SPMV_ERROR_MEMORY;
  solver->goal = (struct norms){goal_of_correction(solver, &on->residuals.plain),
                                goal_of_correction(solver, &on->residuals.scaled)};
  memcpy(on->previous, system->x, system->bytes);
  memset(system->x, 0, system->bytes);
  solve_boundary_rows(&solver->rows, solver->matrix, on->r, system->x);
  const spmv_status status = solver->method->solve(solver, on->r, system->x);
  add_scaled(system, system->x, on->previous, 1);
  solver->residual = (struct norms){NAN, NAN}; /* the method's was that of d, not of x */
  return status;
}

/* How x stands, judged by its accurate residual. */
struct verdict {
  struct residual residual; /* in the norm that is further from the tolerance */
  double bound;             /* on the size of that */
  bool singular;
};

/* Rounding in heavy rows is excused if it is far above the tolerance, or if this is the last word.
 * The plain residual of a system that is solved to its last bits is often a tenth of `rounding`. */
static struct verdict judge(const spmv_solver *solver, const struct refinement *on, bool last) {
  const struct residual *plain = &on->residuals.plain, *scaled = &on->residuals.scaled;
  const bool uneven = is_uneven(&solver->rows.weights),
             excused = uneven && (last || plain->rounding > 10 * solver->tolerance) &&
                       plain->size + plain->rounding <= most_excused * on->load;
  const double plain_bound = excused ? plain->excess : solver->residual.plain;
  const bool singular = looks_singular(uneven ? scaled : plain),
             by_scaled = singular ? uneven : !(plain_bound >= solver->residual.scaled);
  return (struct verdict){by_scaled ? *scaled : *plain,
                          by_scaled ? solver->residual.scaled : plain_bound, singular};
}

static bool is_solved(const spmv_solver *solver, struct verdict verdict) {
  return verdict.bound <= solver->tolerance && !verdict.singular;
}

/* Sets on->r and its norms, and solver->residual to bounds on those. */
static void measure(spmv_solver *solver, const struct system *system, struct refinement *on) {
  const struct residuals found = on->residuals =
      accurate_residual(solver, system->b, system->x, largest_in(system, system->x), on->r);
  solver->residual =
      (struct norms){found.plain.size + found.plain.error, found.scaled.size + found.scaled.error};
}

static spmv_status refuse_range(spmv_solver *solver, spmv_outcome outcome, const char *extreme) {
  return give_up_with(solver, outcome, "the solution is too %s for its type; scale b%s", extreme,
                      solver->workspace.type & SPMV_FLOAT ? ", or solve it in double" : "");
}

/* Makes room for the residual, and finds the load. */
static spmv_status prepare_to_measure(spmv_solver *solver, const struct system *system,
                                      struct refinement *on) {
  on->load = 1;
  if (!(on->r = allocate(1, system->bytes)))
    return SPMV_ERROR_MEMORY;
  if (!is_uneven(&solver->rows.weights) || !solver->rows.boundary_count)
    return SPMV_OK;
  void *boundary_values = allocate_zeroed(1, system->bytes);
  if (!boundary_values)
    return SPMV_ERROR_MEMORY;
  solve_boundary_rows(&solver->rows, solver->matrix, system->b, boundary_values);
  on->load = fmax(1, accurate_residual(solver, system->b, boundary_values, 0, on->r).plain.size);
  free(boundary_values);
  return SPMV_OK;
}

/* Ends a refinement that has failed. The last correction is undone unless it has brought the
 * residual within what it was `before`. */
static spmv_status settle(spmv_solver *solver, const struct system *system, struct refinement *on,
                          double before) {
  if (on->previous && !(judge(solver, on, false).bound <= before)) {
    memcpy(system->x, on->previous, system->bytes);
    measure(solver, system, on);
  }
  const struct verdict verdict = judge(solver, on, true);
  return is_solved(solver, verdict) ? SPMV_OK : explain_failure(solver, &verdict.residual);
}

/* x has no part in a null space that was given. In one that was found, it has the part that the
 * guess had. */
static void leave_out_null_space(const spmv_solver *solver, const struct system *system) {
  const bool keeps_guess = !solver->null.is_given && system->guess_scale != 0;
  if (keeps_guess)
    add_scaled(system, system->x, system->guess, -system->guess_scale);
  null_share(&solver->null, system->x, system->type, true);
  if (keeps_guess)
    add_scaled(system, system->x, system->guess, system->guess_scale);
}

/* `status` is that of the method's first run. */
static spmv_status refine(spmv_solver *solver, const struct system *system, struct refinement *on,
                          spmv_status status) {
  double least = INFINITY, before = INFINITY;
  for (int vain = 0; !status || status == SPMV_ERROR_NO_CONVERGENCE;) {
    if (solver->iteration.trouble == TOO_SLOW)
      return status;
    if (solver->null.basis)
      leave_out_null_space(solver, system);
    if (is_uneven(&solver->rows.weights))
      solve_boundary_rows(&solver->rows, solver->matrix, system->b, system->x);
    const bool out_of_range = round_as_returned(system);
    if (!status && !out_of_range && !solver->null.basis && is_surely_solved(solver, system))
      return SPMV_OK;
    if (!on->r)
      TRY(prepare_to_measure(solver, system, on));
    measure(solver, system, on);
    const struct verdict verdict = judge(solver, on, false);
    if (!status && out_of_range && !isfinite(verdict.bound))
      return refuse_range(solver, SPMV_NOT_FINITE, "large");
    /* The direct method has no estimates of its own, so its history holds the true residuals. */
    if (solver->method->is_direct && !status)
      status = note_residual(solver, verdict.bound, verdict.bound <= solver->tolerance);
    if (status && (status != SPMV_ERROR_NO_CONVERGENCE || solver->outcome == SPMV_STOPPED))
      return status;
    if (is_solved(solver, verdict))
      return SPMV_OK;
    vain = verdict.bound < least / 2 ? 0 : vain + 1;
    least = fmin(least, verdict.bound);
    if (!status && vain == MOST_VAIN_CORRECTIONS && out_of_range)
      return refuse_range(solver, SPMV_NOT_CONVERGED, "small");
    if (status || vain == MOST_VAIN_CORRECTIONS || !isfinite(verdict.bound) || verdict.singular)
      return settle(solver, system, on, before);
    before = verdict.bound;
    status = correct(solver, system, on);
  }
  return status;
}

spmv_status solve_and_refine(spmv_solver *solver, const struct system *system,
                             bool has_head_start) {
  struct refinement refinement = {0};
  const spmv_status status = refine(solver, system, &refinement,
                                    has_head_start && solver->method->is_direct
                                        ? SPMV_OK
                                        : solver->method->solve(solver, system->b, system->x));
  free(refinement.r);
  free(refinement.previous);
  return status;
}
