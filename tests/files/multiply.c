/* The product of two sparse matrices, against dense arithmetic and against products with a vector.
 */
#include "base/memory.h"
#include "files/generate.h"
#include "matrix/number.h"
#include "tests/support/dense.h"
#include "tests/support/harness.h"

static void assert_sorted(const spmv_matrix *C) {
  bool sorted = true;
  for (int64_t i = 0; i < C->rows; i++)
    for (int64_t k = row_begin(C, i) + 1; k < row_begin(C, i + 1); k++)
      sorted &= column_of(C, k - 1) < column_of(C, k);
  ck_assert(sorted);
}

static struct dense dense_of(const spmv_matrix *C) {
  struct dense dense = {(int)C->rows, (int)C->cols};
  for (int64_t i = 0; i < C->rows; i++)
    for (int64_t k = row_begin(C, i); k < row_begin(C, i + 1); k++)
      dense.at[i][column_of(C, k)] = number_at(C->values, C->flags, k);
  return dense;
}

START_TEST(any_formats_give_the_dense_product_and_again_for_new_values) {
  static const char *const ops[] = {"op=none", "op=transpose", "op=adjoint"};
  const unsigned type = (unsigned)_i % 4;
  const int op = _i / 4 % 3;
  spmv_matrix *C = NULL;
  for (uint64_t values = 0; values < 2; values++) {
    const struct dense a = dense_random(31, (uint64_t)_i, values, type, false),
                       left = dense_op(&a, op);
    struct dense b = dense_random(31, 100 + (uint64_t)_i, values, type, false);
    b.cols = 19;
    spmv_matrix *A = dense_to_sparse(&a, (enum format)(_i % 3),
                                     type | (_i & 8 ? SPMV_ONE_BASED : 0)),
                *B = dense_to_sparse(&b, (enum format)(_i / 12), type);
    if (C)
      assert_ok(spmv_matrix_multiply_again(A, B, C));
    else
      C = spmv_matrix_multiply(A, B, ops[op]);
    assert_made(C);
    assert_sorted(C);
    const struct dense expected = dense_product(&left, &b), found = dense_of(C);
    assert_dense_near(&found, &expected, 100 * epsilon_of_type(type));
    spmv_matrix_free(A);
    spmv_matrix_free(B);
  }
  spmv_matrix_free(C);
}
END_TEST

static void multiply_plainly(const spmv_matrix *A, const double *x, double *y) {
  for (int64_t i = 0; i < A->rows; i++) {
    y[i] = 0;
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      y[i] += real_at(A->values, 0, k) * x[column_of(A, k)];
  }
}

/* Between them, these have rows that repeat, and rows for each way of sorting. */
static const char *const specs[] = {"stencil27:21x9x7:variable", "mesh:1500:unknowns=3",
                                    "rmat:11:variable", "mesh:3000", "rmat:16:degree=1:variable"};

START_TEST(the_bits_depend_on_neither_the_threads_nor_the_call) {
  spmv_matrix *A = matrix_generate(specs[_i]), *C = spmv_matrix_multiply(A, A, "threads=1"),
              *D = spmv_matrix_multiply(A, A, "threads=5");
  assert_made(C && D ? C : NULL);
  assert_sorted(C);
  for (int call = 0; call < 2; call++) {
    ck_assert_int_eq(C->entries, D->entries);
    ck_assert(memcmp(C->columns, D->columns, (size_t)C->entries * sizeof(int32_t)) == 0);
    ck_assert(memcmp(C->values, D->values, (size_t)C->entries * sizeof(double)) == 0);
    memset((void *)D->values, -1, (size_t)D->entries * sizeof(double));
    assert_ok(spmv_matrix_multiply_again(A, A, D));
  }
  const int64_t n = A->rows;
  double *v = allocate(4 * n, sizeof *v), error = 0;
  for (int64_t i = 0; i < n; i++)
    v[i] = sin((double)i);
  multiply_plainly(A, v, v + n);
  multiply_plainly(A, v + n, v + 2 * n);
  multiply_plainly(C, v, v + 3 * n);
  for (int64_t i = 0; i < n; i++)
    error = worse(error, fabs(v[2 * n + i] - v[3 * n + i]));
  ck_assert_double_le(error, 1e-7);
  free(v);
  spmv_matrix_free(A);
  spmv_matrix_free(C);
  spmv_matrix_free(D);
}
END_TEST

