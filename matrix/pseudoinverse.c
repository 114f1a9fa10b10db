#include "matrix/pseudoinverse.h"

#include "base/error.h"
#include "base/memory.h"
#include "matrix/number.h"
#include "matrix/value_classes.h"

#include <float.h>
#include <inttypes.h>

/* Adds A to a dense matrix of doubles, and finds the unit of each row. That comes from the diagonal
 * if it can, so that a symmetric scaling of A changes nothing. */
static spmv_status spread(void *dense, double *unit, const spmv_matrix *A, const double *scales) {
  const unsigned wide = A->flags & SPMV_COMPLEX;
  const int64_t n = A->rows;
  for (int64_t i = 0; i < n; i++) {
    double largest = 0;
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++) {
      if (!value_is_finite(A, k))
        return FAIL(SPMV_ERROR_MATRIX, "row %" PRId64 ", counting from 1, holds an Inf or NaN",
                    i + 1);
      const int64_t at = i * n + column_of(A, k);
      set_number(dense, wide, at, number_at(dense, wide, at) + number_at(A->values, A->flags, k));
      largest = fmax(largest, magnitude_of(number_at(A->values, A->flags, k)));
    }
    const double diagonal = magnitude_of(number_at(dense, wide, i * n + i)),
                 size = fmax(diagonal > FLT_EPSILON * largest ? diagonal : largest,
                             scales && isfinite(scales[i]) ? scales[i] : 0);
    unit[i] = size > 0 ? sqrt(size) : 1;
  }
  return SPMV_OK;
}

static spmv_matrix *compress(const void *dense, int64_t n, unsigned type) {
  const unsigned wide = type & SPMV_COMPLEX;
  int64_t entries = 0;
  for (int64_t at = 0; at < n * n; at++)
    entries += number_at(dense, wide, at) != 0;
  spmv_matrix *B = matrix_allocate(n, n, entries, type);
  for (int64_t i = 0, k = 0; B && i <= n; i++) {
    set_row_begin(B, i, k);
    for (int32_t j = 0; i < n && j < n; j++)
      if (number_at(dense, wide, i * n + j) != 0) {
        ((int32_t *)B->columns)[k] = j;
        set_number((void *)B->values, type, k++, number_at(dense, wide, i * n + j));
      }
  }
  return B;
}

/* The last pivot of a singular matrix is a sum of rounding errors from all of its rows. Those of
 * the elimination, which is in double, may all lean one way. Those of a float's values do not. */
spmv_matrix *pseudoinverse(const spmv_matrix *A, const double *scales) {
  const unsigned wide = A->flags & SPMV_COMPLEX;
  const int64_t n = A->rows;
  const double negligible =
      A->flags & SPMV_FLOAT ? 4 * sqrt((double)n) * FLT_EPSILON : 16 * (double)n * DBL_EPSILON;
  void *dense = allocate_zeroed(n * n, value_size(wide));
  double *unit = allocate(n, sizeof *unit);
  spmv_matrix *B = dense && unit && !spread(dense, unit, A, scales) &&
                           !dense_inversions[wide](dense, n, unit, negligible)
                       ? compress(dense, n, A->flags & TYPE_FLAGS)
                       : NULL;
  free(dense);
  free(unit);
  return B;
}
