/* Plans that renumber the matrix, which their callers must never notice. */
#include "files/generate.h"
#include "matrix/convert.h"
#include "matrix/reorder.h"
#include "matrix/walk.h"
#include "runtime/calls/plan.h"
#include "spmv_jit_solve.h"
#include "tests/support/products.h"

static bool is_reordered(const spmv_plan *plan) {
  return operator_decision(plan->root)->executors[0]->layout.ordering;
}

static int64_t bandwidth_of(const spmv_matrix *A) {
  int64_t below = 0, above = 0;
  measure_bandwidth(A, &below, &above);
  return larger(below, above);
}

START_TEST(a_shuffled_mesh_gets_a_narrow_band_and_keeps_its_nodes_whole) {
  spmv_matrix *A = matrix_generate("mesh:8000:unknowns=3:shuffled"),
              *B = matrix_reordered(A, 3, true, 2);
  assert_made(B);
  ck_assert_int_gt(bandwidth_of(A), A->rows * 9 / 10);
  ck_assert_int_lt(bandwidth_of(B), A->rows / 5);
  int64_t wrong = 0;
  for (struct walk w = walk_start(B); walk_next(&w);) {
    const int64_t k = B->origin[w.entry];
    wrong += row_of_entry(A, k) != B->ordering[w.row] || column_of(A, k) != B->ordering[w.column] ||
             !same_value(value_of(A, k), value_of(B, w.entry), sizeof(double)) ||
             B->ordering[w.row] % 3 != w.row % 3 ||
             B->ordering[B->rows + B->ordering[w.row]] != w.row;
  }
  ck_assert_int_eq(wrong, 0);
  spmv_matrix_free(A);
  spmv_matrix_free(B);
}
END_TEST

START_TEST(only_a_mesh_is_found_to_have_a_local_numbering) {
  static const char *const specs[] = {"mesh:60000:shuffled", "rmat:16", "laplace3d:40"};
  for (int i = 0; i < COUNT_OF(specs); i++) {
    spmv_matrix *A = matrix_generate(specs[i]);
    bool local = false;
    assert_ok(can_be_local(A, 1, &local));
    ck_assert_int_eq(local, i == 0);
    spmv_matrix_free(A);
  }
}
END_TEST

START_TEST(the_model_reorders_only_where_the_job_repays_it) {
  static const struct {
    const char *matrix, *flags;
    bool reordered;
  } cases[] = {{"mesh:150000:shuffled", "", true},
               {"mesh:150000:shuffled", "--calls 5", false},
               {"mesh:150000:shuffled", "--reorder off", false},
               {"mesh:150000:shuffled", "--memory in-place", false},
               {"mesh:150000", "", false},
               {"mesh:70000:shuffled", "", true},
               {"mesh:60000:shuffled", "", false}, /* Its x fits in the core's cache. */
               {"mesh:2000:shuffled", "", false},
               {"rmat:17", "", false}};
  assert_contains(shell(0, "spmv-jit analyze gen:%s --target znver3 --threads 2 --json %s",
                        cases[_i].matrix, cases[_i].flags),
                  cases[_i].reordered ? "\"reordered\": true" : "\"reordered\": false");
}
END_TEST

static struct test_matrix square_matrix(uint64_t seed) {
  struct test_matrix sample = random_matrix(seed, seed % 8 ? 150 : 2500);
  sample.rows = sample.cols = larger(sample.rows, sample.cols);
  return sample;
}

