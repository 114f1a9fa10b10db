/* Chebyshev iteration on A x = b, scaled by the diagonal D. It damps the error for the eigenvalues
 * of D^-1 A from `low` to `high`, and each step is one fused product. */
#ifndef SPMV_RUNTIME_INVERSES_SMOOTHER_H
#define SPMV_RUNTIME_INVERSES_SMOOTHER_H

#include "runtime/inverses/method.h"

/* Its vectors are numbered as its plan's layout is. It owns the diagonal, and borrows the plan. */
struct smoother {
  spmv_plan *plan;
  void *inverse_diagonal;
  int degree;
  double low, high;
};

/* Gives a plan that has just been opened a product whose layout will not change while it is used.
 */
spmv_status decide_for_inverse(spmv_plan *plan);

/* y = A x + beta y with the plan's own product, in its layout's numbering, and then `step`, which
 * may be NULL. */
spmv_status multiply_and_step(spmv_plan *plan, const void *x, double beta, void *y,
                              const struct vector_op *step);

/* y = alpha y, for a method's last step. */
void apply_alpha(const spmv_plan *plan, const struct application *application);

/* Inverts the diagonal, and estimates `high`. `low` is that over `range`. A row of zeros is left
 * alone if `allows_empty` is set. The caller frees the diagonal even on failure. */
spmv_status smoother_set_up(struct smoother *smoother, spmv_plan *plan, int degree, double range,
                            bool allows_empty);

/* The iterates go round a ring of three vectors, and the last is left in ring[0]. The first is
 * taken from ring[degree % 3], unless it is zero. */
spmv_status smooth(const struct smoother *smoother, const void *b, void *const ring[3],
                   bool from_zero);

#endif
