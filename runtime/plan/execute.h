/* Carries out a request on either device: picks the product that fits it, and runs that. */
#ifndef SPMV_RUNTIME_PLAN_EXECUTE_H
#define SPMV_RUNTIME_PLAN_EXECUTE_H

#include "runtime/plan/plan.h"

/* The request must have been checked, and its operands be in the back end's own memory. Where
 * `products` has none that fits, a built-in one is used. */
spmv_status execute(spmv_plan *plan, const struct request *request,
                    struct product *const products[OPERATION_COUNT]);

/* Executes a request whose operands are on the host with a plan for a GPU. The operands are copied
 * to the device, and y is copied back. */
spmv_status execute_staged(spmv_plan *plan, const struct request *request, struct extent x,
                           struct extent y);

/* Whether the request is carried out by the first operation's kernel, one vector at a time. */
bool goes_by_columns(const struct request *request);

/* Does whatever of a request's epilogue was not `fused` with its product. */
spmv_status finish_apart(const spmv_plan *plan, const struct request *request,
                         struct epilogue fused);

#endif
