/* calls=adaptive is right at every rung, through updates and overlapping calls, and repeats its
 * bits from run to run. */
#include "files/generate.h"
#include "tests/support/products.h"

#include <pthread.h>

enum { TYPES = 4, FORMATS = 3, OPS = 3, SIDE = 7000, ENOUGH_CALLS = 3000 };

/* The rows are long enough for a scatter to be shared among threads, and regular enough to repay
 * packing in every type. Some are empty. */
static struct test_matrix long_rows(void) {
  struct test_matrix sample = {"long rows", SIDE, SIDE - 101, .random = 5};
  for (int64_t i = 0; i < sample.rows; i++)
    for (int k = 0; i % 50 && k < 10; k++)
      test_matrix_add(&sample, i, (i + (int64_t)7 * k) % sample.cols);
  test_matrix_fill(&sample, ANY_VALUES);
  return sample;
}

static bool is_in_place(spmv_plan *plan) {
  return strcmp(spmv_plan_info(plan, "origin"), "built-in") == 0;
}

static void multiply_until_packed(spmv_plan *plan, unsigned type) {
  static double x[2 * SIDE], y[2 * SIDE];
  for (int call = 0; is_in_place(plan); call++) {
    if (call == ENOUGH_CALLS || apply_as(plan, type, (double[]){1, 0}, x, (double[]){0, 0}, y))
      ck_abort_msg("it was never packed: %s", spmv_plan_info(plan, "reason"));
  }
}

static void check_against(spmv_plan *plan, const struct test_matrix *sample, unsigned flags, int op,
                          const char *context) {
  spmv_matrix *A = test_matrix_operator(sample, flags, op);
  check_products(plan, A, context);
  check_dot(plan, A, context);
  check_spmm(plan, A, 3, context);
  spmv_matrix_free(A);
}

/* An explicit plan changes its ways only at an update, so the same values keep their bits. */
START_TEST(frequent_updates_are_read_in_place_until_products_would_repay_a_refill) {
  enum { QUICK_UPDATES = 10, MANY_CALLS = 40 };
  static double x[2 * SIDE], first[2 * SIDE], later[2 * SIDE];
  const unsigned type = (unsigned)_i % TYPES;
  const double one[2] = {1}, zero[2] = {0};
  struct test_matrix sample = long_rows();
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, type);
  spmv_plan *plan = spmv_jit_compile_with(A, _i < TYPES ? "" : "reproducible=yes");
  assert_made(plan);
  for (int64_t i = 0; i < A->cols * components(type); i++)
    set_real(x, type, i, 1 / (double)(i + 1));
  for (int round = 0; round < 2; round++) {
    for (int update = 0; update < (round ? 1 : QUICK_UPDATES); update++) {
      spmv_matrix_free(A);
      test_matrix_fill(&sample, ANY_VALUES);
      A = test_matrix_build(&sample, FORMAT_CSR, type);
      assert_ok(update % 2 ? spmv_update_matrix(plan, A) : spmv_update_values(plan, A->values));
      assert_ok(apply_as(plan, type, one, x, zero, first));
    }
    for (int call = 0; call < MANY_CALLS; call++)
      assert_ok(apply_as(plan, type, one, x, zero, later));
    ck_assert_mem_eq(first, later, (size_t)A->rows * value_size(type));
    ck_assert(is_in_place(plan) == (round == 0 && _i < TYPES));
    check_against(plan, &sample, type, OP_NONE, "after quick updates");
  }
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}

