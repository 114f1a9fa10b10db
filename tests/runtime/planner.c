/* Options, what the planner makes of them, and what a plan says of itself. */
#include "files/generate.h"
#include "runtime/calls/plan.h"
#include "tests/support/products.h"

static const char *const refusals[][2] = {
    {"colour=red", "there is no option \"colour\"; the options are"},
    {"threads", "write key=value"},
    {"threads=0", "threads takes auto|1..1024"},
    {"unroll=6", "unroll takes auto|4|8|16"},
    {"jit=maybe", "jit takes auto|required|cached|off"},
    {"strategy=quick", "use auto, csr, csr-len, duff-csr"},
    {"target=z80", "not a known CPU or GPU"},
    {"strategy=sliced memory=in-place", "it copies the matrix, which memory=in-place forbids"},
    {"strategy=runs reproducible=yes", "it reorders sums, which reproducible=yes forbids"},
    {"strategy=sliced jit=off", "jit=off has only the built-in csr kernel"},
    {"tune=measure jit=off", "nothing to tune"},
    {"jit=cached cache=off", "jit=cached needs the cache"},
    {"values=changing encoding=table", "values=changing stores every value plainly"}};

START_TEST(bad_or_clashing_options_are_refused_with_the_valid_ones) {
  spmv_matrix *A = matrix_generate("laplace2d:8");
  assert_refused(!spmv_jit_compile_with(A, refusals[_i][0]), SPMV_ERROR_ARGUMENT, refusals[_i][1]);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_strategy_that_does_not_apply_says_why) {
  spmv_matrix *A = matrix_generate("rmat:9");
  assert_refused(!spmv_jit_compile_with(A, "strategy=stencil"), SPMV_ERROR_UNSUPPORTED,
                 "too few of the rows share their diagonals");
  assert_refused(!spmv_jit_compile_with(A, "strategy=csr unroll=8"), SPMV_ERROR_UNSUPPORTED,
                 "does not have those parameters");
  assert_refused(!spmv_jit_compile_with(A, host_target().simd == SIMD_NEON ? "target=znver4"
                                                                           : "target=aarch64"),
                 SPMV_ERROR_UNSUPPORTED, "cannot run code for");
  spmv_matrix_free(A);
}
END_TEST

static void expect(const char *matrix, const char *options, const char *key, const char *words) {
  spmv_plan *plan = checked_plan(matrix, options);
  assert_contains(spmv_plan_info(plan, key), words);
  spmv_plan_free(plan);
}

START_TEST(the_environment_gives_defaults_but_cannot_change_results) {
  setenv("SPMV_JIT_OPTIONS", "jit=off\tthreads=1", 1);
  expect("gen:laplace2d:100", "", "reason", "jit=off");
  expect("gen:laplace2d:100", "jit=required", "strategy", "stencil");
  setenv("SPMV_JIT_OPTIONS", "op=transpose", 1);
  spmv_matrix *A = matrix_generate("laplace2d:8");
  assert_refused(!spmv_jit_compile(A), SPMV_ERROR_ARGUMENT,
                 "in SPMV_JIT_OPTIONS, op changes what a program gets");
  spmv_matrix_free(A);
}
END_TEST

START_TEST(each_class_of_matrix_gets_its_strategy) {
  expect("gen:stencil27:40", "", "recipe", "coefficients=constant");
  assert_contains(shell(0, "spmv-jit emit gen:laplace3d:24 --target znver3"), "strategy=stencil");
  expect("gen:laplace3d:80:symmetric", "", "recipe", "coefficients=symmetric");
  expect("gen:mesh:8000:unknowns=3", "", "recipe", "block=3x3");
  expect("gen:rmat:19:degree=4", "target=x86-64 jit=required", "recipe",
         "encoding=constant columns=hot-first");
  expect("gen:mesh:8000", "memory=in-place jit=required", "source", "CSR in place");
}
END_TEST

START_TEST(each_family_of_cpu_gets_what_suits_it) {
  static const char *const cases[][3] = {
      {"rmat:15", "znver4", "columns=hot-first"}, /* x fits the second cache, but not the first */
      {"mesh:30000", "znver4", "columns=natural"},
      {"laplace2d:600:variable", "znver3", "streams=4 stores=cached prefetch=on"},
      {"laplace2d:600:variable", "znver4", "streams=4 stores=cached prefetch=on"},
      {"laplace2d:600:variable", "znver5", "streams=2 stores=cached prefetch=on"}};
  for (int i = 0; i < COUNT_OF(cases); i++)
    assert_contains(shell(0, "spmv-jit emit gen:%s --target %s", cases[i][0], cases[i][1]),
                    cases[i][2]);
}
END_TEST

START_TEST(nothing_is_compiled_that_would_not_repay_itself) {
  expect("gen:laplace2d:4", "", "reason", "packing would not repay itself in 100 products");
  expect("gen:laplace2d:4", "reproducible=yes", "reason",
         "compiling would not repay itself in 100000 products");
  expect("gen:laplace2d:300", "calls=10", "origin", "built-in");
  expect("gen:laplace2d:300", "calls=10 jit=required", "strategy", "stencil");
  ck_assert(!strstr(spmv_last_error(), "orc-"));
  expect("gen:laplace2d:4", "jit=required threads=8", "threads", "1");
}
END_TEST

