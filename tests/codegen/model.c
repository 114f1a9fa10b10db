/* The cost model's laws, and fitting its prices. */
#include "base/random.h"
#include "codegen/model/fit.h"
#include "tests/support/harness.h"

static const spmv_matrix nothing = {.rows = 1, .cols = 1};
static const struct options defaults;

static struct estimate estimate_for(int threads, double terms, double bytes) {
  struct problem problem = {&nothing, &defaults, .threads = threads};
  assert_ok(find_target("znver3", &problem.target));
  return estimate_product(&problem, &(struct recipe){0},
                          &(struct tally){{[TERMS] = terms, [STRUCTURE_BYTES] = bytes}});
}

START_TEST(more_work_is_never_predicted_to_take_less_time) {
  static const int threads[] = {2, 3, 8, 64};
  double before = 0;
  for (int64_t terms = 1000; terms < 100000000; terms += terms / 50) {
    const double seconds = estimate_for(threads[_i], (double)terms, 12.0 * (double)terms).seconds;
    ck_assert_double_ge(seconds, before);
    before = seconds;
  }
  ck_assert_int_eq(estimate_for(threads[_i], 1000, 12000).threads, 1);
  ck_assert_int_eq(estimate_for(threads[_i], 1e8, 0).threads, threads[_i]);
}
END_TEST

START_TEST(the_bandwidth_of_memory_stops_growing_with_threads) {
  const double bytes = 1e11;
  ck_assert_double_lt(estimate_for(2, 0, bytes).seconds, 0.6 * estimate_for(1, 0, bytes).seconds);
  ck_assert_double_lt(bytes / estimate_for(64, 0, bytes).seconds, 200e9);
}
END_TEST

START_TEST(a_fit_finds_the_prices_that_made_the_timings) {
  enum { COUNT = 400 };
  static struct observation seen[COUNT];
  const struct target target = host_target();
  const struct prices old = *core_of(&target)->prices;
  struct prices truth = old, fitted = old;
  uint64_t random = 1;
  truth.of[TERM] *= 2;
  truth.of[GATHER_STEP] /= 1.5;
  for (int i = 0; i < COUNT; i++) {
    seen[i] = (struct observation){
        {{[TERM] = 1e5 * random_unit(&random), [GATHER_STEP] = 5e4 * random_unit(&random)}}, 1};
    seen[i].seconds = predict_seconds(&seen[i].demand, &truth, &target, 1);
  }
  ck_assert_double_gt(fit_error(&fitted, &target, seen, COUNT), 1.1);
  fit_prices(&fitted, &target, seen, COUNT);
  for (enum price price = FREE + 1; price < PRICE_COUNT; price++)
    ck_assert_double_eq_tol(fitted.of[price] / truth.of[price], 1, 0.07);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, more_work_is_never_predicted_to_take_less_time, 0, 4);
  tcase_add_test(tests, the_bandwidth_of_memory_stops_growing_with_threads);
  tcase_add_test(tests, a_fit_finds_the_prices_that_made_the_timings);
  return NULL;
}
