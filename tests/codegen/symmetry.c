/* One triangle standing for both, and values that are rounded to floats. */
#include "matrix/symmetry.h"

#include "base/random.h"
#include "files/generate.h"
#include "runtime/calls/plan.h"
#include "spmv_jit_solve.h"
#include "tests/support/products.h"

#include <float.h>

/* The lower triangle of a matrix of blocks, some of which have gaps or repeated entries. */
static struct test_matrix lower_blocks(int side, uint64_t seed, bool repeats) {
  struct test_matrix sample = {"blocks", .random = seed};
  const int64_t nodes = 1 + random_below(&seed, 90);
  sample.rows = sample.cols = side * nodes;
  for (int64_t node = 0; node < nodes; node++)
    for (int64_t other = 0; other <= node; other++) {
      const bool joined = !random_below(&seed, node - other < 4 ? 2 : 12),
                 gaps = !random_below(&seed, 3);
      for (int64_t i = 0; joined && i < (int64_t)side * side; i++) {
        const int64_t row = node * side + i / side, column = other * side + i % side;
        for (int64_t n = gaps ? random_below(&seed, 2 + repeats) : 1; n > 0 && column <= row; n--)
          test_matrix_add(&sample, row, column);
      }
    }
  return sample;
}

/* The matrix is given as one triangle, or whole for the analyser to prove. */
START_TEST(mirrored_blocks_give_the_whole_product) {
  const int side = 2 + _i % 5;
  const unsigned type = _i / 5 % 2 ? SPMV_FLOAT : 0;
  for (uint64_t seed = 0; seed < 12; seed++) {
    const bool triangle = seed % 2;
    struct test_matrix sample = lower_blocks(side, 100 * (uint64_t)_i + seed, triangle);
    spmv_plan *plan = NULL;
    for (int pass = 0; pass < 2; pass++) {
      test_matrix_fill(&sample, seed == 5 ? SOME_NOT_FINITE : ANY_VALUES);
      spmv_matrix *half = test_matrix_build(&sample, FORMAT_COO, type | SPMV_SYMMETRIC),
                  *A = test_matrix_operator(&sample, type | SPMV_SYMMETRIC, OP_NONE),
                  *given = triangle ? half : A;
      if (plan)
        assert_ok(spmv_update_values(plan, given->values));
      else
        plan = spmv_jit_compile_with(
            given,
            text("strategy=bsr block=%d mirror=on encoding=plain threads=%d reorder=%s %s", side,
                 1 + (int)seed % 3, seed % 4 == 3 ? "on" : "off", _i >= 10 ? "simd=sse2" : ""));
      if (A->entries || plan) {
        assert_made(plan);
        assert_contains(spmv_plan_info(plan, "recipe"), "mirror=on");
        check_products(plan, A, "mirrored");
        check_dot(plan, A, "mirrored");
      }
      spmv_matrix_free(half);
      spmv_matrix_free(A);
    }
    spmv_plan_free(plan);
    test_matrix_free(&sample);
  }
}
END_TEST

START_TEST(parts_on_several_threads_halve_the_layout_and_repeat_their_bits) {
  spmv_matrix *A = matrix_generate("mesh:12000:unknowns=3");
  spmv_plan *whole = spmv_jit_compile_with(A, "strategy=bsr mirror=off threads=2"),
            *half = spmv_jit_compile_with(A, "strategy=bsr mirror=on threads=2");
  assert_made(half);
  ck_assert_str_eq(spmv_plan_info(half, "threads"), "2");
  ck_assert_double_lt(strtod(spmv_plan_info(half, "bytes"), NULL),
                      0.62 * strtod(spmv_plan_info(whole, "bytes"), NULL));
  check_products(half, A, "mirrored");
  check_dot(half, A, "mirrored");
  struct guarded x = guarded_vector(A->cols, 0, true, &(uint64_t){1}), y[2];
  for (int i = 0; i < 2; i++)
    y[i] = guarded_vector(A->rows, 0, true, &(uint64_t){2});
  for (int run = 0; run < 20; run++) {
    assert_ok(spmv_apply(half, 1, (double *)x.data, 0, (double *)y[run > 0].data));
    ck_assert(!run || memcmp(y[0].data, y[1].data, (size_t)A->rows * sizeof(double)) == 0);
  }
  guarded_free(&x);
  guarded_free(&y[0]);
  guarded_free(&y[1]);
  spmv_plan_free(whole);
  spmv_plan_free(half);
  spmv_matrix_free(A);
}
END_TEST

