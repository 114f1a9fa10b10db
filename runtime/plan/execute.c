#include "runtime/plan/execute.h"

#include "runtime/backends/dense.h"
#include "runtime/plan/rearranged.h"

bool goes_by_columns(const struct request *request) {
  const struct operation *operation = operations[request->operation];
  return request->operation == 0 ||
         (operation->goes_by_columns && operation->goes_by_columns(request));
}

static struct call call_of(const struct request *request) {
  return (struct call){{request->alpha[0], request->alpha[1]},
                       {request->beta[0], request->beta[1]},
                       request->x,
                       request->y,
                       request->vectors,
                       request->ldx,
                       request->ldy};
}

spmv_status finish_apart(const spmv_plan *plan, const struct request *request,
                         struct epilogue fused) {
  const struct epilogue *wanted = &request->epilogue;
  if (wanted->dot && !fused.dot)
    TRY(dense_dot(request->x, request->y, plan->matrix->rows, request->type, plan->problem.threads,
                  wanted->dot));
  if (wanted->step && !fused.step)
    dense_run(wanted->step, request->type, plan->problem.threads, NULL);
  return SPMV_OK;
}

/* Runs the SpMV kernel on each vector. The kernel takes ldx and ldy as the strides between a
 * vector's elements, and only a GPU's is ever given a stride other than 1. */
static spmv_status run_columns(const spmv_plan *plan, const struct request *request,
                               struct product *product) {
  const bool one = request->operation == 0, by_rows = !one && request->order == SPMV_ROW_MAJOR;
  const bool has_x = reads_x(request) && plan->matrix->cols;
  const int64_t size = (int64_t)value_size(request->type);
  struct call call = call_of(request);
  /* A reproducible dot is summed in fixed blocks, and not by the layout's parts. A step's vectors
   * are numbered as y is. */
  const bool rearranges = product->layout.order && !request->renumbered;
  const struct epilogue fused = {plan->options.reproducible ? NULL : request->epilogue.dot,
                                 rearranges ? NULL : request->epilogue.step};
  call.next_x = by_rows ? 1 : request->ldx;
  call.next_y = by_rows ? 1 : request->ldy;
  if (!by_rows)
    call.ldx = call.ldy = 1;
  call.vectors = !one && plan->backend->takes_groups ? request->vectors : 1;
  for (int64_t v = 0; v < (one ? 1 : request->vectors); v += call.vectors) {
    call.x = has_x ? (const char *)request->x + v * call.next_x * size : NULL;
    call.y = (char *)request->y + v * call.next_y * size;
    TRY(rearranges ? run_rearranged(product, &call, (struct strided){(void *)call.x, 1},
                                    (struct strided){call.y, 1}, fused.dot)
                   : product_run(product, &call, &fused, request->stream));
  }
  return finish_apart(plan, request, fused);
}

spmv_status execute(spmv_plan *plan, const struct request *request,
                    struct product *const products[OPERATION_COUNT]) {
  const enum operation_id operation = goes_by_columns(request) ? 0 : request->operation;
  struct product *product = products[operation];
  if (operation != 0 && product &&
      (product->vectors != larger(request->vectors, 1) || !reads_x(request) || !plan->matrix->cols))
    product = NULL;
  if (operation != 0 && !product && !plan->backend->has_built_in)
    return run_columns(plan, request, products[0]);
  if (!product && !(product = plan_built_in(plan, operation)))
    return SPMV_ERROR_MEMORY;
  if (operation == 0)
    return run_columns(plan, request, product);
  const struct call call = call_of(request);
  return product_run(product, &call, NULL, request->stream);
}
