/* Chebyshev iteration on A x = b, scaled by the diagonal D. It damps the error for the eigenvalues
 * of D^-1 A from `low` to `high`, and each iteration is one product with an epilogue. */
#ifndef SPMV_RUNTIME_OPERATORS_SMOOTHER_H
#define SPMV_RUNTIME_OPERATORS_SMOOTHER_H

#include "runtime/operators/operator.h"

/* It owns the diagonal, and borrows A, which is a product, and the workspace, which is NULL on the
 * host. Its vectors have A's own numbering, and lie on A's device. */
struct smoother {
  struct linop *A;
  struct workspace *workspace;
  int degree;
  double range;      /* `high` over `low` */
  bool allows_empty; /* A row of zeros is left alone. */

  void *inverse_diagonal;
  double low, high;
};

/* Inverts the diagonal of A as it now is, and estimates `high`. `scales` is NULL, or else is as in
 * multigrid/level.h, and a row that is only rounding error then counts as empty. The caller frees
 * the smoother even on failure. */
spmv_status smoother_fit(struct smoother *smoother, const double *scales);
void smoother_free(struct smoother *smoother);

/* The iterates go round a ring of three vectors, and the last is left in ring[0]. The first is
 * taken from ring[degree % 3], unless it is zero. */
spmv_status smooth(const struct smoother *smoother, const void *b, void *const ring[3],
                   bool from_zero);

#endif