/* One series between updates is a few products or many, by its number of terms. */
START_TEST(the_products_of_a_series_count_towards_a_refill) {
  enum { ROWS = 100 * 100, UPDATES = 12, MANY_TERMS = 40 };
  static double x[ROWS], y[ROWS], coefficients[MANY_TERMS];
  spmv_matrix *A = matrix_generate("laplace2d:100:variable");
  spmv_plan *plan = spmv_jit_compile(A);
  assert_made(plan);
  for (int update = 0; update < UPDATES; update++) {
    assert_ok(spmv_apply_chebyshev(plan, _i ? MANY_TERMS : 1, coefficients, 0, 1, x, y));
    assert_ok(spmv_update_values(plan, A->values));
  }
  ck_assert(is_in_place(plan) == !_i);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(each_rung_is_right_before_and_after_updates) {
  const unsigned type = (unsigned)_i % TYPES,
                 flags = type | (_i % 5 == 1 ? SPMV_INDICES_64 | SPMV_ONE_BASED : 0);
  const int format = _i / TYPES % FORMATS, op = _i / TYPES / FORMATS;
  struct test_matrix sample = long_rows();
  spmv_matrix *A = test_matrix_build(&sample, (enum format)format, flags);
  spmv_plan *plan = spmv_jit_compile_with(A, text("calls=adaptive threads=2 op=%s", op_words[op]));
  spmv_matrix_free(A);
  assert_made(plan);
  for (int round = 0; round < 3; round++) {
    ck_assert(is_in_place(plan));
    check_against(plan, &sample, flags, op, "from the first rung");
    multiply_until_packed(plan, type);
    check_against(plan, &sample, flags, op, "once packed");
    test_matrix_fill(&sample, round ? ANY_VALUES : THREE_VALUES);
    A = test_matrix_build(&sample, (enum format)((format + round) % FORMATS), flags);
    assert_ok(round ? spmv_update_matrix(plan, A) : spmv_update_values(plan, A->values));
    spmv_matrix_free(A);
  }
  check_against(plan, &sample, flags, op, "after the last update");
  spmv_plan_free(plan);
  test_matrix_free(&sample);
}
END_TEST

/* memory=in-place keeps a product by columns on the first rung. */
START_TEST(a_scatter_is_right_for_any_shape) {
  struct test_matrix sample = _i < awkward_count ? awkward_matrix(_i) : long_rows();
  test_matrix_fill(&sample, ANY_VALUES);
  const unsigned type = (unsigned)_i % TYPES;
  const int op = _i % OPS;
  spmv_matrix *A = test_matrix_build(&sample, op ? FORMAT_CSR : FORMAT_CSC, type);
  spmv_plan *plan = spmv_jit_compile_with(
      A, text("calls=adaptive memory=in-place threads=2 op=%s", op_words[op]));
  assert_made(plan);
  check_against(plan, &sample, type, op, sample.name);
  ck_assert(_i < awkward_count || strcmp(spmv_plan_info(plan, "threads"), "2") == 0);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

/* The values that the caller gave first, and those of an update's matrix, may both be freed. */
START_TEST(an_update_from_a_matrix_keeps_no_array_of_the_callers) {
  static const int32_t offsets[] = {0, 2, 3}, indices[] = {0, 1, 1}, swapped[] = {1, 0, 1};
  struct guarded first = guarded_vector(3, 0, true, &(uint64_t){1});
  double second[] = {1, 2, 3}, third[] = {10, 20, 30}, y[2];
  spmv_matrix *A = spmv_matrix_csc(2, 2, offsets, indices, first.data, 0),
              *B = spmv_matrix_csc(2, 2, offsets, _i ? swapped : indices, third, 0);
  spmv_plan *plan = spmv_jit_compile_with(A, "calls=adaptive");
  assert_ok(spmv_update_values(plan, second));
  guarded_free(&first);
  assert_ok(spmv_update_matrix(plan, B));
  memset(third, 0, sizeof third);
  assert_ok(spmv_apply(plan, 1, (double[]){1, 100}, 0, y));
  ck_assert(y[0] == (_i ? 20 : 10) && y[1] == (_i ? 3010 : 3020));
  spmv_plan_free(plan);
  spmv_matrix_free(B);
  spmv_matrix_free(A);
}
END_TEST

enum { CALLS = 600, CALLERS = 3 };

struct caller {
  spmv_plan *plan;
  double x[SIDE], sums[CALLS]; /* of each product's elements */
};

static void *keep_calling(void *argument) {
  struct caller *caller = argument;
  double y[SIDE] = {0};
  for (int i = 0; i < SIDE; i++)
    caller->x[i] = 1 / (1.0 + i % 13);
  for (int call = 0; call < CALLS; call++) {
    caller->sums[call] = spmv_apply(caller->plan, 1, caller->x, 0, y) ? NAN : 0;
    for (int i = 0; i < SIDE; i++)
      caller->sums[call] += fabs(y[i]);
  }
  return NULL;
}

static spmv_plan *plan_long_rows(const char *calls, int op) {
  struct test_matrix sample = long_rows();
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0);
  spmv_plan *plan = spmv_jit_compile_with(A, text("calls=%s op=%s", calls, op_words[op]));
  assert_made(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
  return plan;
}

START_TEST(calls_may_overlap_while_it_climbs) {
  static struct caller callers[CALLERS], plain;
  pthread_t threads[CALLERS];
  spmv_plan *plan = plan_long_rows("adaptive", _i);
  for (int i = 0; i < CALLERS; i++) {
    callers[i].plan = plan;
    ck_assert_int_eq(pthread_create(&threads[i], NULL, keep_calling, &callers[i]), 0);
  }
  plain.plan = plan_long_rows("1", _i);
  keep_calling(&plain);
  double error = 0;
  for (int i = 0; i < CALLERS; i++) {
    pthread_join(threads[i], NULL);
    for (int call = 0; call < CALLS; call++)
      error = worse(error, fabs(callers[i].sums[call] / plain.sums[0] - 1));
  }
  ck_assert_double_lt(error, 1e-12);
  ck_assert(!is_in_place(plan));
  spmv_plan_free(plan);
  spmv_plan_free(plain.plan);
}
END_TEST

/* The second run finds a warm cache and running threads, so its clock differs. */
START_TEST(two_runs_have_the_same_bits) {
  static double x[SIDE], first[CALLS][SIDE], y[SIDE];
  start_afresh();
  for (int i = 0; i < SIDE; i++)
    x[i] = 1 / (1.0 + i % 13);
  for (int run = 0; run < 2; run++) {
    spmv_plan *plan = plan_long_rows("adaptive", _i);
    for (int call = 0; call < CALLS; call++)
      if (spmv_apply(plan, 1, x, 0, run ? y : first[call]) ||
          (run && memcmp((char *)y, (char *)first[call], sizeof y) != 0))
        ck_abort_msg("product %d differs", call);
    ck_assert(!is_in_place(plan));
    spmv_plan_free(plan);
  }
}
END_TEST

/* A mesh is packed within a few hundred calls, and nothing better is in reach for long after. */
START_TEST(a_plan_is_not_made_again_to_no_purpose) {
  enum { ROWS = 300 * 300 };
  static double x[ROWS], y[ROWS];
  spmv_plan *plan = checked_plan("gen:laplace2d:300:variable", "calls=adaptive threads=1");
  char seconds[32] = "";
  for (int call = 0; call < 8000; call++) {
    if (spmv_apply(plan, 1, x, 0, y))
      ck_abort_msg("%s", spmv_last_error());
    if (!*seconds && !is_in_place(plan))
      snprintf(seconds, sizeof seconds, "%s", spmv_plan_info(plan, "setup_seconds"));
  }
  ck_assert_str_eq(spmv_plan_info(plan, "setup_seconds"), seconds);
  spmv_plan_free(plan);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, each_rung_is_right_before_and_after_updates, 0, TYPES * FORMATS * OPS);
  tcase_add_loop_test(tests, a_scatter_is_right_for_any_shape, 0, awkward_count + TYPES * OPS);
  tcase_add_loop_test(tests, an_update_from_a_matrix_keeps_no_array_of_the_callers, 0, 2);
  tcase_add_loop_test(tests, calls_may_overlap_while_it_climbs, 0, 2);
  tcase_add_test(tests, a_plan_is_not_made_again_to_no_purpose);
  tcase_add_loop_test(tests, two_runs_have_the_same_bits, 0, 2);
  tcase_add_loop_test(tests, frequent_updates_are_read_in_place_until_products_would_repay_a_refill,
                      0, TYPES + 1);
  tcase_add_loop_test(tests, the_products_of_a_series_count_towards_a_refill, 0, 2);
  return NULL;
}
