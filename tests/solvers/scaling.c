/* A solve that succeeds has the right x, however the rows are scaled; and one that cannot succeed
 * ends soon. Each system is made from a known solution, which is what x is compared with. */
#include "base/random.h"
#include "files/generate.h"
#include "matrix/walk.h"
#include "spmv_jit_solve.h"
#include "tests/support/combinations.h"

enum { SIDE = 12, POINTS = SIDE * SIDE };

static bool on_edge(int64_t i) {
  return i < SIDE || i >= POINTS - SIDE || i % SIDE == 0 || i % SIDE == SIDE - 1;
}

/* Each gives entry (i, j) of a matrix, from that of the Laplacian. */
typedef double entry_rule(int64_t i, int64_t j, double laplacian);

static double enforced(int64_t i, int64_t j, double value) { return on_edge(i) ? i == j : value; }
static double vacuum(int64_t i, int64_t j, double value) {
  return enforced(i, j, 8.854e-12 * value);
}
static double steel(int64_t i, int64_t j, double value) { return enforced(i, j, 2e11 * value); }
static double penalty(int64_t i, int64_t j, double value) {
  return value + (i == j && on_edge(i) ? 1e30 : 0);
}
static double mild_penalty(int64_t i, int64_t j, double value) {
  return value + (i == j && on_edge(i) ? 1e7 : 0);
}

/* Neighbours are joined by the poorer of their conductivities, and the edge is held by its own. */
static double conduction(double (*conductivity)(int64_t), int64_t i, int64_t j) {
  if (i != j)
    return -fmin(conductivity(i), conductivity(j));
  const int64_t near[] = {i >= SIDE ? i - SIDE : i, i < POINTS - SIDE ? i + SIDE : i,
                          i % SIDE ? i - 1 : i, (i + 1) % SIDE ? i + 1 : i};
  double sum = 0;
  for (int n = 0; n < COUNT_OF(near); n++)
    sum += fmin(conductivity(i), conductivity(near[n]));
  return sum;
}

static double copper_on_left(int64_t i) { return i % SIDE < SIDE / 2 ? 6e7 : 1e-2; }
static double copper_and_soil(int64_t i, int64_t j, double value) {
  (void)value;
  return conduction(copper_on_left, i, j);
}

static double any_units(int64_t i, int64_t j, double value) {
  (void)j;
  return value * pow(10, 24 * random_unit(&(uint64_t){(uint64_t)i}) - 12);
}

static const struct problem_case {
  const char *name;
  entry_rule *rule;
  bool suits_cg;
} cases[] = {{"identity rows", enforced, true},
             {"a vacuum", vacuum, true},
             {"steel", steel, true},
             {"a penalty", penalty, true},
             {"a mild penalty", mild_penalty, true},
             {"copper and soil", copper_and_soil, true},
             {"rows in any units", any_units, false}};

static spmv_matrix *matrix_by(entry_rule *rule, unsigned type) {
  spmv_matrix *real = matrix_generate(text("laplace2d:%d", SIDE));
  for (struct walk w = walk_start(real); walk_next(&w);)
    ((double *)real->values)[w.entry] = rule(w.row, w.column, real_at(real->values, 0, w.entry));
  spmv_matrix *A = matrix_with_type(real, type);
  spmv_matrix_free(real);
  return A;
}

/* Harmonic, so that only the boundary has a load. */
static double harmonic(int64_t i) { return 1 + (double)(i % SIDE) / SIDE; }

/* Solves for the harmonic function from a guess, and returns the largest error in x, or NaN. */
static double error_of_solve(const spmv_matrix *A, const char *options, double guess) {
  const int parts = components(A->flags);
  long double sums[POINTS] = {0};
  void *b = calloc(POINTS, value_size(A->flags)), *x = calloc(POINTS, value_size(A->flags));
  for (struct walk w = walk_start(A); walk_next(&w);)
    sums[w.row] += (long double)real_at(A->values, A->flags, w.entry * parts) * harmonic(w.column);
  for (int64_t i = 0; i < POINTS; i++) {
    set_real(b, A->flags, i * parts, (double)sums[i]);
    set_real(x, A->flags, i * parts, guess * sin((double)i));
  }
  spmv_solver *solver = spmv_solver_create(
      A,
      on_tested_device(text(PLAINLY "%s %s", options, testing_gpu() ? "strategy=csr-scalar" : "")));
  assert_made(solver);
  double error = spmv_solve(solver, b, x) ? NAN : 0;
  for (int64_t i = 0; i < POINTS; i++)
    error = worse(error, fabs(real_at(x, A->flags, i * parts) - harmonic(i)));
  spmv_solver_free(solver);
  free(b);
  free(x);
  return error;
}

