/* The solvers with each kind of preconditioner, with new values, and with weights to restart by. */
#include "files/generate.h"
#include "matrix/number.h"
#include "solvers/solver.h"
#include "tests/support/dense.h"
#include "tests/support/products.h"
#include "tests/support/test_matrix.h"

/* Solves from zero, checks the residual against A, and returns the iterations. */
static int64_t solve_and_check(spmv_solver *solver, const spmv_matrix *A) {
  const unsigned type = A->flags & TYPE_FLAGS;
  struct guarded b = guarded_vector(A->rows, type, true, &(uint64_t){1});
  void *x = calloc((size_t)A->rows, value_size(type));
  assert_made(solver);
  assert_ok(spmv_solve(solver, b.data, x));
  double left = 0, given = 0;
  for (int64_t i = 0; i < A->rows; i++) {
    double complex r = number_at(b.data, type, i);
    given += pow(cabs(r), 2);
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      r -= number_at(A->values, type, k) * number_at(x, type, column_of(A, k));
    left += pow(cabs(r), 2);
  }
  ck_assert_double_le(sqrt(left / given), 1.001 * solver->options.tolerance);
  guarded_free(&b);
  free(x);
  return spmv_solver_iterations(solver);
}

static const char *const methods[] = {"cg", "bicgstab", "gmres"};

START_TEST(each_preconditioner_helps_each_method_and_follows_updates) {
  static const char *const kinds[] = {"none", "jacobi", "sgs", "ilu0", "ic0", "chebyshev"};
  const unsigned type = (unsigned)_i / 3;
  spmv_matrix *real = matrix_generate("laplace2d:17x13"), *A = matrix_with_type(real, type),
              *scaled = matrix_with_values(A, A->values, true);
  for (int64_t i = 0; i < A->rows; i++)
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      set_number((void *)scaled->values, type, k,
                 number_at(A->values, type, k) * (double)((1 + i % 3) * (1 + column_of(A, k) % 3)));
  int64_t plain = 0;
  for (int kind = 0; kind < COUNT_OF(kinds); kind++) {
    const char *options = text("method=%s preconditioner=%s reorder=%s", methods[_i % 3],
                               kinds[kind], (_i + kind) % 2 ? "on" : "off");
    spmv_solver *solver = spmv_solver_create(A, options),
                *fresh = spmv_solver_create(scaled, options);
    const int64_t iterations = solve_and_check(solver, A);
    ck_assert_str_eq(spmv_solver_info(solver, "preconditioner"), kinds[kind]);
    plain = kind ? plain : iterations;
    ck_assert(kind < 2 || iterations < 0.6 * (double)plain);
    for (int update = 0; update < 3; update++)
      assert_ok(spmv_solver_update_values(solver, update == 1 ? A->values : scaled->values));
    const double anew = (double)solve_and_check(fresh, scaled);
    ck_assert_double_eq_tol((double)solve_and_check(solver, scaled), anew, 1.5 + 0.15 * anew);
    spmv_solver_free(solver);
    spmv_solver_free(fresh);
  }
  spmv_matrix_free(scaled);
  spmv_matrix_free(A);
  spmv_matrix_free(real);
}
END_TEST

/* Bilinear interpolation from a grid of this side to one of twice that and one. */
static spmv_matrix *interpolation(int64_t side) {
  const int64_t fine = 2 * side + 1;
  struct test_matrix P = {.rows = fine * fine, .cols = side * side};
  for (int64_t c = 0; c < side * side; c++)
    for (int near = 0; near < 9; near++) {
      test_matrix_add(&P, (c / side * 2 + near / 3) * fine + c % side * 2 + near % 3, c);
      P.terms[P.count - 1].value[0] = (near / 3 == 1 ? 1 : 0.5) * (near % 3 == 1 ? 1 : 0.5);
    }
  spmv_matrix *matrix = test_matrix_build(&P, FORMAT_CSR, 0);
  test_matrix_free(&P);
  return matrix;
}

