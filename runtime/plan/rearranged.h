/* Runs a product on copies of the caller's vectors, when its layout has another numbering than
 * theirs, or its kernel wants a block in the other order. */
#ifndef SPMV_RUNTIME_PLAN_REARRANGED_H
#define SPMV_RUNTIME_PLAN_REARRANGED_H

#include "runtime/backends/copying.h"
#include "runtime/backends/executor.h"

/* `x` and `y` take the place of those in `call`, and each has call->vectors vectors. The product
 * must be for the CPU. `dot` is as for product_run, and needs beta to be zero. */
spmv_status run_rearranged(struct executor *executor, const struct call *call, struct strided x,
                           struct strided y, double dot[2]);

#endif
