/* The packers find the structure that is there, and a large layout is right in its one block. */
#include "files/generate.h"
#include "tests/support/products.h"

static double checked_bytes(const spmv_matrix *A, const char *options) {
  spmv_plan *plan = spmv_jit_compile_with(A, options);
  assert_made(plan);
  check_products(plan, A, options);
  const double bytes = strtod(spmv_plan_info(plan, "bytes"), NULL);
  spmv_plan_free(plan);
  return bytes;
}

/* Each row has `length` adjacent columns, from its own on, which ascend or descend. */
static spmv_matrix *band_of(int64_t rows, int64_t length, bool descends) {
  spmv_matrix *A = matrix_allocate(rows, rows + length, rows * length, 0);
  uint64_t random = 1;
  for (int64_t i = 0; i <= rows; i++)
    set_row_begin(A, i, i * length);
  for (int64_t k = 0; k < A->entries; k++) {
    ((int32_t *)A->columns)[k] =
        (int32_t)(k / length + (descends ? length - 1 - k % length : k % length));
    ((double *)A->values)[k] = random_unit(&random);
  }
  return A;
}

/* The lengths lie on both sides of 56 and 112, where the search for pairs starts afresh. */
static const int lengths[] = {6, 55, 56, 57, 113};

/* A run has 4 bytes of index for 8 entries, a pair 2 for 2, and any other entry 2 to itself. */
START_TEST(runs_are_found_in_either_order_and_pairs_in_rows_of_any_length) {
  spmv_matrix *up = band_of(512, lengths[_i], false), *down = band_of(512, lengths[_i], true);
  const double entries = (double)up->entries, padding = 2000;
  ck_assert_double_lt(checked_bytes(up, "strategy=runs"), 8.5 * entries + padding);
  ck_assert_double_lt(checked_bytes(down, "strategy=runs"), 8.5 * entries + padding);
  ck_assert_double_lt(checked_bytes(up, "strategy=sliced pairs=on"), 9 * entries + padding);
  ck_assert_double_gt(checked_bytes(down, "strategy=sliced pairs=on"), 10 * entries);
  spmv_matrix_free(up);
  spmv_matrix_free(down);
}
END_TEST

/* Blocks of 6x6 on a narrow band are mostly padding, so their slots outgrow the scratch. */
START_TEST(a_large_layout_is_right_on_any_number_of_threads) {
  static const char *const recipes[] = {"strategy=sliced", "strategy=stencil",
                                        "strategy=bsr block=6x6"};
  spmv_matrix *A = band_of(20000, 5, false);
  for (int threads = 1; threads <= 5; threads += 2)
    ck_assert_double_gt(checked_bytes(A, text("%s threads=%d", recipes[_i], threads)), 1 << 19);
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, runs_are_found_in_either_order_and_pairs_in_rows_of_any_length, 0,
                      COUNT_OF(lengths));
  tcase_add_loop_test(tests, a_large_layout_is_right_on_any_number_of_threads, 0, 3);
  return NULL;
}
