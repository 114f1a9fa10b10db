/* spmv_solve: scales the system, runs the method, and decides whether its answer is a solution.
 *
 * An answer is a solution if its residual meets the tolerance in both of the norms of rows.h. If
 * the rows are uneven, rounding in the heavy ones may put the plain norm out of reach. Only what is
 * in excess of that rounding then counts.
 *
 * A residual computed in the matrix's precision can be small, or even zero, only through rounding.
 * So it is trusted only if it meets the tolerance with the largest possible error added. Otherwise
 * it is computed accurately. If that is too large, the method solves A d = r for a correction to x,
 * which is iterative refinement. */
#include "base/memory.h"
#include "solvers/diagnosis.h"

#include <inttypes.h>

/* Refinement ends when this many corrections in a row have failed to halve the residual. */
enum { MOST_VAIN_CORRECTIONS = 3 };

/* A stiff body that is held only by soft surroundings is misplaced by about the share of the load
 * that the plain residual is. So no more than this share is ever excused as rounding. */
static const double most_excused = 1e-3;

/* One call's vectors, on the host. Squares of a very large or small b would overflow or vanish, so
 * b and x are multiplied by `scale` while the method works. */
struct system {
  unsigned type;
  int64_t reals; /* in each vector; a complex element has two */
  size_t bytes;
  double scale, guess_scale;  /* The second is 0 if the guess is of no use. */
  void *x;                    /* the caller's own array; the rest belong to the system */
  void *b, *guess;            /* the guess is kept as it was given */
  void *r, *previous;         /* made only if they are needed, to refine x */
  struct residuals residuals; /* the norms of r */
  double load; /* the plain norm of b once the boundary rows are eliminated, relative to b's own */
};

/* The largest magnitude, or infinity if there is an Inf or NaN. */
static double largest_in(const struct system *system, const void *vector) {
  double largest = 0, zero_if_finite = 0;
#pragma omp simd reduction(max : largest) reduction(+ : zero_if_finite)
  for (int64_t i = 0; i < system->reals; i++) {
    const double magnitude = fabs(real_at(vector, system->type, i));
    largest = magnitude > largest ? magnitude : largest;
    zero_if_finite += 0 * magnitude;
  }
  return zero_if_finite == 0 ? largest : INFINITY;
}

static void scale_vector(const struct system *system, void *to, const void *from, double scale) {
  for (int64_t i = 0; i < system->reals; i++)
    set_real(to, system->type, i, scale * real_at(from, system->type, i));
}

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
               allowed = solver->options.tolerance / (1 + 4 * epsilon_of(solver));
  return solver->residual.plain + gain.plain * largest / unit.plain <= allowed &&
         solver->residual.scaled + gain.scaled * largest / unit.scaled <= allowed;
}

/* Some of the tolerance is left for the rounding of x + d. One correction cannot be expected to
 * gain more than about half of the type's digits. */
static double goal_of_correction(const spmv_solver *solver, const struct residual *residual) {
  const double tolerance = solver->options.tolerance;
  return fmax(fmax(tolerance / 2, 0.95 * tolerance - residual->rounding),
              residual->size * sqrt(epsilon_of(solver)));
}

