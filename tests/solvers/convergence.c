/* When a solver claims convergence, when it gives up, and what it then says. The reference is the
 * residual in quadruple precision, in which a product of two doubles is exact. */
#include "base/random.h"
#include "files/generate.h"
#include "matrix/number.h"
#include "matrix/walk.h"
#include "spmv_jit_solve.h"
#include "tests/support/combinations.h"

#ifdef __SIZEOF_FLOAT128__
typedef __float128 quad;
#else
typedef long double quad; /* which is quadruple on AArch64 */
#endif

enum { MOST = 400 };

static const char *const methods[] = {"cg", "bicgstab", "d4-bicgstab", "d4-direct"};

/* Each method with each type that it takes. */
static const struct variant {
  const char *method;
  unsigned type;
} variants[] = {{"cg", 0},
                {"bicgstab", 0},
                {"d4-bicgstab", 0},
                {"d4-direct", 0},
                {"cg", SPMV_FLOAT},
                {"bicgstab", SPMV_FLOAT},
                {"cg", SPMV_COMPLEX},
                {"bicgstab", SPMV_COMPLEX},
                {"cg", SPMV_FLOAT | SPMV_COMPLEX},
                {"bicgstab", SPMV_FLOAT | SPMV_COMPLEX}};

/* A x = b, and the last attempt to solve it. The vectors have room for any type. */
struct system {
  spmv_matrix *A;
  union {
    double b[2 * MOST];
    float b_as_float; /* so that the compiler lets floats be stored there */
  };
  union {
    double x[2 * MOST];
    float x_as_float;
  };
  spmv_outcome outcome;
  double residual;
  int64_t iterations;
};

static quad part_of(const void *array, unsigned type, int64_t i, int part) {
  return part < components(type) ? real_at(array, type, i * components(type) + part) : 0;
}

static double largest_in_row(const spmv_matrix *A, int64_t i) {
  double largest = 0;
  for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
    largest = fmax(largest, cabs(number_at(A->values, A->flags, k)));
  return largest;
}

static bool has_uneven_rows(const spmv_matrix *A) {
  double least = INFINITY, most = 0;
  for (int64_t i = 0; i < A->rows; i++) {
    least = fmin(least, largest_in_row(A, i));
    most = fmax(most, largest_in_row(A, i));
  }
  return most > 100 * least;
}

/* If it is `scaled`, each row is divided by its largest entry. */
static double exact_norm(const struct system *system, bool scaled) {
  const spmv_matrix *A = system->A;
  const unsigned type = A->flags;
  quad left = 0, right = 0;
  for (int64_t i = 0; i < A->rows; i++) {
    const quad b_re = part_of(system->b, type, i, 0), b_im = part_of(system->b, type, i, 1);
    quad re = 0, im = 0;
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++) {
      const quad a_re = part_of(A->values, type, k, 0), a_im = part_of(A->values, type, k, 1),
                 x_re = part_of(system->x, type, column_of(A, k), 0),
                 x_im = part_of(system->x, type, column_of(A, k), 1);
      re += a_re * x_re - a_im * x_im;
      im += a_re * x_im + a_im * x_re;
    }
    const quad unit = scaled && row_length(A, i) ? largest_in_row(A, i) : 1;
    left += ((b_re - re) * (b_re - re) + (b_im - im) * (b_im - im)) / unit / unit;
    right += (b_re * b_re + b_im * b_im) / unit / unit;
  }
  return sqrt((double)(left / right));
}

static double exact_residual(const struct system *system) { return exact_norm(system, false); }

/* Solves from the x that is there, and returns whether it converged. Whatever happens, x must be
 * finite, and a claim of convergence must be true. */
