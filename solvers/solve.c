/* spmv_solve: scales the system, runs the method, and decides whether its answer is a solution.
 *
 * A residual computed in the matrix's precision can be small, or even zero, only through rounding.
 * So it is trusted only if it meets the tolerance with the largest possible error added. Otherwise
 * it is computed accurately. If that is too large, the method solves A d = r for a correction to x,
 * which is iterative refinement. */
#include "base/memory.h"
#include "solvers/diagnosis.h"

/* Refinement ends when this many corrections in a row have failed to halve the residual. */
enum { MOST_VAIN_CORRECTIONS = 3 };

/* One call's vectors, on the host. Squares of a very large or small b would overflow or vanish, so
 * b and x are multiplied by `scale` while the method works. */
struct system {
  unsigned type;
  int64_t reals; /* in each vector; a complex element has two */
  size_t bytes;
  double scale;
  void *x;            /* the caller's own array; the rest belong to the system */
  void *b, *guess;    /* the guess is kept as it was given */
  void *r, *previous; /* made only if they are needed, to refine x */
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

/* Whether the method's own residual would meet the tolerance even after the worst rounding. */
static bool is_surely_solved(const spmv_solver *solver, const struct system *system) {
  const double error = solver->rounding_gain * largest_in(system, system->x) / solver->size_of_b;
  return solver->residual * (1 + epsilon_of(solver)) + error <= solver->settings.tolerance;
}

/* Solves A d = r, and adds d to x. The x that there was is kept, in case d makes it worse. */
static spmv_status correct(spmv_solver *solver, struct system *system) {
  if (!system->previous && !(system->previous = allocate(1, system->bytes)))
    return SPMV_ERROR_MEMORY;
  /* Half of the tolerance is left for the rounding of x + d. One correction cannot be expected to
   * gain more than about half of the type's digits. */
  solver->goal = fmax(solver->settings.tolerance / 2, solver->residual * sqrt(epsilon_of(solver)));
  memcpy(system->previous, system->x, system->bytes);
  memset(system->x, 0, system->bytes);
  const spmv_status status = solver->settings.method->solve(solver, system->r, system->x);
  for (int64_t i = 0; i < system->reals; i++)
    set_real(system->x, system->type, i,
             real_at(system->x, system->type, i) + real_at(system->previous, system->type, i));
  solver->residual = NAN; /* the method's was that of d, not of x */
  return status;
}

/* Sets system->r, and solver->residual to a bound on its norm. */
static struct residual measure(spmv_solver *solver, const struct system *system) {
  const struct residual residual = accurate_residual(solver, system->b, system->x, system->r);
  solver->residual = residual.size + residual.error;
  return residual;
}

static spmv_status refuse_range(spmv_solver *solver, spmv_outcome outcome, const char *extreme) {
  return give_up_with(solver, outcome, "the solution is too %s for its type; scale b%s", extreme,
                      solver->ops.type & SPMV_FLOAT ? ", or solve it in double" : "");
}

static spmv_status solve_and_refine(spmv_solver *solver, struct system *system) {
  spmv_status status = solver->settings.method->solve(solver, system->b, system->x);
  double least = INFINITY, before = INFINITY;
  for (int vain = 0; !status || status == SPMV_ERROR_NO_CONVERGENCE;) {
    const bool out_of_range = round_as_returned(system);
    if (!status && !out_of_range && is_surely_solved(solver, system))
      return SPMV_OK;
    if (!system->r && !(system->r = allocate(1, system->bytes)))
      return SPMV_ERROR_MEMORY;
    struct residual residual = measure(solver, system);
    if (!status && out_of_range && !isfinite(solver->residual))
      return refuse_range(solver, SPMV_NOT_FINITE, "large");
    /* The direct method has no estimates of its own, so its history holds the true residuals. */
    if (solver->settings.method == &d4_direct_method && !status)
      status = note_residual(solver, solver->residual);
    if (status && (status != SPMV_ERROR_NO_CONVERGENCE || solver->outcome == SPMV_STOPPED))
      return status;
    if (solver->residual <= solver->settings.tolerance && !looks_singular(&residual))
      return SPMV_OK;
    vain = solver->residual < least / 2 ? 0 : vain + 1;
    least = fmin(least, solver->residual);
    if (!status && vain == MOST_VAIN_CORRECTIONS && out_of_range)
      return refuse_range(solver, SPMV_NOT_CONVERGED, "small");
    if (status || vain == MOST_VAIN_CORRECTIONS || !isfinite(solver->residual) ||
        looks_singular(&residual)) {
      if (system->previous && !(solver->residual <= before)) {
        memcpy(system->x, system->previous, system->bytes);
        residual = measure(solver, system);
      }
      return explain_failure(solver, &residual);
    }
    before = solver->residual;
    status = correct(solver, system);
  }
  return status;
}

/* Scales b to about 1, and the guess with it. The scale is a power of two, so that it rounds
 * nothing, and its inverse is in range too. */
static void scale_system(spmv_solver *solver, struct system *system, const void *b,
                         double largest) {
  int exponent = 0;
  double squares = 0;
  frexp(largest, &exponent);
  system->scale = ldexp(1, (int)-clamp(exponent, -1000, 1000));
  scale_vector(system, system->b, b, system->scale);
  for (int64_t i = 0; i < system->reals; i++)
    squares += real_at(system->b, system->type, i) * real_at(system->b, system->type, i);
  solver->size_of_b = sqrt(squares);
  scale_vector(system, system->x, system->guess, system->scale);
  /* A guess that overflows is far worse than none. */
  if (!isfinite(largest_in(system, system->x)))
    memset(system->x, 0, system->bytes);
}

static spmv_status solve_system(spmv_solver *solver, struct system *system, const void *b) {
  const double largest = largest_in(system, b);
  if (largest == 0) {
    if (system->bytes)
      memset(system->x, 0, system->bytes);
    return note_residual(solver, solver->residual = 0);
  }
  if (!isfinite(largest))
    return give_up_with(solver, SPMV_NOT_FINITE, "b holds an Inf or NaN");
  if (solver->settings.method != &d4_direct_method && !isfinite(largest_in(system, system->x)))
    return give_up_with(solver, SPMV_NOT_FINITE,
                        "x holds an Inf or NaN; it is the first guess, so set it to 0 if there is "
                        "none");
  system->b = allocate(1, system->bytes);
  system->guess = allocate_copy(system->x, 1, system->bytes);
  if (!system->b || !system->guess)
    return SPMV_ERROR_MEMORY;
  scale_system(solver, system, b, largest);
  const spmv_status status = solve_and_refine(solver, system);
  const bool has_iterate =
      !status || (status == SPMV_ERROR_NO_CONVERGENCE && solver->outcome != SPMV_NOT_FINITE &&
                  isfinite(solver->residual));
  if (has_iterate) {
    scale_vector(system, system->x, system->x, 1 / system->scale);
  } else {
    memcpy(system->x, system->guess, system->bytes);
    solver->residual = NAN;
  }
  return status;
}

spmv_status spmv_solve(spmv_solver *solver, const void *b, void *x) {
  TRY(start_call(solver));
  if (!solver->settings.method->solve)
    return FAIL(SPMV_ERROR_ARGUMENT, "a solver with method=walk is for spmv_rank");
  const int64_t rows = solver->matrix->rows;
  if (rows && !(b && x))
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", b ? "x" : "b");
  const unsigned type = solver->ops.type;
  struct system system = {type, rows * components(type), (size_t)rows * value_size(type), .x = x};
  traps_mask(&solver->traps);
  const spmv_status status = solve_system(solver, &system, b);
  traps_restore(&solver->traps);
  free(system.b);
  free(system.guess);
  free(system.r);
  free(system.previous);
  if (status != SPMV_ERROR_NO_CONVERGENCE)
    solver->outcome = status ? SPMV_UNSOLVED : SPMV_CONVERGED;
  return status;
}
