/* What each kind of inverse has to provide, and what they all have. */
#ifndef SPMV_RUNTIME_INVERSES_METHOD_H
#define SPMV_RUNTIME_INVERSES_METHOD_H

#include "runtime/plan/plan.h"

/* One application: y = alpha M^-1 x. The vectors do not overlap, and are numbered as the plan's
 * layout is. `scratch` has the inverse's `scratch_bytes`. */
struct application {
  double alpha[2];
  const void *x;
  void *y;
  char *scratch;
};

struct inverse_method {
  /* Whether the plan's decision is the ordinary one, for products with A. If not, it holds the
   * first sweep. */
  bool multiplies;
  size_t size; /* of its state, which begins with a struct inverse */

  /* Makes the inverse follow plan->matrix, at first and after each update. It is NULL for one that
   * cannot be updated. */
  spmv_status (*refresh)(spmv_plan *plan);

  spmv_status (*apply)(spmv_plan *plan, const struct application *application);

  /* Frees what the state points to. */
  void (*release)(struct inverse *inverse);
};

struct inverse {
  const struct inverse_method *method;
  int64_t bytes;         /* that it owns beyond the plan's decision */
  struct buffer summary; /* for the plan's reason */
  int64_t scratch_bytes;
  struct room room;
};

/* The room for one vector among others in scratch memory. It is an odd number of cache lines, so
 * that the same elements of two vectors fall in different sets of a cache. */
static inline int64_t vector_bytes(const spmv_matrix *A) {
  return (divide_up(A->rows * (int64_t)value_size(A->flags), 64) | 1) * 64;
}

static inline const int32_t *order_of(const spmv_plan *plan) {
  return executor_order(plan->decision.executors[OPERATION_SPMV]);
}

#endif