static bool solve(struct system *system, const char *options, double tolerance) {
  spmv_solver *solver = spmv_solver_create(
      system->A, on_tested_device(text(PLAINLY "%s tolerance=%.17g %s", options, tolerance,
                                       testing_gpu() ? "strategy=csr-scalar" : "jit=off")));
  system->outcome = SPMV_UNSOLVED;
  if (!solver) { /* Jacobi's preconditioner met a zero in the reduced system */
    assert_contains(spmv_last_error(), "looks singular");
    return false;
  }
  const spmv_status status = spmv_solve(solver, system->b, system->x);
  system->outcome = spmv_solver_outcome(solver);
  system->residual = spmv_solver_residual(solver);
  system->iterations = spmv_solver_iterations(solver);
  spmv_solver_free(solver);
  ck_assert_int_eq(status, system->outcome == SPMV_CONVERGED ? SPMV_OK : SPMV_ERROR_NO_CONVERGENCE);
  const double exact = exact_residual(system);
  bool finite = true;
  for (int64_t i = 0; i < system->A->rows * components(system->A->flags); i++)
    finite &= isfinite(real_at(system->x, system->A->flags, i)) != 0;
  ck_assert_msg(finite, "%s lost x", options);
  const double scaled = exact_norm(system, true);
  ck_assert_msg(
      status || (scaled <= tolerance * (1 + 1e-6) &&
                 (exact <= tolerance ||
                  (has_uneven_rows(system->A) && scaled < 8 * epsilon_of_type(system->A->flags)))),
      "%s converged to %g, with exact residuals of %g and, scaled, %g", options, tolerance, exact,
      scaled);
  /* When x is beyond all reason, even the reference has lost the residual. */
  ck_assert_msg(!status || isnan(system->residual) || strstr(spmv_last_error(), "x has grown") ||
                    fabs(system->residual - exact) <= exact / 100,
                "%s reported %g, not %g", options, system->residual, exact);
  return !status;
}

#define assert_solves(system, options, tolerance)                                                  \
  ck_assert_msg(solve(system, options, tolerance), "%s", spmv_last_error())

static double usual_tolerance(unsigned type) { return type & SPMV_FLOAT ? 1e-5 : 1e-8; }

static const char *method_of(struct variant variant) { return text("method=%s", variant.method); }

/* Sets the real parts of a vector, and zeroes any imaginary ones. */
static void fill(void *vector, const spmv_matrix *A, const double *values, double scale) {
  memset(vector, 0, (size_t)A->rows * value_size(A->flags));
  for (int64_t i = 0; i < A->rows; i++)
    set_real(vector, A->flags, i * components(A->flags), scale * (values ? values[i] : 1));
}

/* A tridiagonal system, from its values row by row. The guess is zero. */
static struct system chain(int rows, const double *values, const double *b, unsigned type) {
  spmv_matrix *pattern = matrix_generate(text("laplace2d:%dx1", rows)),
              *real = matrix_with_values(pattern, values, true);
  struct system system = {matrix_with_type(real, type)};
  fill(system.b, system.A, b, 1);
  spmv_matrix_free(real);
  spmv_matrix_free(pattern);
  return system;
}

/* Three points joined by two springs and fixed nowhere, with a force on one. */
START_TEST(a_floating_body_looks_singular) {
  static const double values[][7] = {{0.1, -0.1, -0.1, 0.3, -0.2, -0.2, 0.2},
                                     {0.1, -0.1, -0.1, 0.8, -0.7, -0.7, 0.7}};
  for (int i = 0; i < COUNT_OF(values); i++) {
    struct system system = chain(3, values[i], (double[]){1, 0, 0}, variants[_i].type);
    ck_assert(!solve(&system, method_of(variants[_i]), usual_tolerance(variants[_i].type)));
    assert_contains(spmv_last_error(), "looks singular");
    spmv_matrix_free(system.A);
  }
}
END_TEST

/* Its last pivot is exactly zero. With balanced forces it has solutions, and otherwise none. */
START_TEST(an_exactly_singular_system_is_solved_if_it_can_be) {
  const double values[] = {1, -1, -1, 2, -1, -1, 2, -1, -1, 1};
  struct system system = chain(4, values, (double[]){1, 2, 0, -3}, variants[_i].type);
  assert_solves(&system, method_of(variants[_i]), usual_tolerance(variants[_i].type));
  fill(system.b, system.A, (double[]){1, 2, 0, 0}, 1);
  ck_assert(!solve(&system, method_of(variants[_i]), usual_tolerance(variants[_i].type)));
  assert_contains(spmv_last_error(), "singular");
  spmv_matrix_free(system.A);
}
END_TEST