/* A GPU has those before the first with a plan for its preconditioner. */
static const char *const methods[] = {"method=cg",
                                      "method=bicgstab",
                                      "method=gmres preconditioner=jacobi",
                                      "method=d4-bicgstab",
                                      "method=d4-direct",
                                      "method=cg preconditioner=sgs",
                                      "method=cg preconditioner=jacobi reorder=on",
                                      "method=gmres",
                                      "method=gmres preconditioner=ilu0",
                                      "method=bicgstab preconditioner=jacobi reorder=on",
                                      "method=bicgstab preconditioner=ilu0 reorder=on",
                                      "method=d4-bicgstab preconditioner=jacobi"};
enum { GPU_METHODS = 5 };

START_TEST(x_is_right_whatever_the_scales_of_the_rows) {
  const struct problem_case *problem = &cases[_i];
  for (int m = 0; m < (testing_gpu() ? GPU_METHODS : COUNT_OF(methods)); m++)
    for (unsigned type = 0; type < (strstr(methods[m], "d4") || testing_gpu() ? 1 : 4); type++) {
      if (strstr(methods[m], "=cg") && !problem->suits_cg)
        continue;
      spmv_matrix *A = matrix_by(problem->rule, type);
      const double error = error_of_solve(A, methods[m], m % 2);
      ck_assert_msg(error < (type & SPMV_FLOAT ? 1e-3 : 1e-6), "%s, %s, %s: the error is %g; %s",
                    problem->name, methods[m], type_name(type), error, spmv_last_error());
      spmv_matrix_free(A);
    }
}
END_TEST

static double copper_in_middle(int64_t i) {
  return llabs(i % SIDE - SIDE / 2) < 3 && llabs(i / SIDE - SIDE / 2) < 3 ? 6e7 : 1e-2;
}
static double buried_copper(int64_t i, int64_t j, double value) {
  (void)value;
  return conduction(copper_in_middle, i, j);
}

/* With the edge at 1, so is every point. A float cannot tell that the copper touches the soil. */
START_TEST(a_stiff_body_in_soft_surroundings_is_placed_rightly_or_not_at_all) {
  const unsigned type = _i % 2 ? SPMV_FLOAT : 0;
  spmv_matrix *A = matrix_by(buried_copper, type);
  void *b = calloc(POINTS, 8), *x = calloc(POINTS, 8);
  for (int64_t i = 0; i < POINTS; i++)
    set_real(b, type, i, 1e-2 * ((i < SIDE || i >= POINTS - SIDE) + (i % SIDE % (SIDE - 1) == 0)));
  spmv_solver *solver = spmv_solver_create(A, _i / 2 ? PLAINLY "method=cg" : PLAINLY);
  ck_assert_int_eq(spmv_solve(solver, b, x), type ? SPMV_ERROR_NO_CONVERGENCE : SPMV_OK);
  for (int64_t i = 0; !type && i < POINTS; i++)
    ck_assert_double_eq_tol(real_at(x, type, i), 1, 1e-4);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
  free(b);
  free(x);
}
END_TEST

/* ---- Solves that cannot succeed ---- */

/* Returns the iterations after which a solve with this many unknowns gives up. */
static int64_t iterations_to_fail(const spmv_matrix *A, const char *options, const char *cause) {
  double *b = calloc(2 * (size_t)A->rows, sizeof *b), *x = b + A->rows;
  uint64_t state = 1;
  for (int64_t i = 0; i < A->rows; i++)
    b[i] = random_unit(&state);
  spmv_solver *solver = spmv_solver_create(A, options);
  assert_refused(spmv_solve(solver, b, x), SPMV_ERROR_NO_CONVERGENCE, cause);
  const int64_t iterations = spmv_solver_iterations(solver);
  spmv_solver_free(solver);
  free(b);
  return iterations;
}

START_TEST(cg_soon_names_a_matrix_that_is_not_symmetric) {
  spmv_matrix *A = matrix_generate("laplace2d:60");
  for (struct walk w = walk_start(A); walk_next(&w);)
    ((double *)A->values)[w.entry] += 0.5 * ((w.column > w.row) - (w.column < w.row));
  ck_assert_int_lt(iterations_to_fail(A, "method=cg", "is not symmetric"), 500);
  spmv_matrix_free(A);
}
END_TEST

