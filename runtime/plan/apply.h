/* Products, for any value type. The public calls are thin wrappers around this. */
#ifndef SPMV_RUNTIME_PLAN_APPLY_H
#define SPMV_RUNTIME_PLAN_APPLY_H

#include "runtime/plan/plan.h"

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
  bool on_device;
  void *stream;
};

spmv_status plan_apply(spmv_plan *plan, const struct request *request);

/* ---- Between apply.c, apply_gpu.c and trial.c ---- */

/* Whether it needs a kernel for many vectors. */
static inline bool goes_by_rows(const struct request *request) {
  return request->many && request->order == SPMV_ROW_MAJOR &&
         (request->ldx > 1 || request->ldy > 1);
}

/* For a request that has been checked. `many` may be NULL. */
spmv_status apply_on_cpu(spmv_plan *plan, const struct request *request, struct product *product,
                         struct product *many);

/* Where a dense operand lies: `lines` stretches of `length` elements, `stride` elements apart. */
struct extent {
  uintptr_t start;
  int64_t lines, length, stride;
};

static inline bool reads_x(const struct request *request) {
  return request->alpha[0] != 0 || request->alpha[1] != 0;
}

static inline struct call call_of(const struct request *request) {
  return (struct call){{request->alpha[0], request->alpha[1]},
                       {request->beta[0], request->beta[1]},
                       request->x,
                       request->y,
                       request->vectors,
                       request->ldx,
                       request->ldy};
}

spmv_status check_on_device(const spmv_plan *plan, const void *pointer, const char *name);
spmv_status apply_on_device(spmv_plan *plan, const struct request *request);
spmv_status apply_through_device(spmv_plan *plan, const struct request *request, struct extent x,
                                 struct extent y);

#endif