START_TEST(a_cycle_needs_few_iterations_in_any_numbering) {
  enum { LEVELS = 5 };
  const spmv_matrix *A[LEVELS], *P[LEVELS];
  for (int k = 0; k < LEVELS; k++) {
    A[k] = matrix_generate(text("laplace2d:%d", (128 >> k) - 1));
    P[k] = interpolation((64 >> k) - 1);
  }
  spmv_plan *cycle = spmv_multigrid(LEVELS, A, P, NULL, _i & 1 ? "reorder=on" : "");
  spmv_solver *solver = spmv_solver_create(
      A[0], text(PLAINLY "method=%s %s", methods[_i % 3], _i & 2 ? "reorder=on" : ""));
  assert_made(cycle);
  assert_ok(spmv_solver_set_preconditioner_plan(solver, cycle));
  ck_assert_int_le(solve_and_check(solver, A[0]), 12);
  spmv_plan *small = spmv_jit_compile(A[1]);
  assert_refused(spmv_solver_set_preconditioner_plan(solver, small), SPMV_ERROR_ARGUMENT,
                 "the preconditioner is 3969 x 3969");
  assert_ok(spmv_solver_set_preconditioner_plan(solver, NULL));
  ck_assert_str_eq(spmv_solver_info(solver, "preconditioner"), "none");
  spmv_solver_free(solver);
  spmv_plan_free(small);
  spmv_plan_free(cycle);
  for (int k = 0; k < LEVELS; k++) {
    spmv_matrix_free((spmv_matrix *)A[k]);
    spmv_matrix_free((spmv_matrix *)P[k]);
  }
}
END_TEST