/* No boundary value is fixed, and the sources do not balance. */
START_TEST(a_system_with_no_solution_ends_long_before_the_limit) {
  static const char *const options[] = {"method=cg", "method=bicgstab", "method=gmres"};
  spmv_matrix *A = matrix_generate("laplace2d:70");
  for (struct walk w = walk_start(A); walk_next(&w);)
    if (w.row == w.column)
      ((double *)A->values)[w.entry] = (double)row_length(A, w.row) - 1;
  ck_assert_int_lt(iterations_to_fail(A, options[_i], "singular"), A->rows);
  spmv_matrix_free(A);
}
END_TEST

/* The eigenvalues surround the origin. */
START_TEST(a_hopeless_iteration_is_named_as_such) {
  spmv_matrix *A = matrix_generate("laplace2d:70");
  uint64_t state = 2;
  for (int64_t k = 0; k < A->entries; k++)
    ((double *)A->values)[k] = (random_below(&state, 2) ? 1 : -1) * (1 + random_unit(&state));
  ck_assert_int_lt(iterations_to_fail(A, "method=bicgstab", "because it "), A->rows);
  ck_assert(strstr(spmv_last_error(), "diverges") || strstr(spmv_last_error(), "stagnates"));
  spmv_matrix_free(A);
}
END_TEST

/* The residual stays above that of the guess until the two ends have felt each other. */
START_TEST(a_long_chain_is_not_taken_to_stagnate) {
  enum { LENGTH = 3000 };
  static double b[LENGTH], x[LENGTH];
  spmv_matrix *A = matrix_generate(text("laplace2d:%dx1", LENGTH));
  for (struct walk w = walk_start(A); walk_next(&w);) {
    ((double *)A->values)[w.entry] = w.row == w.column ? 2 : -1;
    b[w.row] = 1;
  }
  spmv_solver *solver = spmv_solver_create(A, _i ? PLAINLY "method=cg" : PLAINLY);
  assert_ok(spmv_solve(solver, b, x));
  ck_assert_double_eq_tol(x[0], LENGTH / 2.0, 1e-3);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

/* A walk goes round a ring for ever, but soon forgets where it began in a graph that mixes. */
START_TEST(a_walk_that_hardly_restarts_ends_soon) {
  spmv_matrix *A = _i ? spmv_matrix_csr(3, 3, (int32_t[]){0, 1, 2, 3}, (int32_t[]){1, 2, 0},
                                        (double[]){1, 1, 1}, SPMV_COPY)
                      : spmv_matrix_csr(3, 3, (int32_t[]){0, 2, 3, 4}, (int32_t[]){0, 1, 2, 0},
                                        (double[]){1, 1, 1, 1}, SPMV_COPY);
  spmv_solver *solver = spmv_solver_create(A, "method=walk restart=1e-12");
  double scores[3];
  ck_assert_int_eq(spmv_rank(solver, 1, (int64_t[]){0}, scores),
                   _i ? SPMV_ERROR_NO_CONVERGENCE : 0);
  ck_assert_int_le(spmv_solver_iterations(solver), 10000);
  ck_assert(_i || fabs(scores[0] - 0.5) < 1e-10);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

/* Two nodes keep nearly all of their own scores, so each step changes them very little. */
START_TEST(a_slow_walk_is_not_taken_to_have_settled) {
  const double c = 1e-5, leak = 2e-9, second = (1 - c) * leak / (c + 2 * (1 - c) * leak);
  spmv_matrix *A = spmv_matrix_csr(2, 2, (int32_t[]){0, 2, 4}, (int32_t[]){0, 1, 0, 1},
                                   (double[]){1 - leak, leak, leak, 1 - leak}, SPMV_COPY);
  spmv_solver *solver = spmv_solver_create(A, "method=walk restart=1e-5");
  double scores[2];
  assert_ok(spmv_rank(solver, 1, (int64_t[]){0}, scores));
  ck_assert_double_eq_tol(scores[1], second, 1e-6);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, x_is_right_whatever_the_scales_of_the_rows, 0, COUNT_OF(cases));
  if (testing_gpu())
    return NULL;
  tcase_add_loop_test(tests, a_stiff_body_in_soft_surroundings_is_placed_rightly_or_not_at_all, 0,
                      4);
  tcase_add_test(tests, cg_soon_names_a_matrix_that_is_not_symmetric);
  tcase_add_loop_test(tests, a_system_with_no_solution_ends_long_before_the_limit, 0, 3);
  tcase_add_test(tests, a_hopeless_iteration_is_named_as_such);
  tcase_add_loop_test(tests, a_long_chain_is_not_taken_to_stagnate, 0, 2);
  tcase_add_loop_test(tests, a_walk_that_hardly_restarts_ends_soon, 0, 2);
  tcase_add_test(tests, a_slow_walk_is_not_taken_to_have_settled);
  return NULL;
}
