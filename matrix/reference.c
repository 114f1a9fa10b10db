#include "matrix/reference.h"

#include "matrix/symmetry.h"

#include <float.h>
#include <math.h>

struct wide {
  long double re, im;
};

INLINE struct wide element(const void *array, unsigned flags, int64_t i) {
  if (!(flags & SPMV_COMPLEX))
    return (struct wide){real_at(array, flags, i), 0};
  return (struct wide){real_at(array, flags, 2 * i), real_at(array, flags, 2 * i + 1)};
}

INLINE long double magnitude(struct wide a) {
  return a.im == 0 ? fabsl(a.re) : sqrtl(a.re * a.re + a.im * a.im);
}

INLINE void add_product(struct wide *sum, long double *size, struct wide a, struct wide b) {
  sum->re += a.re * b.re - a.im * b.im;
  sum->im += a.re * b.im + a.im * b.re;
  *size += magnitude(a) * magnitude(b);
}

static double row_error(const spmv_matrix *A, const struct claim *claim, int64_t i) {
  bool single = A->flags & SPMV_FLOAT;
  struct wide alpha = {claim->alpha[0], claim->alpha[1]}, beta = {claim->beta[0], claim->beta[1]},
              sum = {0}, exact = {0};
  long double terms = 0, unused = 0;
  for (int64_t k = row_begin(A, i), end = magnitude(alpha) != 0 ? row_begin(A, i + 1) : k; k < end;
       k++)
    add_product(&sum, &terms, element(A->values, A->flags, k),
                element(claim->x, A->flags, column_of(A, k) * claim->x_stride));
  add_product(&exact, &unused, alpha, sum);
  long double size = magnitude(alpha) * terms;
  if (magnitude(beta) != 0)
    add_product(&exact, &size, beta, element(claim->y_before, A->flags, i * claim->y_stride));
  struct wide y = element(claim->y, A->flags, i * claim->y_stride);
  bool finite = isfinite(y.re) && isfinite(y.im);
  if (!isfinite(size))
    return finite ? INFINITY : 0;
  /* The promise does not reach to overflow or underflow. */
  if (!finite)
    return fmaxl(size, terms) > (single ? FLT_MAX : DBL_MAX) / 2 ? 0 : INFINITY;
  long double bound = 2 * (long double)(row_length(A, i) + 2) *
                          (single ? FLT_EPSILON * size + FLT_MIN : DBL_EPSILON * size + DBL_MIN) +
                      magnitude(alpha) * (claim->value_error * terms + claim->row_error);
  return (double)(magnitude((struct wide){y.re - exact.re, y.im - exact.im}) / bound);
}

double worst_error(const spmv_matrix *A, const struct claim *claim, int64_t *worst_row) {
  double worst = 0;
  *worst_row = 0;
  for (int64_t i = 0; i < A->rows; i++) {
    double error = row_error(A, claim, i);
    if (error <= worst)
      continue;
    worst = error;
    *worst_row = i;
  }
  return worst;
}

static double row_residual(const struct triangle *T, const void *x, const void *y,
                           double value_error, int64_t row) {
  const spmv_matrix *A = T->strict;
  const bool single = A->flags & SPMV_FLOAT;
  const int64_t i = flip_row(T, row);
  struct wide sum = {0};
  long double size = 0;
  add_product(&sum, &size, (struct wide){-1}, element(x, A->flags, i));
  for (int64_t k = row_begin(A, row); k < row_begin(A, row + 1); k++)
    add_product(&sum, &size, element(A->values, A->flags, k),
                element(y, A->flags, flip_row(T, column_of(A, k))));
  const struct wide pivot = T->diagonal ? element(T->diagonal, A->flags, i) : (struct wide){1};
  /* The promise does not reach to overflow or underflow. */
  if (!(fmaxl(size, size / magnitude(pivot)) < (single ? FLT_MAX : DBL_MAX) / 2))
    return 0;
  add_product(&sum, &size, pivot, element(y, A->flags, i));
  const long double least = (single ? FLT_MIN : DBL_MIN) * (1 + magnitude(pivot)),
                    bound = 2 * (long double)(row_length(A, row) + 3) *
                                ((single ? FLT_EPSILON : DBL_EPSILON) * size + least) +
                            value_error * size;
  return isfinite(size) ? (double)(magnitude(sum) / bound) : INFINITY;
}

double worst_residual(const struct triangle *T, const void *x, const void *y, double value_error,
                      int64_t *worst_row) {
  double worst = 0;
  *worst_row = 0;
  for (int64_t row = 0; row < T->strict->rows; row++) {
    const double error = row_residual(T, x, y, value_error, row);
    if (error > worst)
      *worst_row = flip_row(T, row);
    worst = fmax(worst, error);
  }
  return worst;
}

static double largest_of(const void *array, unsigned flags, int64_t count, int64_t stride) {
  long double largest = 0;
  for (int64_t i = 0; i < count; i++)
    largest = fmaxl(largest, magnitude(element(array, flags, i * stride)));
  return (double)largest;
}

void allow_for_options(struct claim *claim, const spmv_matrix *A, const struct options *options) {
  if (options->storage == STORAGE_FLOAT)
    claim->value_error = FLT_EPSILON / 2;
  /* A row takes entries from its column, which may have as many as the longest row has. */
  if (options->symmetry == SYMMETRY_ASSUME)
    claim->row_error = 2 * (double)A->longest * symmetry_tolerance(A->flags) *
                       largest_of(A->values, A->flags, A->entries, 1) *
                       largest_of(claim->x, A->flags, A->cols, claim->x_stride);
}