START_TEST(callers_see_their_own_numbering) {
  static const char *const more[] = {"", "values=changing", "strategy=bsr block=3 values=changing",
                                     "strategy=sliced columns=hot-first", "reproducible=yes"};
  for (uint64_t seed = 0; seed < 24; seed++) {
    struct test_matrix sample = square_matrix(100 * (uint64_t)_i + seed);
    /* Only the first two cases have prebuilt kernels for every type. */
    const unsigned flags = (unsigned)(_i < 2 ? seed * 5 % 32 : seed % 2 * SPMV_ONE_BASED);
    const int op = (int)(seed % 3);
    spmv_plan *plan = NULL;
    for (int pass = 0; pass < 3 && sample.rows >= 3; pass++) {
      test_matrix_fill(&sample, _i < 2 && !pass ? (enum filling)(seed % FILLINGS) : ANY_VALUES);
      spmv_matrix *given = test_matrix_build(&sample, (enum format)(seed / 3 % 3), flags),
                  *A = test_matrix_operator(&sample, flags, op);
      const struct linop *before = plan ? plan->root : NULL;
      if (plan)
        assert_ok(spmv_update_values(plan, given->values));
      else
        plan = spmv_jit_compile_with(given, text("reorder=on op=%s %s", op_words[op], more[_i]));
      assert_made(plan);
      ck_assert(!before || !strstr(more[_i], "changing") || plan->root == before);
      ck_assert(is_reordered(plan));
      check_products(plan, A, more[_i]);
      check_dot(plan, A, more[_i]);
      check_spmm(plan, A, 2 + (int64_t)seed, more[_i]);
      spmv_matrix_free(given);
      spmv_matrix_free(A);
    }
    spmv_plan_free(plan);
    test_matrix_free(&sample);
  }
}
END_TEST

/* The target fixes the sizes of the caches, on which the choices depend. */
START_TEST(a_narrow_block_keeps_the_callers_numbering_through_updates) {
  const bool arm = host_target().simd == SIMD_NEON;
  spmv_matrix *A = matrix_generate("mesh:100000:shuffled"),
              *B = matrix_generate("mesh:100000:shuffled:variable");
  spmv_plan *plan = spmv_jit_compile_with(
      A, text("values=changing calls=5000 target=%s", arm ? "cortex-a72" : "x86-64"));
  assert_made(plan);
  ck_assert(is_reordered(plan));
  for (int updated = 0; updated < 2; updated++) {
    check_spmm(plan, updated ? B : A, 2, "a narrow block");
    check_spmm(plan, updated ? B : A, 5, "a wider block");
    assert_ok(spmv_update_values(plan, B->values));
  }
  const struct decision *decision = operator_decision(plan->root);
  ck_assert(arm || (decision->executors[FIRST_UNPERMUTED + 2] &&
                    !decision->executors[FIRST_UNPERMUTED + 5]));
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_matrix_free(B);
}
END_TEST

START_TEST(a_reproducible_plan_with_a_very_long_row_is_left_in_its_order) {
  enum { N = 40000 };
  static int32_t rows[N], columns[N];
  static double values[N];
  for (int32_t i = 0; i < N; i++)
    columns[i] = i, values[i] = 1.0 / (i + 1);
  spmv_matrix *triplets = spmv_matrix_coo(N, N, N, rows, columns, values, 0),
              *A = matrix_to_csr(triplets, 0, false);
  spmv_plan *plan = spmv_jit_compile_with(A, "reproducible=yes reorder=on");
  assert_made(plan);
  check_products(plan, A, "a long row");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_matrix_free(triplets);
}
END_TEST

START_TEST(reordering_keeps_the_bits_of_a_reproducible_plan) {
  spmv_matrix *A = matrix_generate("mesh:3000:shuffled:variable");
  struct guarded x = guarded_vector(A->cols, 0, true, &(uint64_t){1}), y[2];
  double dots[2];
  for (int i = 0; i < 2; i++) {
    spmv_plan *plan =
        spmv_jit_compile_with(A, i ? "reproducible=yes reorder=on" : "jit=off reproducible=yes");
    assert_made(plan);
    y[i] = guarded_vector(A->rows, 0, true, &(uint64_t){2});
    assert_ok(spmv_apply_dot(plan, (double *)x.data, (double *)y[i].data, &dots[i]));
    assert_ok(spmv_apply(plan, 0.3, (double *)x.data, -1.7, (double *)y[i].data));
    spmv_plan_free(plan);
  }
  ck_assert_mem_eq(y[0].data, y[1].data, (size_t)A->rows * sizeof(double));
  ck_assert_mem_eq(&dots[0], &dots[1], sizeof(double));
  guarded_free(&x);
  guarded_free(&y[0]);
  guarded_free(&y[1]);
  spmv_matrix_free(A);
}
END_TEST

