/* Chebyshev iteration on A x = b, scaled by the diagonal D. It damps the error for the eigenvalues
 * of D^-1 A from `low` to `high`, and each iteration is one product with an epilogue. */
#ifndef SPMV_RUNTIME_OPERATORS_SMOOTHER_H
#define SPMV_RUNTIME_OPERATORS_SMOOTHER_H

#include "runtime/operators/operator.h"

/* It owns the diagonal, and borrows A, which is a product. Its vectors have A's own numbering. */
struct smoother {
  struct linop *A;
  void *inverse_diagonal;
  int degree;
  double low, high;
};

/* Inverts the diagonal, and estimates `high`. `low` is that over `range`. A row of zeros is left
 * alone if `allows_empty` is set. The caller frees the diagonal even on failure. */
spmv_status smoother_set_up(struct smoother *smoother, struct linop *A, int degree, double range,
                            bool allows_empty);

/* The iterates go round a ring of three vectors, and the last is left in ring[0]. The first is
 * taken from ring[degree % 3], unless it is zero. */
spmv_status smooth(const struct smoother *smoother, const void *b, void *const ring[3],
                   bool from_zero);

#endif