/* The determinant is one rounding error, and the guess has a residual of exactly zero. */
START_TEST(an_exact_answer_that_rests_on_the_last_bit_is_refused) {
  struct system system = chain(2, (double[]){1, -1, -1, 1 + 0x1p-52}, (double[]){0, 1}, 0);
  fill(system.x, system.A, NULL, 0x1p52);
  ck_assert(exact_residual(&system) == 0 && !solve(&system, method_of(variants[_i]), 1e-8));
  assert_contains(spmv_last_error(), "looks singular");
  ck_assert_int_eq(system.outcome, SPMV_BREAKDOWN);
  spmv_matrix_free(system.A);
}
END_TEST

/* In each, the worst rounding of A x would be far above the tolerance, but x is exact. */
START_TEST(exact_answers_are_accepted_however_large_the_terms) {
  const struct variant variant = variants[_i];
  const double tie = variant.type & SPMV_FLOAT ? 0x1p30 : 0x1p70;
  struct system tied = chain(2, (double[]){tie, -tie, 0, 1}, (double[]){0, 3}, variant.type),
                small = chain(2, (double[]){2, -1, -1, 2}, NULL, variant.type);
  fill(tied.x, tied.A, NULL, 3);
  assert_solves(&tied, method_of(variant), usual_tolerance(variant.type));
  assert_solves(&small, method_of(variant), 1e-100);
  spmv_matrix_free(tied.A);
  spmv_matrix_free(small.A);
}
END_TEST

/* The first row's residual is 1, between terms that cancel beyond twice the precision of double. */
START_TEST(a_residual_too_deep_to_compute_is_not_taken_for_zero) {
  const double heavy = 0x1p110;
  struct system system = {spmv_matrix_csr(
      5, 5, (int32_t[]){0, 5, 6, 7, 8, 9}, (int32_t[]){0, 1, 2, 3, 4, 1, 2, 3, 4},
      (double[]){heavy, 0x1p55, 1, -heavy, -0x1p55, heavy, heavy, heavy, heavy}, SPMV_COPY)};
  fill(system.b, system.A, (double[]){0, 1, 1, 1, 1}, heavy);
  fill(system.x, system.A, NULL, 1);
  spmv_solver *solver = spmv_solver_create(system.A, PLAINLY "tolerance=1e-40");
  ck_assert_int_eq(spmv_solve(solver, system.b, system.x), SPMV_ERROR_NO_CONVERGENCE);
  spmv_solver_free(solver);
  spmv_matrix_free(system.A);
}
END_TEST

