/* A solver with no options; and the methods and null spaces that serve it. */
#include "base/memory.h"
#include "base/options.h"
#include "matrix/convert.h"
#include "tests/support/dense.h"
#include "tests/support/solves.h"
#include "tests/support/systems.h"

static const struct {
  struct grid_system system;
  const char *method, *preconditioner;
} cases[] = {{{4}, "direct", "none"},
             {{60, .shift = 1}, "cg", "none"},
             {{40}, "cg", "none"},
             {{110}, "cg", "amg"},
             {{64, .shuffled = true, .contrast = 1e6}, "cg", "amg"},
             {{150, .wind = 10}, "bicgstab", "amg"},
             {{50, .shift = -1.2345}, "direct", "none"},
             {{40, .shift = -0.02}, "minres", "none"},
             {{4, .floats = true}, "cg", "jacobi"},
             {{30, .wind = 1, .shift = -3.21}, "direct", "none"}};

START_TEST(it_ends_on_a_good_choice_and_remembers_it) {
  spmv_matrix *A = grid_matrix(cases[_i / 2].system, _i % 2 ? SPMV_COMPLEX : 0);
  spmv_solver *solver = spmv_solver_create(A, NULL);
  const int64_t first = check_solver(solver, A);
  const char *reason = spmv_solver_info(solver, "reason");
  ck_assert_msg(
      strcmp(spmv_solver_info(solver, "method"), cases[_i / 2].method) == 0 &&
          strcmp(spmv_solver_info(solver, "preconditioner"), cases[_i / 2].preconditioner) == 0,
      "%s", reason);
  ck_assert_msg(first < 400, "%d iterations: %s", (int)first, reason);
  const bool has_moved = strstr(reason, "went on");
  ck_assert_int_le(check_solver(solver, A), first - has_moved);
  ck_assert_int_eq(check_solve_with(A, "threads=1"), first);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

/* Each unknown depends on two that come earlier in a scrambled numbering. One more link closes a
 * cycle. */
START_TEST(a_triangle_in_any_numbering_is_factored_at_once) {
  enum { N = 1009, STRIDE = 337 };
  static int32_t rows[3 * N], columns[3 * N];
  static double values[3 * N];
  int count = 0;
  for (int i = 0; i < N; i++)
    for (int back = 0; back < 3 && (back <= i || (_i && back == 1)); back++) {
      rows[count] = i * STRIDE % N;
      columns[count] = (i - back + N) * STRIDE % N;
      values[count++] = back ? -1 : 4;
    }
  spmv_matrix *given = spmv_matrix_coo(N, N, count, rows, columns, values, 0),
              *A = matrix_to_csr_on(given, OP_NONE, false, 1);
  spmv_solver *solver = spmv_solver_create(A, NULL);
  check_solver(solver, A);
  ck_assert_str_eq(spmv_solver_info(solver, "method"), _i ? "bicgstab" : "direct");
  spmv_solver_free(solver);
  spmv_matrix_free(A);
  spmv_matrix_free(given);
}
END_TEST

/* The row is all zero, or else its column is, which only the iterations can find out. */
START_TEST(a_singular_update_is_named_and_leaves_no_trace) {
  enum { ROW = 5 };
  spmv_matrix *A = grid_matrix((struct grid_system){_i ? 30 : 110}, 0);
  spmv_solver *solver = spmv_solver_create(A, NULL);
  const int64_t first = check_solver(solver, A);
  double *values = allocate_copy(A->values, A->entries, sizeof *values), *b = consistent_side(A, 1),
         *x = allocate_zeroed(A->rows, sizeof *x);
  for (int64_t k = 0; k < A->entries; k++)
    values[k] *= (_i ? column_of(A, k) : row_of_entry(A, k)) != ROW;
  assert_ok(spmv_solver_update_values(solver, values));
  assert_refused(spmv_solve(solver, b, x), SPMV_ERROR_NO_CONVERGENCE,
                 _i ? "singular" : "row 6, counting from 1, is all zero");
  ck_assert(_i || spmv_solver_iterations(solver) == 0);
  assert_ok(spmv_solver_update_values(solver, A->values));
  ck_assert_int_eq(check_solver(solver, A), first);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
  free(values);
  free(b);
  free(x);
}
END_TEST

START_TEST(a_solver_that_is_used_again_and_again_takes_a_dearer_set_up) {
  spmv_matrix *A = grid_matrix((struct grid_system){50}, 0);
  spmv_solver *solver = spmv_solver_create(A, NULL);
  ck_assert_int_gt(check_solver(solver, A), 50);
  for (int solves = 0; solves < 40; solves++)
    check_solver(solver, A);
  ck_assert_int_eq(check_solver(solver, A), 1);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

/* The watcher of a factorisation repeats the latest iteration. */
static int stop_in_factoring(void *latest, int64_t iteration, double residual) {
  const bool repeats = iteration == *(int64_t *)latest;
  (void)residual;
  *(int64_t *)latest = iteration;
  return repeats;
}

START_TEST(a_long_factorisation_can_be_stopped) {
  spmv_matrix *A = grid_matrix((struct grid_system){170, .shift = -1.2345}, 0);
  double *b = consistent_side(A, 1), *x = calloc((size_t)A->rows, sizeof *x);
  int64_t latest = SPMV_SETTING_UP;
  assert_refused(!spmv_solver_create_with_progress(A, "method=direct", stop_in_factoring, &latest),
                 SPMV_ERROR_NO_CONVERGENCE, "the set-up of direct ended");
  spmv_solver *solver = spmv_solver_create_with_progress(A, NULL, stop_in_factoring, &latest);
  assert_refused(spmv_solve(solver, b, x), SPMV_ERROR_NO_CONVERGENCE, "stopped: direct");
  ck_assert(spmv_solver_outcome(solver) == SPMV_STOPPED && latest > 0);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
  free(b);
  free(x);
}
END_TEST

START_TEST(a_singular_matrix_is_named_when_all_has_failed) {
  spmv_matrix *A = spmv_matrix_csr(2, 2, (int32_t[]){0, 2, 4}, (int32_t[]){0, 1, 0, 1},
                                   (double[]){1, 2, 3, 6}, SPMV_COPY);
  spmv_solver *solver = spmv_solver_create(A, NULL);
  assert_refused(spmv_solve(solver, (double[]){1, 0}, (double[2]){0}), SPMV_ERROR_NO_CONVERGENCE,
                 "singular to sparse LU");
  assert_ok(spmv_solve(solver, (double[]){1, 3}, (double[2]){0}));
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(what_is_named_is_never_overruled) {
  static const char *const named[][2] = {{"method", "gmres"},          {"method", "minres"},
                                         {"method", "direct"},         {"preconditioner", "none"},
                                         {"preconditioner", "jacobi"}, {"preconditioner", "ilu0"}};
  spmv_matrix *A = grid_matrix((struct grid_system){24, .shift = -0.05}, 0);
  spmv_solver *solver = spmv_solver_create(A, text("%s=%s", named[_i][0], named[_i][1]));
  check_solver(solver, A);
  ck_assert_str_eq(spmv_solver_info(solver, named[_i][0]), named[_i][1]);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(new_values_of_another_kind_get_another_choice) {
  const struct grid_system series[] = {{110},
                                       {110, .wind = 5},
                                       {110, .shift = -2.345},
                                       {110, .shift = -2.3},
                                       {110, .shift = 3},
                                       {110, .floats = true}};
  spmv_matrix *first = grid_matrix(series[0], 0);
  spmv_solver *solver = spmv_solver_create(first, NULL);
  for (int k = 0; k < COUNT_OF(series); k++) {
    spmv_matrix *A = grid_matrix(series[k], 0);
    assert_ok(spmv_solver_update_matrix(solver, A));
    ck_assert_int_le(check_solver(solver, A), 1500);
    spmv_matrix_free(A);
  }
  ck_assert_str_eq(spmv_solver_info(solver, "method"), "cg");
  spmv_solver_free(solver);
  spmv_matrix_free(first);
}
END_TEST

START_TEST(minres_and_direct_solve_indefinite_systems_of_each_type) {
  struct dense dense = dense_random(40, 5, 6, (unsigned)_i, true);
  for (int i = 0; i < dense.rows; i += 3)
    dense.at[i][i] *= -1;
  spmv_matrix *A = dense_to_sparse(&dense, FORMAT_CSR, (unsigned)_i);
  ck_assert_int_le(check_solve_with(A, "method=minres preconditioner=none"), 70);
  ck_assert_int_le(check_solve_with(A, "method=minres preconditioner=jacobi"), 50);
  ck_assert_int_eq(check_solve_with(A, "method=direct"), 1);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(an_empty_row_or_a_missing_diagonal_stops_no_factorisation) {
  static const char *const inverses[] = {"amg", "ic0", "sgs", "chebyshev", "ilu0", "jacobi"};
  spmv_matrix *A = grid_matrix((struct grid_system){20, .cliques = 1}, 0);
  check_solve_with(A, text("method=%s preconditioner=%s", _i % 2 ? "minres" : "cg", inverses[_i]));
  struct dense saddle = dense_random(20, 1, 2, 0, true);
  saddle.at[19][19] = 0;
  saddle.at[19][3] = saddle.at[3][19] = 1;
  spmv_matrix *B = dense_to_sparse(&saddle, FORMAT_CSR, 0);
  check_solve_with(B, "method=gmres preconditioner=ilu0");
  spmv_matrix_free(A);
  spmv_matrix_free(B);
}
END_TEST

/* It weighs the elements differently at each call. */
static int vary(void *calls, const void *r, void *z) {
  const int call = (*(int *)calls)++;
  for (int i = 0; i < 400; i++)
    ((double *)z)[i] = ((const double *)r)[i] * (1 + 0.2 * sin(i * (call + 1.0)));
  return 0;
}

START_TEST(a_preconditioner_may_vary) {
  spmv_matrix *A = grid_matrix((struct grid_system){20, .shift = 1}, 0);
  spmv_solver *solver = spmv_solver_create(A, _i ? "method=gmres" : NULL);
  assert_ok(spmv_solver_set_preconditioner(solver, vary, &(int){0}));
  ck_assert_int_le(check_solver(solver, A), 60);
  ck_assert_str_ne(spmv_solver_info(solver, "method"), "cg");
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

static double mean_of(const double *v, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += v[i];
  return sum / n;
}

START_TEST(an_imbalance_is_named_or_left_out) {
  enum { N = 900 };
  spmv_matrix *A = grid_matrix((struct grid_system){30, .floats = true}, 0);
  double *balanced = consistent_side(A, 1), b[N], x[N], ones[N];
  for (int i = 0; i < N; i++)
    b[i] = balanced[i] + 1e-6, x[i] = ones[i] = 7;
  spmv_solver *found = spmv_solver_create(A, NULL);
  assert_refused(spmv_solve(found, b, x), SPMV_ERROR_NO_CONVERGENCE, "b is out of balance");
  assert_ok(spmv_solve(found, balanced, x));
  ck_assert_double_eq_tol(mean_of(x, N), 7, 1e-12);

  assert_ok(spmv_matrix_set_null_space(A, 1, ones));
  spmv_solver *given = spmv_solver_create(A, NULL);
  assert_ok(spmv_solve(given, b, x));
  assert_contains(spmv_solver_info(given, "reason"), "b was out of balance");
  ck_assert_double_eq_tol(mean_of(x, N), 0, 1e-12);
  ck_assert_double_le(relative_residual(A, balanced, x), 1.01e-8);

  spmv_matrix *copied = spmv_matrix_csr(N, N, A->offsets, A->columns, A->values, SPMV_COPY);
  assert_ok(spmv_solver_update_matrix(given, copied));
  spmv_matrix_free(copied);
  assert_ok(spmv_solve(given, b, x));
  ck_assert_double_le(relative_residual(A, balanced, x), 1.01e-8);

  assert_ok(spmv_matrix_set_null_space(A, 1, balanced));
  assert_refused(!spmv_solver_create(A, NULL), SPMV_ERROR_MATRIX, "does not annihilate");
  spmv_solver_free(found);
  spmv_solver_free(given);
  spmv_matrix_free(A);
  free(balanced);
}
END_TEST

/* Many of these are singular or not finite. Any that is strictly dominant must be solved. */
START_TEST(an_awkward_system_is_solved_or_refused) {
  static const char *const options[] = {"iterations=300",
                                        "preconditioner=amg iterations=60 reorder=on",
                                        "method=direct", "method=minres iterations=60"};
  const uint64_t seed = (uint64_t)_i;
  struct test_matrix sample = _i < awkward_count ? awkward_matrix(_i)
                              : _i % 2           ? random_matrix(seed, 600)
                                                 : stencil_matrix(seed);
  const unsigned flags = (unsigned)(seed * 7 % 32);
  sample.rows = sample.cols = larger(sample.rows, sample.cols);
  test_matrix_fill(&sample, (enum filling)(seed % FILLINGS));
  for (int pass = 0; pass < 1 + (seed % FILLINGS != SOME_NOT_FINITE) && sample.rows < 20000 &&
                     sample.count < 100000;
       pass++) {
    if (pass)
      add_pivots(&sample);
    spmv_matrix *given = test_matrix_build(&sample, (enum format)(seed % 3), flags),
                *A = test_matrix_operator(&sample, flags, 0);
    void *b = consistent_side(A, seed);
    for (int n = 0; n < COUNT_OF(options); n++) {
      void *x = calloc((size_t)A->rows + 1, value_size(flags));
      spmv_solver *solver = spmv_solver_create(given, options[n]);
      const bool solved = solver && spmv_solve(solver, b, x) == SPMV_OK;
      ck_assert_msg(solved || !pass || n == 3, "%s: %s", options[n], spmv_last_error());
      ck_assert(!solved || !(relative_residual(A, b, x) > 1e-3));
      spmv_solver_free(solver);
      free(x);
    }
    free(b);
    spmv_matrix_free(given);
    spmv_matrix_free(A);
  }
  test_matrix_free(&sample);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, it_ends_on_a_good_choice_and_remembers_it, 0, 2 * COUNT_OF(cases));
  tcase_add_loop_test(tests, a_triangle_in_any_numbering_is_factored_at_once, 0, 2);
  tcase_add_test(tests, a_solver_that_is_used_again_and_again_takes_a_dearer_set_up);
  tcase_add_test(tests, a_long_factorisation_can_be_stopped);
  tcase_add_test(tests, a_singular_matrix_is_named_when_all_has_failed);
  tcase_add_loop_test(tests, what_is_named_is_never_overruled, 0, 6);
  tcase_add_test(tests, new_values_of_another_kind_get_another_choice);
  tcase_add_loop_test(tests, minres_and_direct_solve_indefinite_systems_of_each_type, 0, 4);
  tcase_add_loop_test(tests, an_empty_row_or_a_missing_diagonal_stops_no_factorisation, 0, 6);
  tcase_add_loop_test(tests, a_preconditioner_may_vary, 0, 2);
  tcase_add_test(tests, an_imbalance_is_named_or_left_out);
  tcase_add_loop_test(tests, an_awkward_system_is_solved_or_refused, 0, awkward_count + 72);
  tcase_add_loop_test(tests, a_singular_update_is_named_and_leaves_no_trace, 0, 2);
  return NULL;
}
