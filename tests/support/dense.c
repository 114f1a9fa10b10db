#include "tests/support/dense.h"

#include "base/random.h"
#include "matrix/number.h"
#include "tests/support/products.h"
#include "tests/support/test_matrix.h"

#define FOR_EACH_ELEMENT(A)                                                                        \
  for (int i = 0; i < (A)->rows; i++)                                                              \
    for (int j = 0; j < (A)->cols; j++)

struct dense dense_identity(int rows) {
  struct dense A = {rows, rows};
  for (int i = 0; i < rows; i++)
    A.at[i][i] = 1;
  return A;
}

/* Threes of rows often share their columns, so that sweeps meet blocks as well as slices. */
struct dense dense_random(int rows, uint64_t pattern, uint64_t values, unsigned type,
                          bool hermitian) {
  struct dense A = {rows, rows};
  const int side = pattern % 2 ? 3 : 1;
  FOR_EACH_ELEMENT(&A) {
    const uint64_t place = scramble(pattern * 9973 + (uint64_t)(i / side * 101 + j / side));
    const double re = (float)(random_unit(&values) - 0.7), im = (float)(random_unit(&values) - 0.5);
    if (i != j && (place % 5 == 0 || i / side == j / side) && (i + 2 * j) % 11)
      A.at[i][j] = re + (type & SPMV_COMPLEX ? im : 0) * I;
  }
  FOR_EACH_ELEMENT(&A) {
    if (hermitian && j > i)
      A.at[i][j] = conj(A.at[j][i]);
  }
  for (int i = 0; i < rows; i++) {
    double sum = 0.5;
    for (int j = 0; j < rows; j++)
      sum += cabs(A.at[i][j]);
    A.at[i][i] = (float)sum + (type & SPMV_COMPLEX && !hermitian ? I : 0);
  }
  return A;
}

struct dense dense_op(const struct dense *A, int op) {
  struct dense B = {A->cols, A->rows};
  FOR_EACH_ELEMENT(A) { B.at[j][i] = op == OP_ADJOINT ? conj(A->at[i][j]) : A->at[i][j]; }
  return op == OP_NONE ? *A : B;
}

struct dense dense_product(const struct dense *A, const struct dense *B) {
  struct dense C = {A->rows, B->cols};
  FOR_EACH_ELEMENT(A) {
    for (int k = 0; k < B->cols; k++)
      C.at[i][k] += A->at[i][j] * B->at[j][k];
  }
  return C;
}

struct dense dense_sum(double complex a, const struct dense *A, double complex b,
                       const struct dense *B) {
  struct dense C = {A->rows, A->cols};
  FOR_EACH_ELEMENT(A) { C.at[i][j] = a * A->at[i][j] + b * B->at[i][j]; }
  return C;
}

/* This is the 64th root of the size of the 64th power. */
double dense_spectral_radius(const struct dense *A) {
  struct dense power = *A;
  double largest = 0;
  for (int squaring = 0; squaring < 6; squaring++)
    power = dense_product(&power, &power);
  FOR_EACH_ELEMENT(A) { largest = worse(largest, cabs(power.at[i][j])); }
  return pow(largest, 1.0 / 64);
}

struct dense dense_smoother_error(const struct dense *A, int degree, double low, double high) {
  const double sigma = (high + low) / (high - low);
  struct dense B = *A, before = dense_identity(A->rows);
  FOR_EACH_ELEMENT(A) {
    B.at[i][j] = (i == j) * sigma - 2 / (high - low) * A->at[i][j] / A->at[i][i];
  }
  struct dense latest = B;
  for (int k = 1; k < degree; k++) {
    const struct dense product = dense_product(&B, &latest),
                       next = dense_sum(2, &product, -1, &before);
    before = latest;
    latest = next;
  }
  return dense_sum(1 / cosh(degree * acosh(sigma)), &latest, 0, &latest);
}

spmv_matrix *dense_to_sparse(const struct dense *A, enum format format, unsigned flags) {
  struct test_matrix sample = {.rows = A->rows, .cols = A->cols};
  FOR_EACH_ELEMENT(A) {
    const int column = (j + i) % A->cols;
    if (A->at[i][column] == 0)
      continue;
    test_matrix_add(&sample, i, column);
    set_number(sample.terms[sample.count - 1].value, SPMV_COMPLEX, 0, A->at[i][column]);
  }
  spmv_matrix *sparse = test_matrix_build(&sample, format, flags);
  test_matrix_free(&sample);
  return sparse;
}

struct dense dense_of_plan(spmv_plan *plan, unsigned type) {
  static bool by_rows;
  const int n = (int)spmv_plan_rows(plan), ld = n + 1;
  double X[2 * DENSE_MOST * (DENSE_MOST + 1)] = {0}, Y[COUNT_OF(X)];
  struct dense A = {n, n};
  by_rows = !by_rows;
  for (int64_t i = 0; i < n; i++)
    set_number(X, type, i * ld + i, 1);
  assert_ok(apply_many_as(plan, type, by_rows ? SPMV_ROW_MAJOR : SPMV_COLUMN_MAJOR, n,
                          &(struct claim){{2}, .x = X, .y = Y}, ld, ld));
  FOR_EACH_ELEMENT(&A) { A.at[i][j] = number_at(Y, type, by_rows ? i * ld + j : j * ld + i) / 2; }
  return A;
}

void check_dense_near(const struct dense *A, const struct dense *B, double tolerance, int line) {
  FOR_EACH_ELEMENT(A) {
    if (!(cabs(A->at[i][j] - B->at[i][j]) <= tolerance))
      ck_abort_msg("line %d: element (%d, %d) is %g, and is off by %g", line, i, j,
                   creal(A->at[i][j]), cabs(A->at[i][j] - B->at[i][j]));
  }
}
