#include "solvers/system.h"

#include "base/memory.h"
#include "matrix/number.h"

double largest_in(const struct system *system, const void *vector) {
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

void add_scaled(const struct system *system, void *to, const void *from, double scale) {
  for (int64_t i = 0; i < system->reals; i++)
    set_real(to, system->type, i,
             real_at(to, system->type, i) + scale * real_at(from, system->type, i));
}

/* Scales W b to about 1, and the guess with it. The scale is a power of two, so that it rounds
 * nothing, and its inverse is in range too. The weights and b may each span most of the range, so b
 * is weighed only after its own largest element has been scaled to about 1. */
static void scale_system(const spmv_solver *solver, struct system *system, const void *b,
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
  /* The vectors of a batch share one residual, so they are given about the same norm. */
  const int shift = ilogb((is_uneven(weights) ? squares.scaled : squares.plain) /
                          (solver->width > 1 ? 1 : squares.plain)) /
                    2;
  system->scale = ldexp(1, (int)-clamp((int64_t)exponent + shift, -1000, 1000));
  system->size_of_b = (struct norms){sqrt(squares.plain) * (system->scale / first_scale),
                                     sqrt(squares.scaled) * (system->scale / first_scale)};
  scale_vector(system, system->b, b, system->scale);
}

/* The part of b in the adjoint's null space cannot be met. It is left out if the caller has named
 * that space. */
static spmv_status balance(spmv_solver *solver, struct system *system) {
  const struct null_space *null = &solver->null;
  const double share =
      null->is_left ? null_share(null, system->b, system->type, null->is_given) : 0;
  if (null->is_given && share > 0.5) /* What is left must not be the rounding of what was taken. */
    null_share(null, system->b, system->type, true);
  system->imbalance = null->is_given ? share : 0;
  if (null->is_given || share <= system->tolerance)
    return SPMV_OK;
  return give_up_with(
      solver, SPMV_BREAKDOWN,
      "b is out of balance. The matrix looks singular, since its rows and columns sum to zero, so "
      "b must too; but its mean is %.1e of its size. Subtract that mean%s",
      share,
      solver->options.from_command_line ? "" : ", or give the constant vector as the null space");
}

/* No x changes the residual in a row that is all zero. */
static spmv_status check_empty_rows(spmv_solver *solver, const struct system *system) {
  const int32_t *empty = (const int32_t *)solver->rows.empty.data;
  for (size_t n = 0; n < solver->rows.empty.size / sizeof *empty; n++)
    if (magnitude_of(number_at(system->b, system->type, empty[n])) *
            weight_of(&solver->rows.weights, system->type, empty[n]) >
        system->tolerance * system->size_of_b.scaled)
      return give_up_with(solver, SPMV_BREAKDOWN,
                          "the matrix is singular. Its row %d, counting from 1, is all zero, but b "
                          "is not zero there",
                          empty[n] + 1);
  return SPMV_OK;
}

/* An absolute tolerance above |b| is met by the relative one of 1. */
static double choose_tolerance(const spmv_solver *solver, const struct system *system) {
  if (solver->relative_tolerance == 0 && solver->absolute_tolerance == 0)
    return solver->options.tolerance;
  const double share = solver->absolute_tolerance * (system->scale / system->size_of_b.plain);
  return fmax(fmax(solver->relative_tolerance, fmin(share, 1)), DBL_MIN);
}

spmv_status system_open(spmv_solver *solver, struct system *system, const void *b, void *room,
                        void *x) {
  const unsigned type = solver->workspace.type;
  const int64_t rows = solver->matrix->rows;
  *system = (struct system){type, rows * components(type), (size_t)rows * value_size(type), x};
  const double largest = largest_in(system, b), largest_guess = largest_in(system, x);
  if (largest == 0) {
    if (system->bytes)
      memset(x, 0, system->bytes);
    solver->residual = (struct norms){0};
    /* A vector of a batch is opened again in its turn, and is reported only then. */
    return solver->width > 1 ? SPMV_OK : note_residual(solver, 0, true);
  }
  if (!isfinite(largest))
    return give_up_with(solver, SPMV_NOT_FINITE, "b holds an Inf or NaN");
  if (!(solver->options.method && solver->method->is_direct) && !isfinite(largest_guess))
    return give_up_with(
        solver, SPMV_NOT_FINITE,
        "x holds an Inf or NaN; it is the first guess, so set it to 0 if there is none");
  if (largest_guess != 0 && !(system->guess = allocate_copy(x, 1, system->bytes)))
    return SPMV_ERROR_MEMORY;
  system->b = room;
  scale_system(solver, system, b, largest);
  system->tolerance = choose_tolerance(solver, system);
  TRY(balance(solver, system));
  return check_empty_rows(solver, system);
}

void system_take_up(spmv_solver *solver, const struct system *system) {
  solver->size_of_b = system->size_of_b;
  solver->tolerance = system->tolerance;
  solver->imbalance = system->imbalance;
  solver->goal = (struct norms){system->tolerance, system->tolerance};
  solver->iteration = (struct iteration){0};
  solver->outcome = SPMV_UNSOLVED;
}

void system_restart(const spmv_solver *solver, struct system *system) {
  system->guess_scale = system->guess ? system->scale : 0;
  if (system->guess)
    scale_vector(system, system->x, system->guess, system->scale);
  else
    memset(system->x, 0, system->bytes);
  solve_boundary_rows(&solver->rows, solver->matrix, system->b, system->x);
  /* A guess that overflows is far worse than none. */
  if ((system->guess || solver->rows.boundary_count) && !isfinite(largest_in(system, system->x))) {
    memset(system->x, 0, system->bytes);
    system->guess_scale = 0;
  }
}

void system_close(struct system *system, bool has_iterate) {
  if (system->b && has_iterate)
    scale_vector(system, system->x, system->x, 1 / system->scale);
  else if (system->b && system->guess)
    memcpy(system->x, system->guess, system->bytes);
  else if (system->b)
    memset(system->x, 0, system->bytes);
  free(system->guess);
  system->b = system->guess = NULL;
}
