/* The sampled dense product agrees with sums that are made one entry at a time. */
#include "matrix/number.h"
#include "tests/support/products.h"

START_TEST(each_entry_is_the_dot_of_two_rows) {
  static const int64_t widths[] = {0, 1, 3, 8, 21};
  const unsigned type = (unsigned)_i % 4,
                 flags = type | (_i % 7 < 3 ? SPMV_ONE_BASED | SPMV_INDICES_64 : 0);
  const int64_t width = widths[_i % 5], ldu = width + 1;
  struct test_matrix sample = {"rows of every length", 700, 500, .random = 1};
  for (int64_t i = 0; i < sample.rows; i++)
    for (int64_t k = 0; i % 9 && k < i % 400; k++)
      test_matrix_add(&sample, i, (7 * i + 3 * k) % (sample.cols - 5));
  test_matrix_fill(&sample, ANY_VALUES);
  spmv_matrix *A = test_matrix_build(&sample, (enum format)(_i % 3), flags);
  struct guarded U = guarded_vector(A->rows * ldu, type, true, &sample.random),
                 V = guarded_vector(A->cols * width, type, true, &sample.random),
                 values = guarded_vector(A->entries, type, true, &sample.random);
  assert_ok(spmv_sddmm(A, width, U.data, ldu, V.data, width, values.data, "threads=2"));
  double error = 0;
  for (int64_t k = 0, line = 0; k < A->entries; k++) {
    while (A->offsets && row_begin(A, line + 1) <= k)
      line++;
    const int64_t i = A->row_indices
                          ? integer_at(A->row_indices, index_size(flags), k) - index_base(flags)
                          : line,
                  j = A->columns ? column_of(A, k) : line;
    double complex sum = 0;
    for (int64_t v = 0; v < width; v++)
      sum += number_at(U.data, type, i * ldu + v) * conj(number_at(V.data, type, j * width + v));
    error = worse(error, cabs(sum - number_at(values.data, type, k)));
  }
  ck_assert_double_le(error, 100 * (double)width * epsilon_of_type(type));
  guarded_free(&U);
  guarded_free(&V);
  guarded_free(&values);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

START_TEST(bad_arguments_are_refused) {
  double u[2] = {0}, value = 0;
  const int32_t index = 0;
  spmv_matrix *A = spmv_matrix_coo(1, 1, 1, &index, &index, u, 0);
  assert_refused(spmv_sddmm(A, 2, u, 2, u, 1, &value, NULL), SPMV_ERROR_ARGUMENT, "ldv is 1");
  assert_refused(spmv_sddmm(A, 2, NULL, 2, u, 2, &value, NULL), SPMV_ERROR_ARGUMENT, "U is NULL");
  assert_refused(spmv_sddmm(A, 2, u, 2, u, 2, &value, "op=transpose"), SPMV_ERROR_UNSUPPORTED,
                 "takes no op");
  assert_refused(spmv_sddmm(NULL, 2, u, 2, u, 2, &value, NULL), SPMV_ERROR_ARGUMENT,
                 "matrix is NULL");
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, each_entry_is_the_dot_of_two_rows, 0, 60);
  tcase_add_test(tests, bad_arguments_are_refused);
  return NULL;
}