/* Solves A d = r, and adds d to x. The x that there was is kept, in case d makes it worse. */
static spmv_status correct(spmv_solver *solver, struct system *system) {
  if (!system->previous && !(system->previous = allocate(1, system->bytes)))
    return SPMV_ERROR_MEMORY;
  solver->goal = (struct norms){goal_of_correction(solver, &system->residuals.plain),
                                goal_of_correction(solver, &system->residuals.scaled)};
  memcpy(system->previous, system->x, system->bytes);
  memset(system->x, 0, system->bytes);
  solve_boundary_rows(&solver->rows, solver->matrix, system->r, system->x);
  const spmv_status status = solver->method->solve(solver, system->r, system->x);
  for (int64_t i = 0; i < system->reals; i++)
    set_real(system->x, system->type, i,
             real_at(system->x, system->type, i) + real_at(system->previous, system->type, i));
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
static struct verdict judge(const spmv_solver *solver, const struct system *system, bool last) {
  const struct residual *plain = &system->residuals.plain, *scaled = &system->residuals.scaled;
  const bool uneven = is_uneven(&solver->rows.weights),
             excused = uneven && (last || plain->rounding > 10 * solver->options.tolerance) &&
                       plain->size + plain->rounding <= most_excused * system->load;
  const double plain_bound = excused ? plain->excess : solver->residual.plain;
  const bool singular = looks_singular(uneven ? scaled : plain),
             by_scaled = singular ? uneven : !(plain_bound >= solver->residual.scaled);
  return (struct verdict){by_scaled ? *scaled : *plain,
                          by_scaled ? solver->residual.scaled : plain_bound, singular};
}

static bool is_solved(const spmv_solver *solver, struct verdict verdict) {
  return verdict.bound <= solver->options.tolerance && !verdict.singular;
}

/* Sets system->r and its norms, and solver->residual to bounds on those. */
static void measure(spmv_solver *solver, struct system *system) {
  const struct residuals found = system->residuals =
      accurate_residual(solver, system->b, system->x, largest_in(system, system->x), system->r);
  solver->residual =
      (struct norms){found.plain.size + found.plain.error, found.scaled.size + found.scaled.error};
}

static spmv_status refuse_range(spmv_solver *solver, spmv_outcome outcome, const char *extreme) {
  return give_up_with(solver, outcome, "the solution is too %s for its type; scale b%s", extreme,
                      solver->workspace.type & SPMV_FLOAT ? ", or solve it in double" : "");
}

/* Makes room for the residual, and finds the load. */
static spmv_status prepare_to_measure(spmv_solver *solver, struct system *system) {
  system->load = 1;
  if (!(system->r = allocate(1, system->bytes)))
    return SPMV_ERROR_MEMORY;
  if (!is_uneven(&solver->rows.weights) || !solver->rows.boundary_count)
    return SPMV_OK;
  void *boundary_values = allocate_zeroed(1, system->bytes);
  if (!boundary_values)
    return SPMV_ERROR_MEMORY;
  solve_boundary_rows(&solver->rows, solver->matrix, system->b, boundary_values);
  system->load =
      fmax(1, accurate_residual(solver, system->b, boundary_values, 0, system->r).plain.size);
  free(boundary_values);
  return SPMV_OK;
}

/* Ends a refinement that has failed. The last correction is undone unless it has brought the
 * residual within what it was `before`. */
static spmv_status settle(spmv_solver *solver, struct system *system, double before) {
  if (system->previous && !(judge(solver, system, false).bound <= before)) {
    memcpy(system->x, system->previous, system->bytes);
    measure(solver, system);
  }
  const struct verdict verdict = judge(solver, system, true);
  return is_solved(solver, verdict) ? SPMV_OK : explain_failure(solver, &verdict.residual);
}

/* x has no part in a null space that was given. In one that was found, it has the part that the
 * guess had. */
static void leave_out_null_space(const spmv_solver *solver, const struct system *system) {
  for (int sign = -1; sign <= 1; sign += 2) {
    for (int64_t i = 0; !solver->null.is_given && i < system->reals; i++)
      set_real(system->x, system->type, i,
               real_at(system->x, system->type, i) +
                   sign * system->guess_scale * real_at(system->guess, system->type, i));
    if (sign < 0)
      null_share(&solver->null, system->x, system->type, true);
  }
}

static spmv_status solve_and_refine(spmv_solver *solver, struct system *system) {
  spmv_status status = solver->method->solve(solver, system->b, system->x);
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
    if (!system->r)
      TRY(prepare_to_measure(solver, system));
    measure(solver, system);
    const struct verdict verdict = judge(solver, system, false);
    if (!status && out_of_range && !isfinite(verdict.bound))
      return refuse_range(solver, SPMV_NOT_FINITE, "large");
    /* The direct method has no estimates of its own, so its history holds the true residuals. */
    if (solver->method->is_direct && !status)
      status = note_residual(solver, verdict.bound, verdict.bound <= solver->options.tolerance);
    if (status && (status != SPMV_ERROR_NO_CONVERGENCE || solver->outcome == SPMV_STOPPED))
      return status;
    if (is_solved(solver, verdict))
      return SPMV_OK;
    vain = verdict.bound < least / 2 ? 0 : vain + 1;
    least = fmin(least, verdict.bound);
    if (!status && vain == MOST_VAIN_CORRECTIONS && out_of_range)
      return refuse_range(solver, SPMV_NOT_CONVERGED, "small");
    if (status || vain == MOST_VAIN_CORRECTIONS || !isfinite(verdict.bound) || verdict.singular)
      return settle(solver, system, before);
    before = verdict.bound;
    status = correct(solver, system);
  }
  return status;
}

