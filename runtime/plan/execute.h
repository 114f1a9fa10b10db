/* Carries out a request on either device: picks the product that fits it, and runs that. */
#ifndef SPMV_RUNTIME_PLAN_EXECUTE_H
#define SPMV_RUNTIME_PLAN_EXECUTE_H

#include "runtime/backends/copying.h"
#include "runtime/plan/plan.h"

/* The request must have been checked, and its operands be in the back end's own memory. Where
 * `products` has none that fits, a built-in one is used. */
spmv_status execute(spmv_plan *plan, const struct request *request,
                    struct executor *const executors[OPERATION_COUNT]);

/* Executes a request whose operands are on the host with a plan for a GPU. The operands are copied
 * to the device, and y is copied back. */
spmv_status execute_staged(spmv_plan *plan, const struct request *request, struct extent x,
                           struct extent y);

/* The request's x or y, from its vector number `first` on. `ld` is that operand's leading
 * dimension. */
struct strided vectors_from(const struct request *request, const void *block, int64_t ld,
                            int64_t first);

/* Whether the request is carried out by the first operation's kernel, one vector at a time. */
bool goes_by_columns(const struct request *request);

/* Runs a vector operation where the plan's products run. A plan for a GPU must have `device_ops`.
 */
spmv_status run_step(const spmv_plan *plan, const struct vector_op *step);

/* The same, for the operation's sums. */
spmv_status sum_step(const spmv_plan *plan, const struct vector_op *step, struct sums *sums);

/* Makes the plan's staging memory on its device hold at least `bytes`. This first waits for any
 * product or update that the plan has enqueued. */
spmv_status reserve_staging(spmv_plan *plan, int64_t bytes);

/* Does whatever of a request's epilogue was not `fused` with its product. */
spmv_status finish_apart(const spmv_plan *plan, const struct request *request,
                         struct epilogue fused);

#endif