/* A bound on rounding taken from the first values would be far too small for the second. */
START_TEST(values_changed_in_place_are_judged_afresh) {
  double values[] = {1e-40, 0, 0, 1e-40}, x[] = {0x1p52, 0x1p52};
  spmv_matrix *A = spmv_matrix_csr(2, 2, (int32_t[]){0, 2, 4}, (int32_t[]){0, 1, 0, 1}, values, 0);
  spmv_solver *solver = spmv_solver_create(A, PLAINLY "memory=in-place jit=off");
  memcpy(values, (double[]){1, -1, -1, 1 + 0x1p-52}, sizeof values);
  assert_refused(spmv_solve(solver, (double[]){0, 1}, x), SPMV_ERROR_NO_CONVERGENCE, "singular");
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

static int note_arrival(void *arrived, int64_t iteration, double residual) {
  *(bool *)arrived |= iteration > 0 && residual <= 1e-8;
  return 0;
}

static int spoil_after_arrival(void *arrived, const void *r, void *z) {
  for (int i = 0; i < MOST; i++)
    ((float *)z)[i] = *(bool *)arrived ? NAN : ((const float *)r)[i];
  return 0;
}

/* Float cannot reach this tolerance, so a correction is tried, and the preconditioner ruins it. */
START_TEST(a_correction_that_does_harm_is_undone) {
  spmv_matrix *real = matrix_generate("laplace2d:20");
  struct system system = {matrix_with_type(real, SPMV_FLOAT)};
  spmv_solver *solver = spmv_solver_create(system.A, PLAINLY "method=cg tolerance=1e-8 jit=off");
  bool arrived = false;
  fill(system.b, system.A, NULL, 1);
  assert_ok(spmv_solver_set_progress(solver, note_arrival, &arrived));
  assert_ok(spmv_solver_set_preconditioner(solver, spoil_after_arrival, &arrived));
  assert_refused(spmv_solve(solver, system.b, system.x), SPMV_ERROR_NO_CONVERGENCE, "rounding");
  ck_assert_double_le(exact_residual(&system), 1e-4);
  spmv_solver_free(solver);
  spmv_matrix_free(system.A);
  spmv_matrix_free(real);
}
END_TEST

/* No equation uses the second unknown, so no residual would show that its guess had overflowed. */
START_TEST(an_unused_unknown_stays_finite) {
  struct system system = {
      spmv_matrix_csr(2, 2, (int32_t[]){0, 1, 1}, (int32_t[]){0}, (double[]){2}, SPMV_COPY),
      .b = {1e-300}, .x = {0, 1e300}};
  assert_solves(&system, "method=cg", 1e-8);
  spmv_matrix_free(system.A);
}
END_TEST

START_TEST(a_guess_far_larger_than_the_solution_does_no_harm) {
  const struct variant variant = variants[_i];
  const bool single = variant.type & SPMV_FLOAT;
  const double tiny = single ? 1e-30 : 1e-300,
               guesses[] = {single ? 1e30 : 1e300, 1, single ? 1e-24 : 1e-286};
  struct system system = chain(3, (double[]){2, -1, -1, 3, -1, -1, 4}, NULL, variant.type);
  for (int i = 0; i < COUNT_OF(guesses); i++) {
    fill(system.b, system.A, NULL, tiny);
    fill(system.x, system.A, (double[]){0.3, -0.7, 0.9}, guesses[i]);
    assert_solves(&system, method_of(variant), usual_tolerance(variant.type));
    ck_assert_int_le(system.iterations, 15);
  }
  spmv_matrix_free(system.A);
}
END_TEST

START_TEST(a_solution_beyond_the_range_of_its_type_is_reported) {
  const struct variant variant = variants[_i];
  const bool single = variant.type & SPMV_FLOAT;
  for (int sign = -1; sign <= 1; sign += 2) {
    const double a = pow(single ? 1e-12 : 1e-20, sign), b = pow(single ? 1e30 : 1e300, sign);
    struct system system = chain(2, (double[]){3 * a, -a, -a, 5 * a}, NULL, variant.type);
    fill(system.b, system.A, NULL, b);
    fill(system.x, system.A, NULL, sign > 0 ? 7 : 0);
    ck_assert(!solve(&system, method_of(variant), usual_tolerance(variant.type)));
    assert_contains(spmv_last_error(), sign > 0 ? "too large for its type" : "too small for its");
    ck_assert(sign < 0 || real_at(system.x, variant.type, 0) == 7);
    spmv_matrix_free(system.A);
  }
}
END_TEST

START_TEST(extreme_values_are_named_and_jacobi_cures_them) {
  const double a = _i ? 1e200 : 1e-200;
  struct system system = chain(3, (double[]){2 * a, -a, -a, 3 * a, -a, -a, 4 * a}, NULL, 0);
  ck_assert(!solve(&system, "iterations=8", 1e-8));
  assert_contains(spmv_last_error(), _i ? "overflow" : "underflow");
  assert_contains(spmv_last_error(), "use preconditioner=jacobi");
  assert_solves(&system, "preconditioner=jacobi", 1e-8);
  spmv_matrix_free(system.A);
}
END_TEST

START_TEST(a_nan_is_traced_to_its_source_and_leaves_the_guess_alone) {
  struct system system = chain(3, (double[]){2, -1, -1, 3, NAN, -1, 4}, NULL, variants[_i].type);
  fill(system.x, system.A, NULL, 7);
  ck_assert(!solve(&system, method_of(variants[_i]), 1e-5));
  assert_contains(spmv_last_error(), "the matrix holds an Inf or NaN in row 2 and column 3");
  ck_assert(system.outcome == SPMV_NOT_FINITE && real_at(system.x, system.A->flags, 0) == 7);
  spmv_matrix_free(system.A);
}
END_TEST

START_TEST(a_guess_that_is_not_finite_matters_only_to_iterations) {
  struct system system = chain(2, (double[]){2, -1, -1, 2}, NULL, 0);
  spmv_solver *solver =
      spmv_solver_create(system.A, on_tested_device(text(PLAINLY "%s", method_of(variants[_i]))));
  system.x[1] = NAN;
  if (strcmp(methods[_i], "d4-direct") == 0)
    assert_ok(spmv_solve(solver, system.b, system.x));
  else
    assert_refused(spmv_solve(solver, system.b, system.x), SPMV_ERROR_NO_CONVERGENCE,
                   "first guess");
  spmv_solver_free(solver);
  spmv_matrix_free(system.A);
}
END_TEST

/* Pure advection. The residual moves downstream, and at each step leaves the shadow behind. */
START_TEST(bicgstab_restarts_after_each_breakdown) {
  const struct variant variant = variants[_i];
  for (int rows = 20; rows <= 60; rows += 40) {
    double values[3 * MOST] = {1}, b[MOST] = {1};
    for (int i = 1; i < rows; i++) {
      values[3 * i - 1] = -1;
      values[3 * i] = 1;
    }
    struct system system = chain(rows, values, b, variant.type);
    assert_solves(&system, method_of(variant), usual_tolerance(variant.type));
    for (int i = 0; i < rows; i++)
      ck_assert_double_eq_tol((double)part_of(system.x, variant.type, i, 0), 1, 1e-4);
    spmv_matrix_free(system.A);
  }
}
END_TEST

/* Eliminating a red point whose diagonal is tiny loses ten digits, which refinement recovers. */
START_TEST(refinement_repairs_an_unstable_reduction) {
  struct system system = chain(4, (double[]){1e-10, 0.7, 0.3, 1.1, 0.9, 0.4, 1e-10, 0.6, 0.2, 1.3},
                               (double[]){0.1, 0.2, 0.3, 0.4}, 0);
  assert_solves(&system, "method=d4-direct", 1e-13);
  ck_assert_int_gt(system.iterations, 0);
  spmv_matrix_free(system.A);
}
END_TEST

/* ---- Random systems ---- */

enum kind { WELL_POSED, ILL_CONDITIONED, BADLY_SCALED, PENALTY, CONSISTENT, INCONSISTENT, KINDS };

/* A grid of random springs. Each row sums to zero before `shift` is added to its diagonal. `wind`
 * makes it unsymmetric. */
static spmv_matrix *springs(uint64_t *state, double shift, double wind) {
  const int64_t width = 2 + random_below(state, 9), height = 1 + random_below(state, 7);
  const uint64_t seed = random_bits(state);
  spmv_matrix *A = matrix_generate(text("laplace2d:%dx%d", (int)width, (int)height));
  double *values = (double *)A->values, diagonal[MOST] = {0};
  for (struct walk w = walk_start(A); walk_next(&w);) {
    uint64_t spring = seed + (uint64_t)(smaller(w.row, w.column) * MOST + larger(w.row, w.column));
    values[w.entry] =
        w.row == w.column ? 0 : -0.1 - random_unit(&spring) - wind * (w.row > w.column);
    diagonal[w.row] -= values[w.entry];
  }
  for (struct walk w = walk_start(A); walk_next(&w);)
    if (w.row == w.column)
      values[w.entry] = diagonal[w.row] + shift;
  return A;
}

static struct system random_system(uint64_t *state, enum kind kind, struct variant variant) {
  const double digits = variant.type & SPMV_FLOAT ? 7 : 16;
  const bool singular = kind == CONSISTENT || kind == INCONSISTENT,
             windy = strcmp(variant.method, "cg") != 0 && !singular && random_below(state, 2);
  const double shift = singular                  ? 0
                       : kind == ILL_CONDITIONED ? pow(10, -digits * random_unit(state))
                                                 : 0.5;
  spmv_matrix *real = springs(state, shift, windy ? random_unit(state) : 0);
  const int64_t n = real->rows;
  double b[MOST] = {0}, scale[MOST] = {0}, angle[MOST] = {0}, mean = 0;
  for (int64_t i = 0; i < n; i++) {
    mean += (b[i] = random_unit(state)) / (double)n;
    scale[i] = kind == BADLY_SCALED ? pow(10, digits / 4 * random_unit(state)) : 1;
    angle[i] = variant.type & SPMV_COMPLEX ? 6 * random_unit(state) : 0;
  }
  /* A complex system is the real one with each unknown turned by an angle. */
  struct system system = {matrix_allocate(n, n, real->entries, variant.type)};
  const int parts = components(variant.type);
  for (int64_t i = 0; i <= n; i++)
    set_row_begin(system.A, i, row_begin(real, i));
  for (struct walk w = walk_start(real); walk_next(&w);) {
    const double penalty = kind == PENALTY && w.row == w.column && w.row % 5 == 0 ? 1e20 : 0,
                 value =
                     scale[w.row] * real_at(real->values, 0, w.entry) * scale[w.column] + penalty,
                 turn = angle[w.row] - angle[w.column];
    ((int32_t *)system.A->columns)[w.entry] = (int32_t)w.column;
    for (int part = 0; part < parts; part++)
      set_real((void *)system.A->values, variant.type, w.entry * parts + part,
               value * (part ? sin(turn) : cos(turn)));
  }
  const double size = pow(10, digits * (2 * random_unit(state) - 1));
  for (int64_t i = 0; i < n * parts; i++)
    set_real(system.b, variant.type, i,
             size * scale[i / parts] * (b[i / parts] - (kind == CONSISTENT ? mean : 0)) *
                 (i % parts ? sin(angle[i / parts]) : cos(angle[i / parts])));
  spmv_matrix_free(real);
  return system;
}

static void try_random_system(uint64_t seed, enum kind kind, struct variant variant) {
  uint64_t state = seed;
  struct system system = random_system(&state, kind, variant);
  const bool direct = strcmp(variant.method, "d4-direct") == 0,
             jacobi =
                 !direct && (kind == BADLY_SCALED || kind == PENALTY || random_below(&state, 2)),
             strict = random_below(&state, 2);
  /* A strict tolerance is at the edge of what the type can reach, or beyond it. */
  const double tolerance =
      usual_tolerance(variant.type) *
      (strict ? pow(variant.type & SPMV_FLOAT ? 1e-3 : 1e-9, random_unit(&state)) : 1);
  char options[64], message[1024];
  snprintf(options, sizeof options, "method=%s%s", variant.method,
           jacobi ? " preconditioner=jacobi" : "");
  const bool solved = solve(&system, options, tolerance);
  snprintf(message, sizeof message, "seed %d: %s", (int)seed, solved ? "" : spmv_last_error());
  const char *advice = strstr(message, "use tolerance=");
  /* Rounded to float, a consistent system is inconsistent by not much less than the tolerance. */
  const bool single = variant.type & SPMV_FLOAT;
  if (kind == INCONSISTENT || (kind == CONSISTENT && system.outcome == SPMV_UNSOLVED))
    ck_assert_msg(strstr(message, "singular"), "%s", message);
  else if (!strict && kind != ILL_CONDITIONED && !(kind == CONSISTENT && single))
    ck_assert_msg(solved, "%s", message);
  else if (kind != ILL_CONDITIONED && kind != CONSISTENT)
    ck_assert_msg(solved || advice, "%s", message);
  if (advice) {
    memset(system.x, 0, sizeof system.x);
    ck_assert_msg(solve(&system, options, strtod(strchr(advice, '=') + 1, NULL)), "%s, and then %s",
                  message, spmv_last_error());
  }
  spmv_matrix_free(system.A);
}

START_TEST(random_systems_are_judged_rightly) {
  const char *asked = getenv("SPMV_JIT_TEST_CASES");
  const uint64_t cases = asked ? strtoull(asked, NULL, 10) : testing_gpu() ? KINDS : 40 * KINDS;
  for (uint64_t seed = 0; seed < cases; seed++)
    try_random_system(seed, (enum kind)(seed % KINDS), variants[_i]);
}
END_TEST

/* ---- The tool's advice, and walks ---- */

/* The option that the message gives after "use ". */
static const char *advice_in(const char *output) {
  assert_contains(output, "use --");
  const char *option = strstr(output, "use --") + strlen("use ");
  return text("%.*s", (int)strcspn(option, ", \n"), option);
}

START_TEST(the_tool_names_rounding_and_a_tolerance_that_works) {
  static const char command[] = "spmv-jit solve gen:laplace2d:60 --type float --method cg";
  const char *output = shell(1, "%s", command);
  assert_contains(output, "rounding in float keeps the residual at ");
  assert_contains(output, "use --tolerance=");
  shell(0, "%s %s", command, advice_in(output));
  assert_contains(shell(1, "spmv-jit solve gen:laplace2d:60 --preconditioner none --iterations 5"),
                  "raise --iterations, or try --preconditioner=jacobi");
}
END_TEST

/* Node 2 leads to a cycle of nodes 0 and 1. The scores swing between those two, and the swing
 * shrinks as slowly as it can in any graph. */
START_TEST(a_walks_default_limit_follows_from_its_restart_and_tolerance) {
  spmv_matrix *A = spmv_matrix_csr(3, 3, (int32_t[]){0, 1, 2, 3}, (int32_t[]){1, 0, 0},
                                   (double[]){1, 1, 1}, SPMV_COPY);
  const double c = _i ? 0.004 : 0.01, d = 1 - c, first = c / 3 * (1 + 2 * d) / (1 - d * d);
  spmv_solver *solver = spmv_solver_create(
      A,
      on_tested_device(text(PLAINLY "method=walk restart=%g tolerance=%g", c, _i ? 1e-11 : 1e-8)));
  const int64_t nodes[] = {-1, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2};
  double scores[3 * COUNT_OF(nodes)];
  assert_ok(spmv_rank(solver, _i ? COUNT_OF(nodes) : 1, nodes, scores));
  ck_assert_double_eq_tol(scores[0], first, 1e-7);
  ck_assert_double_eq_tol(scores[1], c / 3 + d * first, 1e-7);
  ck_assert_double_eq_tol(scores[2], c / 3, 1e-7);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_walk_that_gives_up_says_why_and_leaves_its_last_scores) {
  save_text("cycle.txt", "1 2\n2 1\n3 1\n");
  static const char command[] = "spmv-jit rank cycle.txt --restart 0.01";
  shell(0, "%s %s", command, advice_in(shell(1, "%s --iterations 50", command)));
  const char *output = shell(1, "%s --tolerance 1e-20", command);
  assert_contains(output, "rounding keeps");
  shell(0, "%s %s", command, advice_in(output));

  spmv_matrix *A = matrix_generate("rmat:4");
  spmv_solver *solver = spmv_solver_create(A, "method=walk iterations=2");
  double scores[20][16] = {{0}}, sum = 0;
  assert_refused(spmv_rank(solver, 20, (int64_t[20]){0}, scores[0]), SPMV_ERROR_NO_CONVERGENCE,
                 "use iterations=");
  for (int i = 0; i < 16; i++)
    sum += scores[0][i];
  ck_assert(fabs(sum - 1) < 1e-12 && isnan(scores[19][15]));
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  const int all = COUNT_OF(variants), in_double = COUNT_OF(methods);
  tcase_add_loop_test(tests, a_floating_body_looks_singular, 0, all);
  tcase_add_loop_test(tests, an_exactly_singular_system_is_solved_if_it_can_be, 0, all);
  tcase_add_loop_test(tests, an_exact_answer_that_rests_on_the_last_bit_is_refused, 0, in_double);
  tcase_add_loop_test(tests, exact_answers_are_accepted_however_large_the_terms, 0, all);
  tcase_add_test(tests, a_residual_too_deep_to_compute_is_not_taken_for_zero);
  tcase_add_test(tests, an_unused_unknown_stays_finite);
  tcase_add_loop_test(tests, a_guess_far_larger_than_the_solution_does_no_harm, 0, all);
  tcase_add_loop_test(tests, a_solution_beyond_the_range_of_its_type_is_reported, 0, all);
  tcase_add_loop_test(tests, extreme_values_are_named_and_jacobi_cures_them, 0, 2);
  tcase_add_loop_test(tests, a_nan_is_traced_to_its_source_and_leaves_the_guess_alone, 0, all);
  tcase_add_loop_test(tests, a_guess_that_is_not_finite_matters_only_to_iterations, 0, in_double);
  for (int i = 0; i < all; i++)
    if (strcmp(variants[i].method, "cg") != 0)
      tcase_add_loop_test(tests, bicgstab_restarts_after_each_breakdown, i, i + 1);
  tcase_add_test(tests, refinement_repairs_an_unstable_reduction);
  tcase_add_loop_test(tests, random_systems_are_judged_rightly, 0, all);
  tcase_add_loop_test(tests, a_walks_default_limit_follows_from_its_restart_and_tolerance, 0,
                      2 - testing_gpu());
  if (testing_gpu())
    return NULL;
  tcase_add_test(tests, values_changed_in_place_are_judged_afresh);
  tcase_add_test(tests, a_correction_that_does_harm_is_undone);
  tcase_add_test(tests, the_tool_names_rounding_and_a_tolerance_that_works);
  tcase_add_test(tests, a_walk_that_gives_up_says_why_and_leaves_its_last_scores);
  return NULL;
}