/* Scales W b to about 1, and the guess with it. The scale is a power of two, so that it rounds
 * nothing, and its inverse is in range too. The weights and b may each span most of the range, so b
 * is weighed only after its own largest element has been scaled to about 1. */
static void scale_system(spmv_solver *solver, struct system *system, const void *b,
                         double largest) {
  const struct row_weights *weights = &solver->rows.weights;
  const int parts = components(system->type);
  const int exponent = (int)clamp(ilogb(largest) + 1, -1000, 1000);
  const double first_scale = ldexp(1, -exponent);
  struct norms squares = {0};
  for (int64_t i = 0; i < solver->matrix->rows; i++)
    for (int part = 0; part < parts; part++) {
      const double plain = first_scale * real_at(b, system->type, i * parts + part),
                   scaled = plain * weight_of(weights, system->type, i);
      squares.plain += plain * plain;
      squares.scaled += scaled * scaled;
    }
  const int shift = is_uneven(weights) ? ilogb(squares.scaled / squares.plain) / 2 : 0;
  system->scale = ldexp(1, (int)-clamp((int64_t)exponent + shift, -1000, 1000));
  solver->size_of_b = (struct norms){sqrt(squares.plain) * (system->scale / first_scale),
                                     sqrt(squares.scaled) * (system->scale / first_scale)};
  scale_vector(system, system->b, b, system->scale);
}

static void start_from_guess(const spmv_solver *solver, struct system *system) {
  scale_vector(system, system->x, system->guess, system->guess_scale = system->scale);
  solve_boundary_rows(&solver->rows, solver->matrix, system->b, system->x);
  /* A guess that overflows is far worse than none. */
  if (!isfinite(largest_in(system, system->x))) {
    memset(system->x, 0, system->bytes);
    system->guess_scale = 0;
  }
}

/* Each attempt starts where the last one ended, unless that made the residual larger. CG lessens
 * the error even then. */
static spmv_status try_in_turn(spmv_solver *solver, struct system *system) {
  TRY(chooser_begin(solver));
  start_from_guess(solver, system);
  for (;;) {
    spmv_status status = solve_and_refine(solver, system);
    const struct iteration last = solver->iteration;
    const bool has_gained =
        last.trouble == TOO_SLOW
            ? solver->method == &cg_method || last.estimate < last.first
            : solver->residual.scaled < 1 && solver->outcome == SPMV_NOT_CONVERGED;
    if (!chooser_moves_on(solver, &status))
      return status;
    if (!has_gained)
      start_from_guess(solver, system);
    free(system->previous);
    system->previous = NULL;
    solver->iteration = (struct iteration){0};
    solver->outcome = SPMV_UNSOLVED;
    solver->goal = (struct norms){solver->options.tolerance, solver->options.tolerance};
  }
}

/* The part of b in the adjoint's null space cannot be met. It is left out if the caller has named
 * that space. */
static spmv_status balance(spmv_solver *solver, struct system *system) {
  const struct null_space *null = &solver->null;
  const double share =
      null->is_left ? null_share(null, system->b, system->type, null->is_given) : 0;
  if (null->is_given && share > 0.5) /* What is left must not be the rounding of what was taken. */
    null_share(null, system->b, system->type, true);
  solver->imbalance = null->is_given ? share : 0;
  if (null->is_given || share <= solver->options.tolerance)
    return SPMV_OK;
  return give_up_with(
      solver, SPMV_BREAKDOWN,
      "b is out of balance. The matrix looks singular, since its rows and columns sum to zero, so "
      "b "
      "must too; but its "
      "mean is %.1e of its size. Subtract that mean, or give the constant vector as the null space",
      share);
}

/* An absolute tolerance above |b| is met by the relative one of 1. */
static void choose_tolerance(spmv_solver *solver, const struct system *system) {
  if (solver->relative_tolerance == 0 && solver->absolute_tolerance == 0)
    return;
  const double share = solver->absolute_tolerance * (system->scale / solver->size_of_b.plain),
               tolerance = fmax(fmax(solver->relative_tolerance, fmin(share, 1)), DBL_MIN);
  solver->options.tolerance = tolerance;
  solver->goal = (struct norms){tolerance, tolerance};
}

