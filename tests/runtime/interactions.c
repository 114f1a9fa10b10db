/* Pairs of features that share some state, and that a sample of random options would seldom meet.
 */
#include "tests/support/products.h"

static const struct {
  const char *name;
  enum filling filling;
} encodings[] = {{"plain", ANY_VALUES},
                 {"table", FORTY_VALUES},
                 {"by-column", ONE_FOR_EACH_COLUMN},
                 {"by-row", ONE_FOR_EACH_ROW}};

/* Some columns are used far more than others, and in no order. */
static struct test_matrix with_hot_columns(void) {
  enum { SIDE = 499 };
  struct test_matrix sample = {"hot columns", SIDE, SIDE};
  for (int64_t row = 0; row < SIDE; row++)
    for (int64_t k = 1; k <= 6; k++)
      test_matrix_add(&sample, row, (row / (k * k) + k) * 173 % SIDE);
  return sample;
}

START_TEST(values_follow_their_columns_when_x_is_reordered) {
  struct test_matrix sample = with_hot_columns();
  test_matrix_fill(&sample, encodings[_i].filling);
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0);
  spmv_plan *plan = spmv_jit_compile_with(
      A, text("strategy=sliced columns=hot-first encoding=%s", encodings[_i].name));
  assert_made(plan);
  check_products(plan, A, sample.name);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

/* The first values stay allocated, so a kernel that still reads them gives a wrong product. */
START_TEST(an_update_reaches_the_kernels_for_one_vector_and_for_many) {
  static const char *const requests[] = {"values=changing", "values=fixed", "memory=in-place"};
  struct test_matrix sample = with_hot_columns();
  spmv_matrix *versions[2];
  for (int i = 0; i < COUNT_OF(versions); i++) {
    test_matrix_fill(&sample, ANY_VALUES);
    versions[i] = test_matrix_build(&sample, FORMAT_CSR, 0);
  }
  spmv_plan *plan =
      spmv_jit_compile_with(versions[0], text("jit=required vectors=4 %s", requests[_i]));
  assert_made(plan);
  for (int i = 0; i < COUNT_OF(versions); i++) {
    if (i > 0)
      assert_ok(spmv_update_values(plan, versions[i]->values));
    check_products(plan, versions[i], requests[_i]);
    check_spmm(plan, versions[i], 4, "with the planned number of vectors");
    check_spmm(plan, versions[i], 3, "with another number of vectors");
  }
  spmv_plan_free(plan);
  for (int i = 0; i < COUNT_OF(versions); i++)
    spmv_matrix_free(versions[i]);
  test_matrix_free(&sample);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, values_follow_their_columns_when_x_is_reordered, 0,
                      COUNT_OF(encodings));
  tcase_add_loop_test(tests, an_update_reaches_the_kernels_for_one_vector_and_for_many, 0, 3);
  return NULL;
}