enum { UNKNOWNS = 2000 };

/* The scale depends on the row, so in another numbering it would be another preconditioner. */
static int scale_rows(void *first_residual, const void *r, void *z) {
  if (isnan(*(double *)first_residual))
    *(double *)first_residual = ((const double *)r)[7] / ((const double *)r)[1];
  for (int i = 0; i < UNKNOWNS; i++)
    ((double *)z)[i] = ((const double *)r)[i] / (10 + i % 7);
  return 0;
}

START_TEST(a_solver_gives_the_same_answer_in_as_many_iterations) {
  static const char *const methods[] = {"method=cg", "method=cg preconditioner=jacobi",
                                        "method=bicgstab preconditioner=jacobi", "method=cg"};
  static double b[UNKNOWNS], x[2][UNKNOWNS];
  spmv_matrix *A = matrix_generate(text("mesh:%d:shuffled", UNKNOWNS));
  int64_t iterations[2];
  for (int reorders = 0; reorders < 2; reorders++) {
    double first_residual = NAN;
    for (int i = 0; i < UNKNOWNS; i++) {
      b[i] = 1 + i;
      x[reorders][i] = _i == 3 ? 0 : i % 3;
    }
    spmv_solver *solver = spmv_solver_create(
        A, text("%s tolerance=1e-12 reorder=%s", methods[_i], reorders ? "on" : "off"));
    assert_made(solver);
    if (_i == 3)
      assert_ok(spmv_solver_set_preconditioner(solver, scale_rows, &first_residual));
    assert_ok(spmv_solve(solver, b, x[reorders]));
    ck_assert(_i != 3 || first_residual == b[7] / b[1]);
    iterations[reorders] = spmv_solver_iterations(solver);
    spmv_solver_free(solver);
  }
  ck_assert_int_le(labs(iterations[0] - iterations[1]), 3);
  for (int i = 0; i < UNKNOWNS; i++)
    ck_assert_double_eq_tol(x[0][i], x[1][i], 1e-6);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(what_cannot_be_reordered_is_refused) {
  spmv_matrix *A = matrix_generate("mesh:100"),
              *wide = spmv_matrix_csr(1, 2, (int32_t[]){0, 1}, (int32_t[]){1}, (double[]){1}, 0);
  assert_refused(!spmv_jit_compile_with(wide, "reorder=on"), SPMV_ERROR_UNSUPPORTED, "square");
  assert_refused(!spmv_jit_compile_with(A, "reorder=on memory=in-place"), SPMV_ERROR_ARGUMENT,
                 "memory=in-place forbids");
  assert_refused(!spmv_jit_compile_with(A, "reorder=on jit=off"), SPMV_ERROR_ARGUMENT,
                 "jit=off forbids");
  assert_refused(!spmv_jit_compile_with(A, "reorder=on strategy=csr"), SPMV_ERROR_ARGUMENT,
                 "cannot renumber");
  assert_contains(shell(1, "spmv-jit aot gen:mesh:100 --name m --output . --reorder on"),
                  "--reorder on cannot be used");
  spmv_matrix_free(A);
  spmv_matrix_free(wide);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, a_shuffled_mesh_gets_a_narrow_band_and_keeps_its_nodes_whole);
  tcase_add_test(tests, only_a_mesh_is_found_to_have_a_local_numbering);
  tcase_add_loop_test(tests, the_model_reorders_only_where_the_job_repays_it, 0, 9);
  tcase_add_loop_test(tests, callers_see_their_own_numbering, 0, 5);
  tcase_add_test(tests, a_narrow_block_keeps_the_callers_numbering_through_updates);
  tcase_add_test(tests, a_reproducible_plan_with_a_very_long_row_is_left_in_its_order);
  tcase_add_test(tests, reordering_keeps_the_bits_of_a_reproducible_plan);
  tcase_add_loop_test(tests, a_solver_gives_the_same_answer_in_as_many_iterations, 0, 4);
  tcase_add_test(tests, what_cannot_be_reordered_is_refused);
  return NULL;
}