/* Each is a 3 x 3 matrix in COO, whose entries end where the value is 0. */
static const struct {
  struct {
    int32_t row, column;
    double value;
  } entries[6];
  bool exact;
  const char *pair; /* that symmetry=assume names, or NULL if it accepts the matrix */
} small_cases[] = {{{{0, 2, 5}, {0, 0, 1}, {2, 0, 5}}, true},
                   {{{0, 2, 5}, {2, 0, 5 + 1e-10}}},
                   {{{0, 2, 5}, {2, 0, 5 + 1e-9}}, false, "(3, 1) and (1, 3)"},
                   {{{0, 0, 1e3}, {0, 2, 5}, {2, 0, 5 + 1e-8}}},
                   {{{2, 2, 1e3}, {0, 2, 5}, {2, 0, 5 + 1e-8}}},
                   {{{1, 1, 1e3}, {0, 2, 5}, {2, 0, 5 + 1e-8}}, false, "(3, 1) and (1, 3)"},
                   {{{0, 0, 1}, {0, 1, 1e-17}}},
                   {{{0, 0, 1}, {1, 0, 1e-17}}},
                   {{{0, 0, 1}, {0, 1, 1e-3}}, false, "(1, 2) and (2, 1)"},
                   {{{0, 1, 1}, {2, 1, 1}}, false, "(3, 2) and (2, 3)"},
                   {{{0, 1, 2}, {1, 0, 1}, {1, 0, 1}}},
                   {{{0, 1, 1}, {1, 0, 1}, {1, 0, 1}}, false, "(2, 1) and (1, 2)"},
                   {{{0, 1, 1}, {0, 1, 1}, {1, 0, 1}}, false, "(2, 1) and (1, 2)"},
                   {{{0, 1, INFINITY}, {1, 0, 1}}, false, "(2, 1) and (1, 2)"}};

START_TEST(a_pair_that_differs_is_named) {
  struct test_matrix sample = {"small", 3, 3};
  for (int k = 0; small_cases[_i].entries[k].value != 0; k++) {
    test_matrix_add(&sample, small_cases[_i].entries[k].row, small_cases[_i].entries[k].column);
    sample.terms[k].value[0] = small_cases[_i].entries[k].value;
  }
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0);
  bool exact = false;
  assert_ok(prove_symmetry(A, 1, &exact));
  ck_assert_int_eq(exact, small_cases[_i].exact);
  spmv_plan *plan = spmv_jit_compile_with(A, "symmetry=assume");
  if (small_cases[_i].pair)
    assert_refused(!plan, SPMV_ERROR_MATRIX, small_cases[_i].pair);
  else
    assert_made(plan);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

START_TEST(a_complex_matrix_must_be_hermitian) {
  for (int sign = -1; sign <= 1; sign += 2) {
    spmv_matrix *A = spmv_matrix_csr(2, 2, (int32_t[]){0, 1, 2}, (int32_t[]){1, 0},
                                     (double[]){1, 2, 1, 2 * sign}, SPMV_COMPLEX);
    spmv_plan *plan = spmv_jit_compile_with(A, "symmetry=assume");
    ck_assert_int_eq(plan != NULL, sign < 0);
    spmv_plan_free(plan);
    spmv_matrix_free(A);
  }
}
END_TEST

static double error_of(spmv_plan *plan, const spmv_matrix *A, bool with_allowance) {
  struct guarded x = guarded_vector(A->cols, 0, true, &(uint64_t){1}),
                 y = guarded_vector(A->rows, 0, true, &(uint64_t){2});
  struct claim claim = {{1}, {0}, x.data, NULL, y.data, 1, 1};
  assert_ok(spmv_apply(plan, 1, (double *)x.data, 0, (double *)y.data));
  if (with_allowance)
    allow_for_options(&claim, A, &plan->options);
  const double error = worst_error(A, &claim, &(int64_t){0});
  guarded_free(&x);
  guarded_free(&y);
  return error;
}

