/* exp(t A) x, against dense scaling and squaring. */
#include "matrix/number.h"
#include "tests/support/dense.h"
#include "tests/support/harness.h"

static struct dense dense_exponential(const struct dense *A, double complex t) {
  enum { SQUARINGS = 12 };
  const struct dense one = dense_identity(A->rows);
  struct dense E = one;
  for (int k = 20; k > 0; k--) {
    E = dense_product(A, &E);
    E = dense_sum(1, &one, t / (1 << SQUARINGS) / k, &E);
  }
  for (int n = 0; n < SQUARINGS; n++)
    E = dense_product(&E, &E);
  return E;
}

static spmv_status apply(spmv_plan *plan, unsigned type, double complex t, const void *x, void *y) {
  switch (type) {
  case 0: return spmv_apply_exponential(plan, creal(t), x, y);
  case SPMV_FLOAT: return spmv_apply_exponential_s(plan, (float)creal(t), x, y);
  case SPMV_COMPLEX: return spmv_apply_exponential_z(plan, &t, x, y);
  default: return spmv_apply_exponential_c(plan, &(float complex){(float complex)t}, x, y);
  }
}

/* Gershgorin's interval is far too wide here, so one series would lose every digit for the longer
 * times. */
START_TEST(it_is_accurate_for_any_time) {
  static const double complex times[] = {0, 0x1p-30, -0.25, 1, -8, 16 * I, -0.5 - 3 * I};
  static const char *const options[] = {"", "calls=adaptive", "reorder=on"};
  const unsigned type = (unsigned)_i % 4;
  const struct dense A = dense_random(30, 3, 4, type, true);
  spmv_matrix *sparse = dense_to_sparse(&A, (enum format)(_i % 3), type);
  spmv_plan *plan = spmv_jit_compile_with(sparse, options[_i / 4]);
  double complex x[DENSE_MOST], y[DENSE_MOST];
  for (int i = 0; i < A.rows; i++)
    set_number(x, type, i, 1 + i % 5 - I);
  for (int n = 0; n < COUNT_OF(times); n++) {
    const double complex t =
        (type & SPMV_COMPLEX ? times[n] : creal(times[n])) / (type & SPMV_FLOAT ? 4 : 1);
    const struct dense E = dense_exponential(&A, t);
    double error = 0, size = 0;
    assert_ok(apply(plan, type, t, x, y));
    for (int i = 0; i < A.rows; i++) {
      double complex expected = 0;
      for (int j = 0; j < A.rows; j++)
        expected += E.at[i][j] * number_at(x, type, j);
      error = worse(error, cabs(expected - number_at(y, type, i)));
      size = fmax(size, cabs(expected));
    }
    ck_assert_msg(error <= (type & SPMV_FLOAT ? 1e-4 : 1e-10) * size, "time %d: %g of %g", n, error,
                  size);
  }
  spmv_plan_free(plan);
  spmv_matrix_free(sparse);
}
END_TEST

START_TEST(what_it_cannot_do_is_refused) {
  double x[8] = {1}, y[8];
  for (int symmetric = 0; symmetric < 2; symmetric++) {
    const struct dense A = dense_random(8, 3, 4, 0, symmetric);
    spmv_matrix *sparse = dense_to_sparse(&A, FORMAT_CSR, 0);
    spmv_plan *plan = spmv_jit_compile(sparse),
              *inverse = spmv_jit_compile_with(sparse, "inverse=sgs");
    assert_refused(spmv_apply_exponential(plan, NAN, x, y),
                   symmetric ? SPMV_ERROR_ARGUMENT : SPMV_ERROR_MATRIX,
                   symmetric ? "may be at most" : "needs a symmetric");
    assert_refused(spmv_apply_exponential(inverse, 1, x, y), SPMV_ERROR_UNSUPPORTED,
                   "a plan for a product");
    spmv_plan_free(plan);
    spmv_plan_free(inverse);
    spmv_matrix_free(sparse);
  }
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, it_is_accurate_for_any_time, 0, 12);
  tcase_add_test(tests, what_it_cannot_do_is_refused);
  return NULL;
}
