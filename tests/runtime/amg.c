/* The library's own multigrid converges quickly, with no tuning, on each kind of system that it is
 * for. */
#include "base/memory.h"
#include "files/generate.h"
#include "matrix/convert.h"
#include "tests/support/systems.h"

static const struct {
  struct grid_system system;
  int most_iterations;
} cases[] = {{{90}, 16},
             {{130, .shuffled = true}, 18},
             {{90, .anisotropy = 1000}, 16},
             {{90, .anisotropy = 1e-3}, 16},
             {{96, .contrast = 1e6}, 20},
             {{90, .scaling = 3}, 22},
             {{90, .floats = true}, 16},
             {{60, .floats = true, .cliques = 700, .shuffled = true}, 18},
             {{90, .hub = true}, 16},
             {{90, .shift = 100}, 4},
             {{3}, 1},
             {{90, .wind = 0.1}, 12},
             {{90, .wind = 10}, 12},
             {{130, .wind = 1000, .shuffled = true}, 12}};

static double complexity_of(const spmv_plan *plan) {
  const char *reason = spmv_plan_info(plan, "reason");
  return strtod(strstr(reason, "first, and ") + strlen("first, and "), NULL);
}

START_TEST(it_needs_few_iterations_and_little_memory) {
  const struct grid_system system = cases[_i / 4].system;
  const unsigned type =
      (unsigned)_i % 4 & (system.contrast + system.scaling > 0 ? SPMV_COMPLEX : TYPE_FLAGS);
  spmv_matrix *A = grid_matrix(system, type);
  ck_assert_int_le(check_solve_with(A, text("preconditioner=amg method=%s",
                                            system.wind > 0 ? "bicgstab" : "cg")),
                   cases[_i / 4].most_iterations);
  spmv_plan *plan = spmv_jit_compile_with(A, "inverse=amg");
  assert_made(plan);
  ck_assert_double_lt(complexity_of(plan), 2.2);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(it_finds_the_nodes_and_uses_the_modes) {
  spmv_matrix *A = truss_matrix(8, (unsigned)_i);
  spmv_solver *solver = spmv_solver_create(A, _i % 2 ? "method=cg preconditioner=amg reorder=on"
                                                     : "method=cg preconditioner=amg");
  const int64_t with = check_solver(solver, A);
  assert_contains(spmv_solver_info(solver, "reason"), "3 to a node");
  ck_assert_int_le(with, 18);
  ck_assert_int_lt(check_solve_with(A, "method=cg preconditioner=amg degree=3"), with);
  assert_ok(spmv_matrix_set_near_null_space(A, 0, NULL));
  if (!(_i & SPMV_FLOAT))
    ck_assert_int_gt(check_solve_with(A, "method=cg preconditioner=amg"), 3 * with / 2);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

static double *applied(const spmv_matrix *A, const char *options, double factor, const double *b) {
  double *x = allocate(A->rows, sizeof *x), *scaled = allocate(A->rows, sizeof *x);
  spmv_plan *plan = spmv_jit_compile_with(A, text("inverse=amg %s", options));
  assert_made(plan);
  for (int64_t i = 0; i < A->rows; i++)
    scaled[i] = factor * b[i];
  assert_ok(spmv_apply(plan, 1 / factor, scaled, 0, x));
  spmv_plan_free(plan);
  free(scaled);
  return x;
}

static double dot(const double *u, const double *v, int64_t n) {
  double sum = 0;
  for (int64_t i = 0; i < n; i++)
    sum += u[i] * v[i];
  return sum;
}

START_TEST(the_cycle_is_symmetric_and_has_the_same_bits_for_any_threads_and_scale) {
  spmv_matrix *A =
      _i ? truss_matrix(9, 0) : grid_matrix((struct grid_system){220, .shuffled = true}, 0);
  const int64_t n = A->rows;
  double *u = consistent_side(A, 1), *v = consistent_side(A, 2);
  double *results[] = {u,
                       v,
                       applied(A, "threads=1", 1, u),
                       applied(A, "threads=7", 1, u),
                       applied(A, "", 1, v),
                       applied(A, "storage=float threads=1", 1, v),
                       applied(A, "storage=float threads=3", 0x1p-600, v)};
  ck_assert(memcmp(results[2], results[3], (size_t)n * sizeof *u) == 0);
  ck_assert(memcmp(results[5], results[6], (size_t)n * sizeof *u) == 0);
  ck_assert(memcmp(results[4], results[5], (size_t)n * sizeof *u) != 0);
  ck_assert_double_eq_tol(dot(v, results[2], n) / dot(u, results[4], n), 1, 1e-10);
  ck_assert_double_eq_tol(dot(v, results[5], n) / dot(v, results[4], n), 1, 1e-4);
  for (int k = 0; k < COUNT_OF(results); k++)
    free(results[k]);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(floats_are_not_used_where_they_would_not_do) {
  spmv_matrix *A = grid_matrix((struct grid_system){96, .contrast = _i ? 1e11 : 100}, 0);
  spmv_plan *plan = spmv_jit_compile_with(A, "inverse=amg storage=float");
  assert_contains(spmv_plan_info(plan, "reason"), _i ? "is in double" : "is in float");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* The fourth keeps the third's aggregates. Most of the others could not converge so soon with the
 * last ones. */
START_TEST(an_update_keeps_the_hierarchy_only_while_it_fits) {
  const struct grid_system series[] = {
      {96, .shift = 100},      {96, .shift = 200},       {96},
      {96, .anisotropy = 1.5}, {96, .anisotropy = 1000}, {96, .anisotropy = 1e-3},
      {96, .contrast = 1e5}};
  spmv_matrix *first = grid_matrix(series[0], 0);
  spmv_solver *solver = spmv_solver_create(first, _i ? "method=cg preconditioner=amg reorder=on"
                                                     : "method=cg preconditioner=amg");
  char before[512] = "";
  for (int k = 0; k < COUNT_OF(series); k++) {
    spmv_matrix *A = grid_matrix(series[k], 0);
    assert_ok(spmv_solver_update_matrix(solver, A));
    ck_assert_int_le(check_solver(solver, A), 20);
    const char *now = strstr(spmv_solver_info(solver, "reason"), "the hierarchy has");
    if (k == 3)
      ck_assert_str_eq(now, before);
    snprintf(before, sizeof before, "%s", now);
    spmv_matrix_free(A);
  }
  spmv_solver_free(solver);
  spmv_matrix_free(first);
}
END_TEST

/* The aggregates still fit without the shift, but the transfers that were smoothed with it do not.
 */
START_TEST(a_solver_builds_the_hierarchy_again_once_convergence_has_decayed) {
  spmv_matrix *first = grid_matrix((struct grid_system){96, .shift = 1}, 0),
              *A = grid_matrix((struct grid_system){96}, 0);
  const char *options = "method=cg preconditioner=amg";
  const int64_t fresh = check_solve_with(A, options);
  spmv_solver *solver = spmv_solver_create(first, options);
  check_solver(solver, first);
  assert_ok(spmv_solver_update_matrix(solver, A));
  ck_assert_int_gt(check_solver(solver, A), 3 * fresh / 2);
  assert_ok(spmv_solver_update_matrix(solver, A));
  ck_assert_int_eq(check_solver(solver, A), fresh);
  spmv_solver_free(solver);
  spmv_matrix_free(first);
  spmv_matrix_free(A);
}
END_TEST

/* Doubling the values halves the cycle. The first update has only rounded transfers to work from,
 * unless the values were said to change. */
START_TEST(an_update_gives_the_cycle_for_the_new_values) {
  const struct grid_system system = {130, .floats = _i / 2 == 2, .shuffled = true};
  spmv_matrix *A = _i / 2 == 1 ? truss_matrix(8, 0) : grid_matrix(system, 0);
  const char *options = _i % 2 ? "storage=float values=changing" : "storage=float";
  const int64_t n = A->rows;
  double *b = consistent_side(A, 1), *before = applied(A, options, 1, b),
         *x = allocate(n, sizeof *x), *values = allocate_copy(A->values, A->entries, sizeof *x);
  spmv_plan *plan = spmv_jit_compile_with(A, text("inverse=amg %s", options));
  assert_made(plan);
  const double bytes = strtod(spmv_plan_info(plan, "bytes"), NULL);
  for (int factor = 2; factor <= 4; factor *= 2) {
    for (int64_t k = 0; k < A->entries; k++)
      values[k] *= 2;
    assert_ok(spmv_update_values(plan, values));
    assert_ok(spmv_apply(plan, factor, b, 0, x));
    ck_assert_double_eq_tol(dot(b, x, n) / dot(b, before, n), 1, 1e-4);
  }
  ck_assert_int_eq(strtod(spmv_plan_info(plan, "bytes"), NULL) > bytes, _i % 2 == 0);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  double *all[] = {b, before, x, values};
  for (int k = 0; k < COUNT_OF(all); k++)
    free(all[k]);
}
END_TEST

/* The first update fails only at the last level, whose sums overflow. */
START_TEST(a_failed_update_leaves_nothing_stale) {
  spmv_matrix *A = grid_matrix((struct grid_system){30}, 0);
  const int64_t n = A->rows;
  double *b = consistent_side(A, 1), *before = applied(A, "", 1, b), *x = allocate(n, sizeof *x),
         *values = allocate(A->entries, sizeof *x);
  spmv_plan *plan = spmv_jit_compile_with(A, "inverse=amg");
  for (int64_t k = 0; k < A->entries; k++)
    values[k] = 4e307 * real_at(A->values, 0, k);
  assert_refused(spmv_update_values(plan, values), SPMV_ERROR_MATRIX, "Inf or NaN");
  for (int64_t k = 0; k < A->entries; k++)
    values[k] = 8 * real_at(A->values, 0, k);
  assert_ok(spmv_update_values(plan, values));
  assert_ok(spmv_apply(plan, 8, b, 0, x));
  for (int64_t i = 0; i < n; i++)
    ck_assert_double_eq_tol(x[i], before[i], 1e-10);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  double *all[] = {b, before, x, values};
  for (int k = 0; k < COUNT_OF(all); k++)
    free(all[k]);
}
END_TEST

START_TEST(hubs_do_not_fill_the_coarse_levels) {
  spmv_matrix *graph = matrix_generate("rmat:13:degree=8"),
              *A = spmv_matrix_multiply(graph, graph, "op=transpose");
  for (int64_t i = 0; i < A->rows; i++)
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      set_real((void *)A->values, 0, k,
               column_of(A, k) == i ? (double)row_length(A, i) - 0.999 : -1);
  spmv_plan *plan = spmv_jit_compile_with(A, "inverse=amg");
  assert_made(plan);
  ck_assert_double_lt(complexity_of(plan), 2);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_matrix_free(graph);
}
END_TEST

/* The transfers join squares of four points. */
START_TEST(a_given_unsymmetric_hierarchy_converges) {
  enum { SIDE = 32, N = SIDE * SIDE };
  static int32_t rows[N], columns[N];
  static double ones[N];
  for (int32_t i = 0; i < N; i++)
    rows[i] = i, columns[i] = i / SIDE / 2 * (SIDE / 2) + i % SIDE / 2, ones[i] = 1;
  spmv_matrix *A = grid_matrix((struct grid_system){SIDE, .wind = 30}, 0),
              *P = spmv_matrix_coo(N, N / 4, N, rows, columns, ones, 0),
              *half = spmv_matrix_multiply(A, P, NULL),
              *coarse = spmv_matrix_multiply(P, half, "op=transpose"),
              *solved = matrix_to_csr(A, _i, false);
  spmv_plan *cycle = spmv_multigrid(2, (const spmv_matrix *[]){A, coarse},
                                    (const spmv_matrix *[]){P}, NULL, _i ? "op=transpose" : NULL);
  spmv_solver *solver = spmv_solver_create(solved, "method=gmres");
  assert_ok(spmv_solver_set_preconditioner_plan(solver, cycle));
  ck_assert_int_le(check_solver(solver, solved), 16);
  spmv_solver_free(solver);
  spmv_plan_free(cycle);
  spmv_matrix *all[] = {A, P, half, coarse, solved};
  for (int n = 0; n < COUNT_OF(all); n++)
    spmv_matrix_free(all[n]);
}
END_TEST

START_TEST(bad_input_is_refused_with_its_cause) {
  spmv_matrix *A = grid_matrix((struct grid_system){20, .shuffled = true}, 0);
  double *values = (double *)A->values, vectors[400] = {0};
  for (int64_t k = row_begin(A, 76); k < row_begin(A, 77); k++)
    values[k] *= column_of(A, k) != 76;
  assert_refused(!spmv_jit_compile_with(A, "inverse=amg reorder=on"), SPMV_ERROR_MATRIX,
                 "zero in row 77,");
  assert_refused(!spmv_solver_create(A, "preconditioner=amg reorder=on"), SPMV_ERROR_MATRIX,
                 "zero in row 77,");
  values[0] = NAN;
  assert_refused(!spmv_jit_compile_with(A, "inverse=amg"), SPMV_ERROR_MATRIX,
                 "row 1, counting from 1, holds an Inf or NaN");
  assert_refused(!spmv_jit_compile_with(A, "inverse=amg memory=in-place"), SPMV_ERROR_UNSUPPORTED,
                 "copies the matrix");
  assert_refused(spmv_matrix_set_near_null_space(A, 13, vectors), SPMV_ERROR_ARGUMENT,
                 "0 to 12 vectors");
  assert_refused(spmv_matrix_set_near_null_space(A, 1, vectors), SPMV_ERROR_ARGUMENT, "all zero");
  vectors[4] = INFINITY;
  assert_refused(spmv_matrix_set_null_space(A, 1, vectors), SPMV_ERROR_ARGUMENT,
                 "element 5 of vector 1");
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, it_needs_few_iterations_and_little_memory, 0, 4 * COUNT_OF(cases));
  tcase_add_loop_test(tests, it_finds_the_nodes_and_uses_the_modes, 0, 4);
  tcase_add_loop_test(tests, the_cycle_is_symmetric_and_has_the_same_bits_for_any_threads_and_scale,
                      0, 2);
  tcase_add_loop_test(tests, floats_are_not_used_where_they_would_not_do, 0, 2);
  tcase_add_loop_test(tests, an_update_keeps_the_hierarchy_only_while_it_fits, 0, 2);
  tcase_add_test(tests, a_solver_builds_the_hierarchy_again_once_convergence_has_decayed);
  tcase_add_loop_test(tests, an_update_gives_the_cycle_for_the_new_values, 0, 6);
  tcase_add_test(tests, a_failed_update_leaves_nothing_stale);
  tcase_add_test(tests, hubs_do_not_fill_the_coarse_levels);
  tcase_add_loop_test(tests, a_given_unsymmetric_hierarchy_converges, 0, 2);
  tcase_add_test(tests, bad_input_is_refused_with_its_cause);
  return NULL;
}
