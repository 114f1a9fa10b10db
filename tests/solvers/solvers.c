/* Solutions against dense elimination, and ranks against a plain power iteration. */
#include "files/generate.h"
#include "matrix/walk.h"
#include "spmv_jit_solve.h"
#include "tests/support/combinations.h"

#include <complex.h>

enum { MOST = 700 };

static double complex element(const void *array, unsigned type, int64_t i) {
  return type & SPMV_COMPLEX ? real_at(array, type, 2 * i) + real_at(array, type, 2 * i + 1) * I
                             : real_at(array, type, i);
}

/* Gaussian elimination with partial pivoting. Gives |x - exact| / |exact|, by their largest parts.
 */
static double distance_from_exact(const spmv_matrix *A, const void *b, const void *x) {
  static double complex M[MOST][MOST + 1];
  const int64_t n = A->rows;
  double error = 0, size = 0;
  memset(M, 0, sizeof M);
  for (struct walk w = walk_start(A); walk_next(&w);)
    M[w.row][w.column] += element(A->values, A->flags, w.entry);
  for (int64_t i = 0; i < n; i++)
    M[i][n] = element(b, A->flags, i);
  for (int64_t j = 0; j < n; j++) {
    int64_t pivot = j;
    for (int64_t i = j; i < n; i++)
      pivot = cabs(M[i][j]) > cabs(M[pivot][j]) ? i : pivot;
    for (int64_t k = j; k <= n; k++) {
      double complex held = M[j][k];
      M[j][k] = M[pivot][k];
      M[pivot][k] = held;
    }
    for (int64_t i = j + 1; i < n; i++)
      for (int64_t k = n; M[i][j] != 0 && k > j; k--)
        M[i][k] -= M[i][j] / M[j][j] * M[j][k];
  }
  for (int64_t i = n - 1; i >= 0; i--) {
    for (int64_t k = i + 1; k < n; k++)
      M[i][n] -= M[i][k] * M[k][n];
    M[i][n] /= M[i][i];
    error = cabs(M[i][n] - element(x, A->flags, i)) <= error
                ? error
                : cabs(M[i][n] - element(x, A->flags, i));
    size = fmax(size, cabs(M[i][n]));
  }
  return error / size;
}

static spmv_solver *solver_for(const spmv_matrix *A, const char *options) {
  spmv_solver *solver = spmv_solver_create(A, on_tested_device(text(PLAINLY "%s", options)));
  assert_made(solver);
  return solver;
}

static double true_residual(const spmv_matrix *A, const void *b, const void *x, double scale) {
  double left = 0, right = 0;
  for (int64_t i = 0; i < A->rows; i++) {
    double complex r = element(b, A->flags, i);
    right += pow(cabs(r) / scale, 2);
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      r -= element(A->values, A->flags, k) * element(x, A->flags, column_of(A, k));
    left += pow(cabs(r) / scale, 2);
  }
  return sqrt(left / right);
}

/* Two right-hand sides, one of them tiny; then the solution as the guess. */
static void check_solves(spmv_solver *solver, const spmv_matrix *A) {
  const bool single = A->flags & SPMV_FLOAT;
  for (uint64_t seed = 1; seed <= 2; seed++) {
    struct guarded b = guarded_vector(A->rows, A->flags, true, &(uint64_t){seed}),
                   x = guarded_vector(A->rows, A->flags, true, &(uint64_t){9});
    const double scale = seed == 1 ? 1 : single ? 1e-25 : 1e-200;
    for (int64_t i = 0; i < A->rows * components(A->flags); i++) {
      set_real(b.data, A->flags, i, scale * real_at(b.data, A->flags, i));
      set_real(x.data, A->flags, i, scale * real_at(x.data, A->flags, i));
    }
    int64_t count = 0;
    assert_ok(spmv_solve(solver, b.data, x.data));
    ck_assert(spmv_solver_outcome(solver) == SPMV_CONVERGED &&
              spmv_solver_history(solver, &count) && count == spmv_solver_iterations(solver) + 1);
    ck_assert_double_eq_tol(spmv_solver_residual(solver), true_residual(A, b.data, x.data, scale),
                            single ? 2e-6 : 1e-11);
    ck_assert_double_le(spmv_solver_residual(solver), single ? 1e-5 : 1e-8);
    ck_assert_double_le(distance_from_exact(A, b.data, x.data), single ? 1e-3 : 1e-6);
    assert_ok(spmv_solve(solver, b.data, x.data));
    ck_assert_int_eq(spmv_solver_iterations(solver), 0);
    guarded_free(&b);
    guarded_free(&x);
  }
  spmv_solver_free(solver);
}

