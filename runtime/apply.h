/* Products, for any value type. The public calls are thin wrappers around this. */
#ifndef SPMV_RUNTIME_APPLY_H
#define SPMV_RUNTIME_APPLY_H

#include "runtime/plan.h"

/* Y = alpha A X + beta Y. One plain vector is a single column, with leading dimensions of zero. */
struct request {
  unsigned type;
  double alpha[2], beta[2];
  const void *x;
  void *y;
  bool many;
  spmv_order order;
  int64_t vectors, ldx, ldy;
  double *dot; /* two components, or NULL */
};

spmv_status plan_apply(spmv_plan *plan, const struct request *request);

#endif
