/* The tuners, driven by a clock that the test controls. */
#include "base/random.h"
#include "files/generate.h"
#include "runtime/calls/plan.h"
#include "tests/support/products.h"

static struct {
  const char *fastest; /* a word of the recipe that is to be quickest */
  double gain;         /* the others' time over its */
  double outlier;      /* Every fifth batch takes this many times as long. */
  bool scatters;       /* Every batch takes anything up to ten times as long. */
  uint64_t random;
  double noise;
  const struct executor *last;
  int batches;
} world;

static spmv_status made_up_clock(const struct executor *executor, device_work *work, void *argument,
                                 double *seconds) {
  struct buffer recipe = {0};
  recipe_print(&executor->choice.recipe, &recipe);
  if (executor != world.last)
    world.noise = world.scatters        ? 1 + 9 * random_unit(&world.random)
                  : ++world.batches % 5 ? 1
                                        : world.outlier;
  world.last = executor;
  *seconds = world.noise * (strstr(buffer_text(&recipe), world.fastest) ? 1 : world.gain);
  buffer_free(&recipe);
  return work(argument);
}

static spmv_plan *tuned_plan(const spmv_matrix *A, const char *words) {
  struct options options;
  assert_ok(options_read(&options, words));
  spmv_plan *plan = plan_create_timed_by(A, &options, made_up_clock);
  assert_made(plan);
  do
    check_products(plan, A, words);
  while (strcmp(spmv_plan_info(plan, "tuning"), "running") == 0);
  return plan;
}

static const char *duff_tuned_by(int tuner) {
  return text("strategy=duff-csr tune=%s", tuner ? "online" : "measure");
}

static const char *model_choice(const spmv_matrix *A) {
  spmv_plan *plan = spmv_jit_compile_with(A, "strategy=duff-csr");
  const char *recipe = text("%s", spmv_plan_info(plan, "recipe"));
  spmv_plan_free(plan);
  return strdup(recipe);
}

START_TEST(the_faster_kernel_is_kept_and_remembered_despite_outliers) {
  start_afresh();
  world.fastest = _i / 2 ? "unroll=4" : "unroll=16";
  world.gain = 1.1;
  world.outlier = 20;
  spmv_matrix *A = matrix_load("gen:mesh:150");
  for (int run = 0; run < 2; run++) {
    spmv_plan *plan = tuned_plan(A, duff_tuned_by(_i % 2));
    assert_contains(spmv_plan_info(plan, "recipe"), world.fastest);
    assert_contains(spmv_plan_info(plan, "reason"), run ? "when last measured" : "when measured");
    ck_assert_str_eq(spmv_plan_info(plan, "rounds"), run ? "0" : "2");
    spmv_plan_free(plan);
  }
  spmv_matrix_free(A);
}
END_TEST

/* The first is a gain too small to trust, and the second a large one that is lost in noise. */
START_TEST(the_model_decides_where_timings_cannot) {
  start_afresh();
  spmv_matrix *A = matrix_load("gen:mesh:150");
  char *expected = (char *)model_choice(A);
  world.fastest = strstr(expected, "unroll=4") ? "unroll=8" : "unroll=4";
  world.scatters = _i / 2;
  world.gain = world.scatters ? 3 : 1.02;
  world.outlier = 1;
  for (int run = 0; run < 2; run++) {
    spmv_plan *plan = tuned_plan(A, duff_tuned_by(_i % 2));
    ck_assert_str_eq(spmv_plan_info(plan, "recipe"), expected);
    ck_assert_str_eq(spmv_plan_info(plan, "rounds"), run && !world.scatters ? "0" : "2");
    spmv_plan_free(plan);
  }
  free(expected);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_busy_machine_does_not_keep_a_plan_on_the_built_in_kernel) {
  start_afresh();
  world.fastest = "strategy=csr ";
  world.gain = 1.5;
  world.scatters = true;
  spmv_matrix *A = matrix_load("gen:stencil27:12");
  spmv_plan *plan = tuned_plan(A, "tune=online");
  ck_assert_str_eq(spmv_plan_info(plan, "strategy"), "stencil");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, the_faster_kernel_is_kept_and_remembered_despite_outliers, 0, 4);
  tcase_add_loop_test(tests, the_model_decides_where_timings_cannot, 0, 4);
  tcase_add_test(tests, a_busy_machine_does_not_keep_a_plan_on_the_built_in_kernel);
  return NULL;
}
