/* How a block of vectors is multiplied on the CPU. The SpMV kernel wants columns, and the SpMM
 * kernel wants rows. Either can serve a block in either order, if need be on a transposed copy, and
 * the cost model says which is quicker. */
#ifndef SPMV_RUNTIME_PLAN_ROUTES_H
#define SPMV_RUNTIME_PLAN_ROUTES_H

#include "runtime/plan/plan.h"

/* The request must have been checked, have several vectors, and read x. */
spmv_status multiply_block(spmv_plan *plan, const struct request *request);

#endif
