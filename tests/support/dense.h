/* Small dense matrices of complex doubles, as an independent reference for the inverses. */
#ifndef SPMV_TESTS_DENSE_H
#define SPMV_TESTS_DENSE_H

#include "matrix/matrix.h"

#include <complex.h>

enum { DENSE_MOST = 40 };

struct dense {
  int rows, cols;
  double complex at[DENSE_MOST][DENSE_MOST];
};

struct dense dense_identity(int rows);

/* A sparse, square matrix with a dominant diagonal, whose values the type holds exactly. Its
 * pattern depends only on the first seed. */
struct dense dense_random(int rows, uint64_t pattern, uint64_t values, unsigned type,
                          bool hermitian);

struct dense dense_op(const struct dense *A, int op);
struct dense dense_product(const struct dense *A, const struct dense *B);
struct dense dense_sum(double complex a, const struct dense *A, double complex b,
                       const struct dense *B);
double dense_spectral_radius(const struct dense *A);

/* The polynomial of D^-1 A by which Chebyshev iteration multiplies the error. */
struct dense dense_smoother_error(const struct dense *A, int degree, double low, double high);

/* The elements that are not zero, in no particular order within a row. The caller frees it. */
spmv_matrix *dense_to_sparse(const struct dense *A, enum format format, unsigned flags);

/* Applies the plan to the identity, as a block whose order changes from call to call. */
struct dense dense_of_plan(spmv_plan *plan, unsigned type);

void check_dense_near(const struct dense *A, const struct dense *B, double tolerance, int line);
#define assert_dense_near(A, B, tolerance) check_dense_near(A, B, tolerance, __LINE__)

#endif