START_TEST(krylov_methods_agree_with_elimination) {
  const bool cg = _i / 4 % 2;
  const unsigned type = (unsigned)_i % 4;
  spmv_matrix *real =
                  matrix_generate(cg ? "laplace2d:17x13:symmetric" : "laplace3d:7x6x5:variable"),
              *A = matrix_with_type(real, type);
  for (struct walk w = walk_start(A);
       (type & SPMV_COMPLEX) && walk_next(&w);) /* Hermitian, for CG */
    set_real((void *)A->values, type, 2 * w.entry + 1,
             cg ? 0.01 * (w.row < w.column) - 0.01 * (w.row > w.column) : 0.2);
  check_solves(solver_for(A, text("method=%s preconditioner=%s", cg ? "cg" : "bicgstab",
                                  _i / 8 ? "jacobi" : "none")),
               A);
  spmv_matrix_free(A);
  spmv_matrix_free(real);
}
END_TEST

static const char *const grids[] = {"laplace2d:24x16", "laplace2d:15x20",  "laplace2d:14x9",
                                    "laplace2d:11x13", "laplace2d:2x2",    "laplace2d:30x1",
                                    "laplace2d:1x1",   "laplace3d:8x6x10", "laplace3d:7x9x5",
                                    "laplace3d:5x4x3", "laplace3d:6x5x2"};

