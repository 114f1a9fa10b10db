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

spmv_status run_step(const spmv_plan *plan, const struct vector_op *step) {
  if (!plan->backend->on_host)
    return vector_ops_run(plan->device_ops, *step, NULL);
  dense_run(step, plan->matrix->flags & TYPE_FLAGS, plan->problem.threads, NULL);
  return SPMV_OK;
}

spmv_status sum_step(const spmv_plan *plan, const struct vector_op *step, struct sums *sums) {
  if (!plan->backend->on_host)
    return vector_ops_run(plan->device_ops, *step, sums);
  struct vector_ops ops;
  spmv_status status = vector_ops_open(&ops, &plan->options, plan->matrix->flags);
  if (!status)
    status = vector_ops_run(&ops, *step, sums);
  vector_ops_close(&ops);
  return status;
}

spmv_status finish_apart(const spmv_plan *plan, const struct request *request,
                         struct epilogue fused) {
  const struct epilogue *wanted = &request->epilogue;
  if (wanted->dot && !fused.dot)
    TRY(dense_dot(request->x, request->y, plan->matrix->rows, request->type, plan->problem.threads,
                  wanted->dot));
  return wanted->step && !fused.step ? run_step(plan, wanted->step) : SPMV_OK;
}

struct strided vectors_from(const struct request *request, const void *block, int64_t ld,
                            int64_t first) {
  const bool by_rows = request->operation == OPERATION_SPMM && request->order == SPMV_ROW_MAJOR;
  const int64_t offset = first * (by_rows ? 1 : ld) * (int64_t)value_size(request->type);
  return (struct strided){block ? (char *)block + offset : NULL, by_rows ? ld : 1,
                          by_rows ? 1 : ld};
}

/* Runs the SpMV kernel on each vector. The kernel takes ldx and ldy as the strides between a
 * vector's elements, and only a GPU's is ever given a stride other than 1. */
static spmv_status run_columns(const spmv_plan *plan, const struct request *request,
                               struct executor *executor) {
  const int64_t vectors = request->operation == 0 ? 1 : request->vectors;
  const void *all_x = reads_x(request) && plan->matrix->cols ? request->x : NULL;
  /* A reproducible dot is summed in fixed blocks, and not by the layout's parts. A step's vectors
   * are numbered as y is, and a GPU cannot fuse one. */
  const bool rearranges = executor_order(executor) && !request->renumbered;
  const struct epilogue fused = {plan->options.reproducible ? NULL : request->epilogue.dot,
                                 rearranges || !plan->backend->on_host ? NULL
                                                                       : request->epilogue.step};
  struct call call = call_of(request);
  call.vectors = plan->backend->takes_groups ? vectors : 1;
  for (int64_t v = 0; v < vectors; v += call.vectors) {
    const struct strided x = vectors_from(request, all_x, request->ldx, v),
                         y = vectors_from(request, request->y, request->ldy, v);
    call.ldx = x.row_stride;
    call.ldy = y.row_stride;
    call.next_x = x.vector_stride;
    call.next_y = y.vector_stride;
    call.x = x.start;
    call.y = y.start;
    TRY(rearranges ? run_rearranged(executor, &call, x, y, fused.dot)
                   : executor_run(executor, &call, &fused, request->stream));
  }
  return finish_apart(plan, request, fused);
}

spmv_status execute(spmv_plan *plan, const struct request *request,
                    struct executor *const executors[OPERATION_COUNT]) {
  const enum operation_id operation = goes_by_columns(request) ? 0 : request->operation;
  struct executor *executor = executors[operation];
  if (operation != 0 && executor &&
      (executor->vectors != larger(request->vectors, 1) || !reads_x(request) ||
       !plan->matrix->cols))
    executor = NULL;
  if (operation != 0 && !executor && !plan->backend->has_built_in)
    return run_columns(plan, request, executors[0]);
  if (!executor && !(executor = plan_built_in(plan, operation)))
    return SPMV_ERROR_MEMORY;
  if (operation == 0)
    return run_columns(plan, request, executor);
  const struct call call = call_of(request);
  return executor_run(executor, &call, NULL, request->stream);
}