/* On a cyclic shift, GMRES gains nothing until its last step. */
START_TEST(gmres_needs_a_restart_as_long_as_a_cycle) {
  struct dense shift = {12, 12};
  for (int i = 0; i < 12; i++)
    shift.at[(i + 1) % 12][i] = 1;
  spmv_matrix *A = dense_to_sparse(&shift, FORMAT_CSR, 0);
  spmv_solver *whole = spmv_solver_create(A, PLAINLY "method=gmres"),
              *brief = spmv_solver_create(A, PLAINLY "method=gmres restart=11");
  double b[12] = {1}, x[12] = {0};
  assert_refused(spmv_solve(brief, b, x), SPMV_ERROR_NO_CONVERGENCE, "raise restart");
  ck_assert_int_eq(spmv_solver_iterations(brief), 11);
  assert_ok(spmv_solve(whole, b, x));
  ck_assert_int_eq(spmv_solver_iterations(whole), 12);
  ck_assert_double_eq_tol(x[11], 1, 1e-14);
  assert_refused(!spmv_solver_create(A, PLAINLY "method=gmres restart=0.5"), SPMV_ERROR_ARGUMENT,
                 "whole");
  assert_refused(!spmv_solver_create(A, "method=walk restart=2"), SPMV_ERROR_ARGUMENT, "at most 1");
  assert_refused(!spmv_solver_create(A, "inverse=sgs"), SPMV_ERROR_ARGUMENT, "preconditioner");
  assert_refused(!spmv_solver_create(A, PLAINLY "preconditioner=ilu0 reorder=on"),
                 SPMV_ERROR_MATRIX, "row 1,");
  spmv_solver_free(whole);
  spmv_solver_free(brief);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(gmres_ends_within_the_size_of_a_general_matrix) {
  const struct dense dense = dense_random(30, 2, 7, (unsigned)_i, false);
  spmv_matrix *A = dense_to_sparse(&dense, FORMAT_CSR, (unsigned)_i);
  spmv_solver *solver = spmv_solver_create(A, PLAINLY "method=gmres");
  const int64_t iterations = solve_and_check(solver, A);
  const double *history = spmv_solver_history(solver, NULL);
  ck_assert_int_le(iterations, 30);
  for (int64_t i = 0; i < iterations; i++)
    ck_assert_double_le(history[i + 1], history[i]);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_reduced_system_is_made_again_and_a_failed_update_is_remembered) {
  spmv_matrix *A = matrix_generate("laplace2d:9x7"), *B = matrix_generate("laplace2d:9x7:variable");
  double *zeros = calloc((size_t)A->entries, sizeof *zeros);
  spmv_solver *solver = spmv_solver_create(A, _i == 0   ? "method=d4-direct"
                                              : _i == 1 ? "method=d4-bicgstab"
                                                        : "preconditioner=sgs");
  assert_refused(spmv_solver_update_values(solver, zeros), SPMV_ERROR_MATRIX, "zero");
  assert_refused(spmv_solve(solver, zeros, zeros + 63), SPMV_ERROR_ARGUMENT, "last update failed");
  assert_ok(spmv_solver_update_values(solver, B->values));
  solve_and_check(solver, B);
  spmv_solver_free(solver);
  free(zeros);
  spmv_matrix_free(A);
  spmv_matrix_free(B);
}
END_TEST

/* With no node that lacks a way out, the scores are linear in the chances of restarting. */
START_TEST(a_personalised_walk_is_a_mixture_of_walks_from_nodes) {
  enum { SIZE = 30 };
  spmv_matrix *A = matrix_generate("laplace2d:6x5");
  for (int64_t k = 0; k < A->entries; k++)
    ((double *)A->values)[k] = (double)(1 + k % 4);
  spmv_solver *solver = spmv_solver_create(A, "method=walk tolerance=1e-12");
  double weights[2][SIZE] = {{[3] = 1e308, [20] = 1.5e308}, {[20] = 7}}, mixed[2][SIZE],
         lone[2][SIZE];
  assert_ok(spmv_rank_personalized(solver, 2, *weights, *mixed));
  assert_ok(spmv_rank(solver, 2, (int64_t[]){3, 20}, *lone));
  for (int i = 0; i < SIZE; i++) {
    ck_assert_double_eq_tol(mixed[0][i], 0.4 * lone[0][i] + 0.6 * lone[1][i], 1e-11);
    ck_assert_double_eq_tol(mixed[1][i], lone[1][i], 1e-11);
  }
  weights[1][20] = 0;
  assert_refused(spmv_rank_personalized(solver, 2, *weights, *mixed), SPMV_ERROR_ARGUMENT,
                 "query 1");
  weights[0][5] = -1;
  assert_refused(spmv_rank_personalized(solver, 1, *weights, *mixed), SPMV_ERROR_ARGUMENT,
                 "node 5");
  spmv_solver_free(solver);
  spmv_matrix_free(A);
  start_afresh();
  save_text("g.csv", "from,to\na,b\nb,c\nc,a\n");
  save_text("w.csv", "node,weight\r\nc,3\r\na,1\r\n");
  assert_contains(shell(0, "spmv-jit rank g.csv --personalization w.csv --restart 1 --output -"),
                  "a,0.25\nb,0\nc,0.75");
  save_text("w.csv", "c,3\nd,1\n");
  assert_contains(shell(1, "spmv-jit rank g.csv --personalization w.csv"),
                  "w.csv:2: the graph has no");
}
END_TEST

/* Central differences for a strong flow give a matrix whose incomplete factors are unstable. */
START_TEST(a_failure_blames_the_preconditioner_or_the_lack_of_symmetry) {
  enum { SIDE = 100, POINTS = SIDE * SIDE };
  static double b[POINTS], x[POINTS];
  spmv_matrix *A = matrix_generate(text("laplace2d:%d", SIDE));
  for (int64_t i = 0; i < POINTS; b[i++] = 1)
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      if (column_of(A, k) != i)
        ((double *)A->values)[k] += (column_of(A, k) < i ? -1 : 1) * (_i ? 0.3 : 20);
  spmv_solver *solver = spmv_solver_create(A, _i ? PLAINLY "method=cg iterations=200"
                                                 : "method=gmres preconditioner=ilu0");
  assert_made(solver);
  assert_refused(spmv_solve(solver, b, x), SPMV_ERROR_NO_CONVERGENCE,
                 _i ? "the matrix is not symmetric" : "the preconditioner is unstable");
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_wider_batch_of_walks_frees_the_vectors_that_it_outgrew) {
  enum { NODES = 16, WIDEST = 9 };
  static double scores[WIDEST][NODES];
  spmv_matrix *A = matrix_generate("rmat:4");
  spmv_solver *solver = spmv_solver_create(A, "method=walk reorder=on");
  assert_made(solver);
  for (int width = 1; width <= WIDEST; width++)
    assert_ok(spmv_rank(solver, width, (int64_t[WIDEST]){0}, *scores));
  int kept = 0;
  for (size_t i = 0; i < solver->workspace.vectors.size / sizeof(void *); i++)
    kept += ((void **)solver->workspace.vectors.data)[i] != NULL;
  ck_assert_int_eq(kept, 3);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, each_preconditioner_helps_each_method_and_follows_updates, 0, 12);
  tcase_add_loop_test(tests, a_cycle_needs_few_iterations_in_any_numbering, 0, 4);
  tcase_add_test(tests, gmres_needs_a_restart_as_long_as_a_cycle);
  tcase_add_loop_test(tests, gmres_ends_within_the_size_of_a_general_matrix, 0, 4);
  tcase_add_loop_test(tests, a_reduced_system_is_made_again_and_a_failed_update_is_remembered, 0,
                      3);
  tcase_add_test(tests, a_personalised_walk_is_a_mixture_of_walks_from_nodes);
  tcase_add_loop_test(tests, a_failure_blames_the_preconditioner_or_the_lack_of_symmetry, 0, 2);
  tcase_add_test(tests, a_wider_batch_of_walks_frees_the_vectors_that_it_outgrew);
  return NULL;
}