START_TEST(the_reduction_agrees_with_elimination_on_odd_and_even_grids) {
  spmv_matrix *A = matrix_generate(text("%s:variable", grids[_i / 2]));
  /* A weak diagonal makes the direct method pivot. */
  for (struct walk w = walk_start(A); _i % 2 && walk_next(&w);)
    ((double *)A->values)[w.entry] *= w.row == w.column ? 0.3 : 1;
  spmv_solver *solver = solver_for(A, _i % 2   ? "method=d4-direct"
                                      : _i % 4 ? "method=d4-bicgstab preconditioner=jacobi"
                                               : "method=d4-bicgstab");
  ck_assert_str_eq(spmv_solver_info(solver, "grid"), strchr(grids[_i / 2], ':') + 1);
  check_solves(solver, A);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(the_published_grid_reduces_as_published) {
  spmv_matrix *A = matrix_generate("laplace2d:256x128:variable");
  spmv_solver *solver = solver_for(A, "method=d4-bicgstab");
  ck_assert_str_eq(spmv_solver_info(solver, "reduced_rows"), "16384");
  ck_assert_str_eq(spmv_solver_info(solver, "reduced_entries"), "145922");
  ck_assert_str_eq(spmv_solver_info(solver, "strategy"), "stencil");
  ck_assert_double_le(strtod(spmv_solver_info(solver, "reduced_bytes"), NULL),
                      0.7 * (12 * 145922 + 4 * 16385));
  assert_contains(spmv_solver_info(solver, "source"), "-257, -129, -128, -1, 0, 1, 128, 129, 257");
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

static void expect_refusal(const char *spec, const char *options, spmv_status status,
                           const char *words) {
  spmv_matrix *A = matrix_generate(spec);
  if (strstr(words, "zero"))
    ((double *)A->values)[0] = 0;
  if (strstr(words, "negative"))
    ((double *)A->values)[0] = -2;
  assert_refused(!spmv_solver_create(A, on_tested_device(text(PLAINLY "%s", options))), status,
                 words);
  spmv_matrix_free(A);
}

START_TEST(unsuitable_matrices_and_options_are_refused) {
  expect_refusal("stencil27:6", "method=d4-direct", SPMV_ERROR_MATRIX,
                 "not that of a 5- or 7-point grid");
  expect_refusal("mesh:100", "method=d4-bicgstab", SPMV_ERROR_MATRIX,
                 "not that of a 5- or 7-point grid");
  expect_refusal("laplace2d:6x4", "method=cg grid=6x4", SPMV_ERROR_ARGUMENT, "cg has no grid");
  expect_refusal("laplace2d:6x4", "restart=0.5", SPMV_ERROR_ARGUMENT, "bicgstab has no restart");
  expect_refusal("laplace2d:6x4", "method=walk preconditioner=jacobi", SPMV_ERROR_ARGUMENT,
                 "walk has no preconditioner");
  expect_refusal("laplace2d:6x4", "method=d4-direct grid=4x6", SPMV_ERROR_MATRIX,
                 "not neighbours on 4x6x1");
  expect_refusal("laplace2d:6x4", "method=d4-direct grid=5x5", SPMV_ERROR_MATRIX,
                 "does not have the matrix's 24 points");
  expect_refusal("laplace2d:6x4", "method=d4-direct", SPMV_ERROR_MATRIX, "zero in row 1");
  expect_refusal("laplace2d:6x4", "preconditioner=jacobi", SPMV_ERROR_MATRIX, "zero in row 1");
  expect_refusal("laplace3d:140", "method=d4-direct", SPMV_ERROR_MEMORY, "use d4-bicgstab");
  expect_refusal("rmat:4", "method=walk", SPMV_ERROR_MATRIX, "the negative weight -2");
  expect_refusal("rmat:4", "method=sor", SPMV_ERROR_ARGUMENT, "method takes auto|bicgstab");
  expect_refusal("rmat:4", "tolerance=-1", SPMV_ERROR_ARGUMENT, "above 0");
  expect_refusal("rmat:4", "speed=9", SPMV_ERROR_ARGUMENT, "preconditioner, grid");
}
END_TEST

static int stop_at_one(void *calls, int64_t iteration, double residual) {
  return ++*(int *)calls, iteration == 1 && residual > 0;
}

static void expect_outcome(const double values[4], const char *options, double b0,
                           spmv_outcome outcome, const char *words) {
  spmv_matrix *A =
      spmv_matrix_csr(2, 2, (int32_t[]){0, 2, 4}, (int32_t[]){0, 1, 0, 1}, values, SPMV_COPY);
  spmv_solver *solver = solver_for(A, options);
  double x[] = {0, 0};
  int calls = 0;
  if (outcome == SPMV_STOPPED)
    assert_ok(spmv_solver_set_progress(solver, stop_at_one, &calls));
  assert_refused(spmv_solve(solver, (double[]){b0, 1}, x), SPMV_ERROR_NO_CONVERGENCE, words);
  ck_assert_int_eq(spmv_solver_outcome(solver), outcome);
  ck_assert(outcome != SPMV_STOPPED || calls == 2);
  if (outcome == SPMV_NOT_CONVERGED || outcome == SPMV_STOPPED)
    ck_assert_double_eq_tol(
        spmv_solver_residual(solver),
        hypot(b0 - values[0] * x[0] - values[1] * x[1], 1 - values[2] * x[0] - values[3] * x[1]) /
            hypot(b0, 1),
        1e-12);
  assert_ok(spmv_solve(solver, (double[]){0, 0}, x));
  ck_assert(x[0] == 0 && x[1] == 0);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}

/* In each, A r is orthogonal to r at some start, though the matrix is not skew. */
START_TEST(bicgstab_gets_past_an_unlucky_residual) {
  static const double values[][4] = {{3, 0, 4, 1}, {1, 0, 0, -1}};
  spmv_matrix *A =
      spmv_matrix_csr(2, 2, (int32_t[]){0, 2, 4}, (int32_t[]){0, 1, 0, 1}, values[_i], SPMV_COPY);
  spmv_solver *solver = solver_for(A, "method=bicgstab");
  double x[] = {0, 0};
  assert_ok(spmv_solve(solver, (double[]){1, 1}, x));
  ck_assert_double_eq_tol(x[0], _i ? 1 : 1.0 / 3, 1e-7);
  ck_assert_double_eq_tol(x[1], -x[0], 1e-7);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(each_way_of_failing_is_its_own_outcome) {
  expect_outcome((double[]){1, 0, 0, -1}, "method=cg", 1, SPMV_BREAKDOWN, "breakdown: cg ended");
  expect_outcome((double[]){0, 1, -1, 0}, "method=bicgstab", 1, SPMV_BREAKDOWN, "singular or skew");
  expect_outcome((double[]){1, NAN, 0, 1}, "method=bicgstab", 1, SPMV_NOT_FINITE, "Inf or NaN");
  expect_outcome((double[]){1, NAN, 1, 1}, "method=d4-direct", 1, SPMV_NOT_FINITE, "Inf or NaN");
  expect_outcome((double[]){2, 1, 1, 3}, "method=cg", INFINITY, SPMV_NOT_FINITE, "b holds");
  expect_outcome((double[]){2, 1, 1, 30}, "method=cg iterations=1", 1, SPMV_NOT_CONVERGED,
                 "that is the limit");
  expect_outcome((double[]){2, 1, 1, 30}, "method=cg", 1, SPMV_STOPPED, "the progress callback");
  assert_contains(shell(1, "spmv-jit solve gen:laplace2d:9:variable --tolerance 1e-30 --output "
                           "x.mtx; status=$?; test ! -e x.mtx && exit $status"),
                  "no convergence: ");
}
END_TEST

/* The exact inverse, by a direct solver. Only on the CPU are its arguments host pointers. */
static int invert(void *direct, const void *r, void *z) { return spmv_solve(direct, r, z); }
static int refuse(void *context, const void *r, void *z) { return !context && r && z ? 7 : 0; }

START_TEST(the_callers_preconditioner_is_used) {
  static double b[400] = {1, 2}, x[400];
  spmv_matrix *A = matrix_generate("laplace2d:20:symmetric");
  spmv_solver *solver = solver_for(A, _i ? PLAINLY "method=cg" : PLAINLY),
              *direct = solver_for(A, "method=d4-direct");
  assert_ok(spmv_solver_set_preconditioner(solver, refuse, NULL));
  assert_refused(spmv_solve(solver, b, x), SPMV_ERROR_ARGUMENT,
                 "the preconditioner failed, returning 7");
  assert_refused(spmv_solver_set_preconditioner(direct, refuse, NULL), SPMV_ERROR_UNSUPPORTED,
                 "cannot use the caller's preconditioner");
  assert_ok(spmv_solver_set_preconditioner(solver, testing_gpu() ? NULL : invert, direct));
  assert_ok(spmv_solve(solver, b, x));
  ck_assert(distance_from_exact(A, b, x) < 1e-6 &&
            (testing_gpu() || spmv_solver_iterations(solver) == 1));
  spmv_solver_free(solver);
  spmv_solver_free(direct);
  spmv_matrix_free(A);
}
END_TEST

/* Pushes each node's score along its edges, for far more steps than are needed. */
static double distance_from_power_iteration(const spmv_matrix *A, int64_t node,
                                            const double *scores) {
  const int64_t n = A->rows;
  double *now = calloc(2 * (size_t)n, sizeof *now), *next = now + n, distance = 0;
  for (int step = 0; step < 100; step++) {
    double restarting = 1;
    for (int64_t i = 0; i < n; i++) {
      double total = 0;
      for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
        total += real_at(A->values, 0, k);
      for (int64_t k = row_begin(A, i); total > 0 && k < row_begin(A, i + 1); k++)
        next[column_of(A, k)] += 0.75 * now[i] * real_at(A->values, 0, k) / total;
      restarting -= total > 0 ? 0.75 * now[i] : 0;
    }
    for (int64_t i = 0; i < n; next[i++] = 0)
      now[i] = next[i] + restarting * (node < 0 ? 1.0 / (double)n : i == node);
  }
  for (int64_t i = 0; i < n; i++)
    distance += fabs(now[i] - scores[i]);
  free(now);
  return distance;
}

START_TEST(ranks_agree_with_a_power_iteration) {
  static const int64_t nodes[19] = {0,  -1, 5,  200, 5,  77, 78, 79, 80, 81,
                                    82, 83, 84, 85,  86, 87, 88, -1, 255},
                       batches[] = {1, 3, 19};
  if (_i == 2 && !test_data(""))
    return (void)puts("Ranking a real graph is skipped: SPMV_JIT_TEST_DATA is not set");
  spmv_matrix *A = matrix_load(_i == 0   ? "gen:rmat:8:degree=3"
                               : _i == 1 ? "gen:rmat:9:variable"
                                         : test_data("matrices/wiki-Vote.mtx.xz"));
  spmv_solver *solver =
      solver_for(A, "method=walk restart=0.25 tolerance=1e-10 iterations=90 jit=required");
  double *scores = malloc(19 * (size_t)A->rows * sizeof *scores);
  for (int b = 0; b < COUNT_OF(batches) - (_i == 2); b++) {
    assert_ok(spmv_rank(solver, batches[b], nodes, scores));
    for (int64_t q = 0; q < batches[b]; q++)
      ck_assert_double_le(distance_from_power_iteration(A, nodes[q], scores + q * A->rows), 1e-9);
  }
  assert_refused(spmv_rank(solver, 1, &A->rows, scores), SPMV_ERROR_ARGUMENT, "there is no node");
  assert_refused(spmv_solve(solver, scores, scores), SPMV_ERROR_ARGUMENT, "is for spmv_rank");
  free(scores);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

/* Too large to eliminate densely, so b is made from a known solution. */
START_TEST(real_systems_are_solved) {
  if (!test_data(""))
    return (void)puts("Solving real systems is skipped: SPMV_JIT_TEST_DATA is not set");
  spmv_matrix *A =
      matrix_load(test_data(_i ? "matrices/wang4.mtx.xz" : "matrices/bcsstk16.mtx.xz"));
  spmv_solver *solver = solver_for(A, _i ? "preconditioner=jacobi tolerance=1e-11"
                                         : "method=cg preconditioner=jacobi tolerance=1e-13");
  struct guarded exact = guarded_vector(A->rows, 0, true, &(uint64_t){1});
  double *b = calloc(2 * (size_t)A->rows, sizeof *b), *x = b + A->rows, worst = 0;
  for (struct walk w = walk_start(A); walk_next(&w);)
    b[w.row] += real_at(A->values, 0, w.entry) * real_at(exact.data, 0, w.column);
  assert_ok(spmv_solve(solver, b, x));
  for (int64_t i = 0; i < A->rows; i++)
    worst = worse(worst, fabs(x[i] - real_at(exact.data, 0, i)));
  ck_assert_double_le(worst, 1e-4);
  free(b);
  guarded_free(&exact);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, krylov_methods_agree_with_elimination, 0, 16);
  tcase_add_loop_test(tests, the_reduction_agrees_with_elimination_on_odd_and_even_grids, 0,
                      2 * COUNT_OF(grids));
  tcase_add_test(tests, the_published_grid_reduces_as_published);
  tcase_add_test(tests, unsuitable_matrices_and_options_are_refused);
  tcase_add_loop_test(tests, bicgstab_gets_past_an_unlucky_residual, 0, 2);
  tcase_add_test(tests, each_way_of_failing_is_its_own_outcome);
  tcase_add_loop_test(tests, the_callers_preconditioner_is_used, 0, 2);
  /* The doubles would take a minute over the public matrices under sanitizers, and slow tests have
   * none. */
  TCase *for_public = testing_gpu() ? slow_tests() : tests;
  tcase_add_loop_test(tests, ranks_agree_with_a_power_iteration, 0, 2);
  tcase_add_loop_test(for_public, ranks_agree_with_a_power_iteration, 2, 3);
  tcase_add_loop_test(for_public, real_systems_are_solved, 0, 2);
  return NULL;
}