static spmv_status solve_system(spmv_solver *solver, struct system *system, const void *b) {
  const double largest = largest_in(system, b);
  if (largest == 0) {
    if (system->bytes)
      memset(system->x, 0, system->bytes);
    solver->residual = (struct norms){0};
    return note_residual(solver, 0, true);
  }
  if (!isfinite(largest))
    return give_up_with(solver, SPMV_NOT_FINITE, "b holds an Inf or NaN");
  if (!(solver->options.method && solver->method->is_direct) &&
      !isfinite(largest_in(system, system->x)))
    return give_up_with(solver, SPMV_NOT_FINITE,
                        "x holds an Inf or NaN; it is the first guess, so set it to 0 if there is "
                        "none");
  /* In place, the caller may have changed the values since the last solve. */
  if (solver->options.memory == MEMORY_IN_PLACE)
    TRY(rows_measure(&solver->rows, solver->matrix, solver->workspace.threads));
  system->b = allocate(1, system->bytes);
  system->guess = allocate_copy(system->x, 1, system->bytes);
  if (!system->b || !system->guess)
    return SPMV_ERROR_MEMORY;
  scale_system(solver, system, b, largest);
  choose_tolerance(solver, system);
  spmv_status status = balance(solver, system);
  if (!status)
    status = try_in_turn(solver, system);
  chooser_end(solver, status);
  const bool has_iterate =
      !status || (status == SPMV_ERROR_NO_CONVERGENCE && solver->outcome != SPMV_NOT_FINITE &&
                  isfinite(solver->residual.plain));
  if (has_iterate) {
    scale_vector(system, system->x, system->x, 1 / system->scale);
  } else {
    memcpy(system->x, system->guess, system->bytes);
    solver->residual = (struct norms){NAN, NAN};
  }
  return status;
}

spmv_status spmv_solve(spmv_solver *solver, const void *b, void *x) {
  TRY(start_call(solver));
  if (!solver->method->solve)
    return FAIL(SPMV_ERROR_ARGUMENT, "a solver with method=walk is for spmv_rank");
  const int64_t rows = solver->matrix->rows;
  if (rows && !(b && x))
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", b ? "x" : "b");
  const unsigned type = solver->workspace.type;
  struct system system = {type, rows * components(type), (size_t)rows * value_size(type), .x = x};
  traps_mask(&solver->traps);
  const double tolerance = solver->options.tolerance;
  const spmv_status status = solve_system(solver, &system, b);
  solver->options.tolerance = tolerance;
  traps_restore(&solver->traps);
  free(system.b);
  free(system.guess);
  free(system.r);
  free(system.previous);
  if (status != SPMV_ERROR_NO_CONVERGENCE)
    solver->outcome = status ? SPMV_UNSOLVED : SPMV_CONVERGED;
  return status;
}

/* Copies one vector of a block. */
static void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                         int64_t rows, size_t size) {
  for (int64_t i = 0; i < rows; i++)
    copy_value(to + (size_t)(i * to_stride) * size, from + (size_t)(i * from_stride) * size, size);
}

spmv_status spmv_solve_many(spmv_solver *solver, spmv_order order, int64_t vectors, const void *B,
                            int64_t ldb, void *X, int64_t ldx) {
  TRY(start_call(solver));
  const bool by_rows = order == SPMV_ROW_MAJOR;
  const int64_t rows = solver->matrix->rows, least = by_rows ? vectors : rows;
  const size_t size = value_size(solver->workspace.type);
  if (!by_rows && order != SPMV_COLUMN_MAJOR)
    return FAIL(SPMV_ERROR_ARGUMENT, "the order is %d, which is neither of the two", (int)order);
  if (vectors < 0 || ldb < least || ldx < least)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "vectors must be at least 0, and ldb and ldx at least %" PRId64, least);
  if (rows && vectors && !(B && X))
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", B ? "X" : "B");
  char *b = allocate(2 * rows, size), *x = b ? b + (size_t)rows * size : NULL;
  spmv_status status = b ? SPMV_OK : SPMV_ERROR_MEMORY;
  solver->outcome = status ? SPMV_UNSOLVED : SPMV_CONVERGED;
  for (int64_t v = 0; !status && rows && v < vectors; v++) {
    char *column = (char *)X + (size_t)(by_rows ? v : v * ldx) * size;
    copy_strided(b, 1, (const char *)B + (size_t)(by_rows ? v : v * ldb) * size, by_rows ? ldb : 1,
                 rows, size);
    copy_strided(x, 1, column, by_rows ? ldx : 1, rows, size);
    if ((status = spmv_solve(solver, b, x)))
      record_failure(status, "%s (for vector %" PRId64 ", counting from 1)", spmv_last_error(),
                     v + 1);
    copy_strided(column, by_rows ? ldx : 1, x, 1, rows, size);
  }
  free(b);
  return status;
}
