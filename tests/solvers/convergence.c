/* When a solver claims convergence, when it gives up, and what it then says. */
#include "files/generate.h"
#include "tests/support/small_systems.h"

static const char *method_of(struct variant variant) { return text("method=%s", variant.method); }

/* Sets the real parts of a vector, and zeroes any imaginary ones. */
static void fill(void *vector, const spmv_matrix *A, const double *values, double scale) {
  memset(vector, 0, (size_t)A->rows * value_size(A->flags));
  for (int64_t i = 0; i < A->rows; i++)
    set_real(vector, A->flags, i * components(A->flags), scale * (values ? values[i] : 1));
}

/* A tridiagonal system, from its values row by row. The guess is zero. */
static struct small_system chain(int rows, const double *values, const double *b, unsigned type) {
  spmv_matrix *pattern = matrix_generate(text("laplace2d:%dx1", rows)),
              *real = matrix_with_values(pattern, values, true);
  struct small_system system = {matrix_with_type(real, type)};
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
    struct small_system system = chain(3, values[i], (double[]){1, 0, 0}, variants[_i].type);
    ck_assert(!solve_checked(&system, method_of(variants[_i]), usual_tolerance(variants[_i].type)));
    assert_contains(spmv_last_error(), "looks singular");
    spmv_matrix_free(system.A);
  }
}
END_TEST

/* Its last pivot is exactly zero. With balanced forces it has solutions, and otherwise none. */
START_TEST(an_exactly_singular_system_is_solved_if_it_can_be) {
  const double values[] = {1, -1, -1, 2, -1, -1, 2, -1, -1, 1};
  struct small_system system = chain(4, values, (double[]){1, 2, 0, -3}, variants[_i].type);
  assert_solves(&system, method_of(variants[_i]), usual_tolerance(variants[_i].type));
  fill(system.b, system.A, (double[]){1, 2, 0, 0}, 1);
  ck_assert(!solve_checked(&system, method_of(variants[_i]), usual_tolerance(variants[_i].type)));
  assert_contains(spmv_last_error(), "singular");
  spmv_matrix_free(system.A);
}
END_TEST

/* The determinant is one rounding error, and the guess has a residual of exactly zero. */
START_TEST(an_exact_answer_that_rests_on_the_last_bit_is_refused) {
  struct small_system system = chain(2, (double[]){1, -1, -1, 1 + 0x1p-52}, (double[]){0, 1}, 0);
  fill(system.x, system.A, NULL, 0x1p52);
  ck_assert(exact_residual(&system) == 0 && !solve_checked(&system, method_of(variants[_i]), 1e-8));
  assert_contains(spmv_last_error(), "looks singular");
  ck_assert_int_eq(system.outcome, SPMV_BREAKDOWN);
  spmv_matrix_free(system.A);
}
END_TEST

/* In each, the worst rounding of A x would be far above the tolerance, but x is exact. */
START_TEST(exact_answers_are_accepted_however_large_the_terms) {
  const struct variant variant = variants[_i];
  const double tie = variant.type & SPMV_FLOAT ? 0x1p30 : 0x1p70;
  struct small_system tied = chain(2, (double[]){tie, -tie, 0, 1}, (double[]){0, 3}, variant.type),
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
  struct small_system system = {spmv_matrix_csr(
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
  struct small_system system = {matrix_with_type(real, SPMV_FLOAT)};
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
  struct small_system system = {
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
  struct small_system system = chain(3, (double[]){2, -1, -1, 3, -1, -1, 4}, NULL, variant.type);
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
    struct small_system system = chain(2, (double[]){3 * a, -a, -a, 5 * a}, NULL, variant.type);
    fill(system.b, system.A, NULL, b);
    fill(system.x, system.A, NULL, sign > 0 ? 7 : 0);
    ck_assert(!solve_checked(&system, method_of(variant), usual_tolerance(variant.type)));
    assert_contains(spmv_last_error(), sign > 0 ? "too large for its type" : "too small for its");
    ck_assert(sign < 0 || real_at(system.x, variant.type, 0) == 7);
    spmv_matrix_free(system.A);
  }
}
END_TEST

START_TEST(extreme_values_are_named_and_jacobi_cures_them) {
  const double a = _i ? 1e200 : 1e-200;
  struct small_system system = chain(3, (double[]){2 * a, -a, -a, 3 * a, -a, -a, 4 * a}, NULL, 0);
  ck_assert(!solve_checked(&system, "iterations=8", 1e-8));
  assert_contains(spmv_last_error(), _i ? "overflow" : "underflow");
  assert_contains(spmv_last_error(), "use preconditioner=jacobi");
  assert_solves(&system, "preconditioner=jacobi", 1e-8);
  spmv_matrix_free(system.A);
}
END_TEST

START_TEST(a_nan_is_traced_to_its_source_and_leaves_the_guess_alone) {
  struct small_system system =
      chain(3, (double[]){2, -1, -1, 3, NAN, -1, 4}, NULL, variants[_i].type);
  fill(system.x, system.A, NULL, 7);
  ck_assert(!solve_checked(&system, method_of(variants[_i]), 1e-5));
  assert_contains(spmv_last_error(), "the matrix holds an Inf or NaN in row 2 and column 3");
  ck_assert(system.outcome == SPMV_NOT_FINITE && real_at(system.x, system.A->flags, 0) == 7);
  spmv_matrix_free(system.A);
}
END_TEST

START_TEST(a_guess_that_is_not_finite_matters_only_to_iterations) {
  struct small_system system = chain(2, (double[]){2, -1, -1, 2}, NULL, 0);
  spmv_solver *solver =
      spmv_solver_create(system.A, on_tested_device(text(PLAINLY "%s", method_of(variants[_i]))));
  system.x[1] = NAN;
  if (strcmp(variants[_i].method, "d4-direct") == 0)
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
    struct small_system system = chain(rows, values, b, variant.type);
    assert_solves(&system, method_of(variant), usual_tolerance(variant.type));
    for (int i = 0; i < rows; i++)
      ck_assert_double_eq_tol(creal(number_at(system.x, variant.type, i)), 1, 1e-4);
    spmv_matrix_free(system.A);
  }
}
END_TEST

/* Eliminating a red point whose diagonal is tiny loses ten digits, which refinement recovers. */
START_TEST(refinement_repairs_an_unstable_reduction) {
  struct small_system system =
      chain(4, (double[]){1e-10, 0.7, 0.3, 1.1, 0.9, 0.4, 1e-10, 0.6, 0.2, 1.3},
            (double[]){0.1, 0.2, 0.3, 0.4}, 0);
  assert_solves(&system, "method=d4-direct", 1e-13);
  ck_assert_int_gt(system.iterations, 0);
  spmv_matrix_free(system.A);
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

const char *add_tests(TCase *tests) {
  const int all = VARIANTS, in_double = VARIANTS_IN_DOUBLE;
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
  tcase_add_loop_test(tests, a_walks_default_limit_follows_from_its_restart_and_tolerance, 0,
                      2 - testing_gpu());
  if (testing_gpu())
    return NULL;
  tcase_add_test(tests, values_changed_in_place_are_judged_afresh);
  tcase_add_test(tests, a_correction_that_does_harm_is_undone);
  return NULL;
}