START_TEST(misuse_is_refused_with_its_cause) {
  const double values[] = {2, 3};
  spmv_matrix *A =
                  spmv_matrix_coo(2, 2, 2, (int32_t[]){0, 1}, (int32_t[]){0, 1}, values, SPMV_COPY),
              *other =
                  spmv_matrix_coo(2, 2, 2, (int32_t[]){0, 1}, (int32_t[]){1, 0}, values, SPMV_COPY),
              *tall = spmv_matrix_coo(3, 2, 0, NULL, NULL, NULL, 0),
              *single = matrix_with_type(A, SPMV_FLOAT), *C = spmv_matrix_multiply(A, A, NULL);
  assert_refused(!spmv_matrix_multiply(A, tall, NULL), SPMV_ERROR_MATRIX,
                 "A has 2 columns, but B has 3 rows");
  assert_refused(!spmv_matrix_multiply(A, single, NULL), SPMV_ERROR_MATRIX, "but B has float");
  assert_refused(!spmv_matrix_multiply(NULL, A, NULL), SPMV_ERROR_ARGUMENT, "is NULL");
  assert_refused(!spmv_matrix_multiply(A, A, "device=cuda"), SPMV_ERROR_UNSUPPORTED, "no kernel");
  assert_refused(spmv_matrix_multiply_again(A, other, C), SPMV_ERROR_MATRIX,
                 "a pattern has changed");
  assert_refused(spmv_matrix_multiply_again(tall, A, C), SPMV_ERROR_MATRIX, "C is 2 x 2");
  assert_refused(spmv_matrix_multiply_again(A, A, other), SPMV_ERROR_ARGUMENT, "has returned");
  assert_refused(spmv_matrix_multiply_again(C, A, C), SPMV_ERROR_ARGUMENT, "its own factors");
  spmv_matrix *empty = spmv_matrix_multiply(tall, A, NULL),
              *all[] = {A, other, tall, single, C, empty};
  ck_assert(spmv_matrix_rows(empty) == 3 && spmv_matrix_entries(empty) == 0);
  for (int n = 0; n < COUNT_OF(all); n++)
    spmv_matrix_free(all[n]);
}
END_TEST

/* Counting its 10^12 entries would take longer than a test may. */
START_TEST(a_product_too_large_for_memory_is_refused_at_once) {
  enum { N = 1000000 };
  int32_t *zeros = allocate_zeroed(N, sizeof *zeros), *all = allocate(N, sizeof *all);
  double *values = allocate_zeroed(N, sizeof *values);
  for (int32_t i = 0; i < N; i++)
    all[i] = i;
  spmv_matrix *row = spmv_matrix_coo(1, N, N, zeros, all, values, 0);
  assert_refused(!spmv_matrix_multiply(row, row, "op=transpose"), SPMV_ERROR_MEMORY,
                 "at least 1000000000000 entries");
  spmv_matrix_free(row);
  free(zeros);
  free(all);
  free(values);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, any_formats_give_the_dense_product_and_again_for_new_values, 0, 36);
  tcase_add_loop_test(tests, the_bits_depend_on_neither_the_threads_nor_the_call, 0,
                      COUNT_OF(specs));
  tcase_add_test(tests, misuse_is_refused_with_its_cause);
  tcase_add_test(tests, a_product_too_large_for_memory_is_refused_at_once);
  return NULL;
}