START_TEST(a_longer_job_buys_a_better_layout) {
  const char *mesh = "gen:mesh:60000";
  const struct target host = host_target();
  expect(mesh, "calls=1 threads=1", "strategy", target_runs(&host, SIMD_AVX2) ? "csr-simd" : "csr");
  expect(mesh, "calls=1 reproducible=yes", "recipe", "strategy=csr jit=off");
  expect("gen:laplace2d:300", "calls=1", "recipe", "strategy=csr jit=off");
  expect(mesh, "calls=60 threads=1", "strategy", "sliced");
}
END_TEST

START_TEST(off_suits_every_format_that_lacks_the_feature) {
  static const char *const features[] = {"pairs=off",    "columns=natural", "padding=stored",
                                         "prefetch=off", "stores=cached",   "gather=loads",
                                         "streams=1"};
  for (int i = 0; i < COUNT_OF(features); i++) {
    expect("gen:stencil27:24", text("jit=required %s", features[i]), "strategy", "stencil");
    expect("gen:stencil27:8", text("memory=in-place %s", features[i]), "strategy", "csr");
  }
}
END_TEST

START_TEST(a_search_that_timed_nothing_is_not_remembered) {
  start_afresh();
  for (int i = 0; i < 2; i++) /* With one call, there is no time to measure anything. */
    expect("gen:mesh:30", "tune=measure jit=required calls=1", "reason",
           "fastest by the cost model");
  expect("gen:mesh:30", "tune=measure jit=cached", "reason", "fastest");
}
END_TEST

START_TEST(the_width_of_trips_follows_the_longest_row) {
  static const struct {
    int64_t longest;
    const char *type;
  } cases[] = {{1023, "typedef uint8_t length_type"},
               {1024, "typedef uint16_t length_type"},
               {262143, "typedef uint16_t length_type"},
               {262144, "typedef uint32_t length_type"}};
  struct test_matrix sample = {"one row", 1, cases[_i].longest};
  for (int64_t j = 0; j < sample.cols; j++)
    test_matrix_add(&sample, 0, j);
  test_matrix_fill(&sample, ANY_VALUES);
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0);
  /* Reproducible, so that the row is not split and its stored length is used. */
  spmv_plan *plan = spmv_jit_compile_with(A, "strategy=duff-compressed unroll=4 reproducible=yes");
  assert_contains(spmv_plan_info(plan, "source"), cases[_i].type);
  check_products(plan, A, "a long row");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

START_TEST(odd_shapes_stay_small) {
  enum { SIDE = 300000 };
  struct test_matrix sample = {"odd", _i == 2 ? 30 * SIDE : SIDE, SIDE};
  for (int64_t i = 0; i < SIDE; i++)
    test_matrix_add(&sample, _i == 0 ? 5 : _i == 1 ? i : i * 30, _i == 1 ? 5 : i);
  test_matrix_fill(&sample, ANY_VALUES);
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0);
  spmv_plan *plan = spmv_jit_compile_with(A, "jit=required");
  check_products(plan, A, "an odd shape");
  ck_assert_double_le(strtod(spmv_plan_info(plan, "bytes"), NULL), 1.3 * csr_bytes(A));
  ck_assert_uint_le(strlen(spmv_plan_info(plan, "source")), 50000);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

START_TEST(a_plan_answers_every_key_and_no_other) {
  spmv_plan *plan = checked_plan("gen:laplace2d:50", _i ? "jit=off" : "jit=required");
  const char *first = spmv_plan_info(plan, "recipe");
  for (const char *const *key = plan_info_keys; *key; key++)
    ck_assert_msg(*spmv_plan_info(plan, *key), "%s is empty", *key);
  ck_assert_uint_eq(strlen(spmv_plan_info(plan, "fingerprint")), 32);
  ck_assert(!spmv_plan_info(plan, "colour") && !spmv_plan_info(plan, NULL) &&
            !spmv_plan_info(NULL, "recipe"));
  assert_contains(first, "strategy=");
  spmv_plan_free(plan);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, bad_or_clashing_options_are_refused_with_the_valid_ones, 0,
                      COUNT_OF(refusals));
  tcase_add_test(tests, a_strategy_that_does_not_apply_says_why);
  tcase_add_test(tests, the_environment_gives_defaults_but_cannot_change_results);
  tcase_add_test(tests, each_class_of_matrix_gets_its_strategy);
  tcase_add_test(tests, each_family_of_cpu_gets_what_suits_it);
  tcase_add_test(tests, nothing_is_compiled_that_would_not_repay_itself);
  tcase_add_test(tests, a_longer_job_buys_a_better_layout);
  tcase_add_test(tests, off_suits_every_format_that_lacks_the_feature);
  tcase_add_test(tests, a_search_that_timed_nothing_is_not_remembered);
  tcase_add_loop_test(tests, the_width_of_trips_follows_the_longest_row, 0, 4);
  tcase_add_loop_test(tests, odd_shapes_stay_small, 0, 3);
  tcase_add_loop_test(tests, a_plan_answers_every_key_and_no_other, 0, 2);
  return NULL;
}
