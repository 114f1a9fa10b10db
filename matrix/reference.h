/* Checking a product against plain CSR in extended precision, by the promised bound: a row of n
 * entries errs by at most 2 (n + 2) eps (|alpha| sum |a| |x| + |beta y|). */
#ifndef SPMV_MATRIX_REFERENCE_H
#define SPMV_MATRIX_REFERENCE_H

#include "base/options.h"
#include "matrix/triangle.h"

/* y = alpha A x + beta y_before. Strides are in elements; y_before may be NULL if beta is zero. */
struct claim {
  double alpha[2], beta[2];
  const void *x, *y_before, *y;
  int64_t x_stride, y_stride;

  /* These are zero unless options let the values be changed. Each may be off by this share of
   * itself, and the sum of each row, before alpha, by this amount more. */
  double value_error, row_error;
};

/* Widens a claim's bound by what storage=float and symmetry=assume allow, if they are set. */
void allow_for_options(struct claim *claim, const spmv_matrix *A, const struct options *options);

/* The worst row's error as a share of its bound, so at most 1 if the claim is right. A row that
 * should be finite and is not, or the reverse, counts as infinitely wrong. */
double worst_error(const spmv_matrix *A, const struct claim *claim, int64_t *worst_row);

/* The same for the claim that T y = x, where neither has a stride. A row of n entries has a
 * residual of at most 2 (n + 2) eps (sum |t| |y| + |x|), and any value_error adds to that. */
double worst_residual(const struct triangle *T, const void *x, const void *y, double value_error,
                      int64_t *worst_row);

#endif