START_TEST(near_symmetry_is_used_only_if_assumed_and_is_checked_at_each_update) {
  spmv_matrix *A = matrix_generate("mesh:300:unknowns=3");
  double *values = (double *)A->values;
  for (int64_t k = 0; k < A->entries; k += 7)
    values[k] *= 1 + 1e-11;
  assert_refused(!spmv_jit_compile_with(A, "strategy=bsr mirror=on"), SPMV_ERROR_UNSUPPORTED,
                 "exactly symmetric");
  spmv_plan *plan = spmv_jit_compile_with(A, "strategy=bsr mirror=on symmetry=assume");
  assert_made(plan);
  ck_assert_double_gt(error_of(plan, A, false), 1);
  ck_assert_double_le(error_of(plan, A, true), 1);
  values[1] += 1;
  assert_refused(spmv_update_values(plan, values), SPMV_ERROR_MATRIX, "(2, 1) and (1, 2)");
  assert_refused(spmv_apply(plan, 1, values, 0, values), SPMV_ERROR_ARGUMENT, "last update failed");
  values[1] -= 1;
  assert_ok(spmv_update_values(plan, values));
  ck_assert_double_le(error_of(plan, A, true), 1);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(an_update_that_ends_the_symmetry_is_followed) {
  spmv_matrix *A = matrix_generate("mesh:300:unknowns=3");
  spmv_plan *plan = spmv_jit_compile_with(A, "strategy=bsr mirror=on");
  assert_made(plan);
  ((double *)A->values)[4] += 1;
  assert_ok(spmv_update_values(plan, A->values));
  check_products(plan, A, "no longer symmetric");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* ---- storage=float ---- */

START_TEST(values_are_rounded_only_while_floats_can_hold_them_all) {
  static const char *const cases[][2] = {
      {"mesh:3000:variable", "strategy=sliced encoding=float"},
      {"mesh:3000:variable", "strategy=runs encoding=float"},
      {"laplace2d:60:variable", "strategy=stencil encoding=float"},
      {"mesh:900:unknowns=3", "strategy=bsr encoding=float mirror=on"},
      {"mesh:20000:unknowns=3:variable", "values=changing"}};
  static const double beyond[] = {1e300, 1e-300, FLT_MIN / 2};
  for (int i = 0; i < COUNT_OF(beyond); i++) {
    spmv_matrix *A = matrix_generate(cases[_i][0]);
    spmv_plan *plan = spmv_jit_compile_with(A, text("storage=float %s", cases[_i][1]));
    assert_made(plan);
    for (int pass = 0; pass < 2; pass++) {
      assert_contains(spmv_plan_info(plan, "recipe"), "encoding=float");
      ck_assert_double_gt(error_of(plan, A, false), 1);
      ck_assert_double_le(error_of(plan, A, true), 1);
      ((double *)A->values)[0] = pass ? beyond[i] : 1e30;
      assert_ok(spmv_update_values(plan, A->values));
    }
    assert_contains(spmv_plan_info(plan, "recipe"), "encoding=plain");
    check_products(plan, A, "beyond the range of floats");
    spmv_plan_free(plan);
    spmv_matrix_free(A);
  }
}
END_TEST

START_TEST(a_solver_meets_its_tolerance_on_the_true_values) {
  enum { UNKNOWNS = 3000 };
  static double b[UNKNOWNS], x[UNKNOWNS];
  spmv_matrix *A = matrix_generate(text("mesh:%d", UNKNOWNS));
  spmv_solver *solver =
      spmv_solver_create(A, "method=cg tolerance=1e-12 storage=float encoding=float");
  assert_made(solver);
  for (int i = 0; i < UNKNOWNS; i++)
    b[i] = i % 2 ? 1 : -1;
  assert_ok(spmv_solve(solver, b, x));
  double squares = 0;
  for (int i = 0; i < UNKNOWNS; i++) {
    double residual = b[i];
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      residual -= real_at(A->values, 0, k) * x[column_of(A, k)];
    squares += residual * residual;
  }
  ck_assert_double_le(sqrt(squares / UNKNOWNS), 1.01e-12);
  assert_refused(!spmv_solver_create(A, "method=walk storage=float"), SPMV_ERROR_ARGUMENT,
                 "method=walk has no storage=float");
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(the_environment_may_not_change_the_values) {
  spmv_matrix *A = matrix_generate("mesh:10");
  setenv("SPMV_JIT_OPTIONS", _i ? "storage=float" : "symmetry=assume", 1);
  assert_refused(!spmv_jit_compile(A), SPMV_ERROR_ARGUMENT, "changes what a program gets");
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, mirrored_blocks_give_the_whole_product, 0,
                      host_target().simd == SIMD_NEON ? 10 : 15);
  tcase_add_test(tests, parts_on_several_threads_halve_the_layout_and_repeat_their_bits);
  tcase_add_loop_test(tests, a_pair_that_differs_is_named, 0, COUNT_OF(small_cases));
  tcase_add_test(tests, a_complex_matrix_must_be_hermitian);
  tcase_add_test(tests, near_symmetry_is_used_only_if_assumed_and_is_checked_at_each_update);
  tcase_add_test(tests, an_update_that_ends_the_symmetry_is_followed);
  tcase_add_loop_test(tests, values_are_rounded_only_while_floats_can_hold_them_all, 0, 5);
  tcase_add_test(tests, a_solver_meets_its_tolerance_on_the_true_values);
  tcase_add_loop_test(tests, the_environment_may_not_change_the_values, 0, 2);
  return NULL;
}
