/* Lets a plan for a GPU take operands on the host, by copying them through device memory that the
 * plan keeps. */
#include "base/memory.h"
#include "runtime/backends/dense.h"
#include "runtime/plan/execute.h"

/* Copies an operand to or from the device. A block of vectors may have gaps between its rows or
 * columns on the host, but its copy on the device has none. */
static spmv_status transfer(const spmv_plan *plan, char *compact, struct extent host, int64_t size,
                            enum direction direction) {
  const int64_t line = host.length * size, bytes = host.lines * line;
  const bool gaps = host.lines > 1 && host.stride > host.length;
  char *near = gaps ? allocate(bytes, 1) : (char *)host.start;
  if (gaps && !near)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; gaps && direction == TO_DEVICE && i < host.lines; i++)
    memcpy(near + i * line, (char *)host.start + i * host.stride * size, (size_t)line);
  spmv_status status =
      direction == TO_DEVICE
          ? plan->backend->copy(plan->problem.device, compact, near, bytes, direction)
          : plan->backend->copy(plan->problem.device, near, compact, bytes, direction);
  for (int64_t i = 0; gaps && direction == TO_HOST && !status && i < host.lines; i++)
    memcpy((char *)host.start + i * host.stride * size, near + i * line, (size_t)line);
  if (gaps)
    free(near);
  return status;
}

spmv_status reserve_staging(spmv_plan *plan, int64_t bytes) {
  struct device *device = plan->problem.device;
  TRY(plan->backend->wait_for_own(device));
  if (plan->staging_bytes >= bytes)
    return SPMV_OK;
  plan->backend->release(device, plan->staging);
  plan->staging_bytes = 0;
  TRY(plan->backend->allocate(device, bytes, &plan->staging));
  plan->staging_bytes = bytes;
  return SPMV_OK;
}

spmv_status execute_staged(spmv_plan *plan, const struct request *request, struct extent x,
                           struct extent y) {
  const int64_t size = (int64_t)value_size(request->type),
                x_bytes = round_up(x.lines * x.length * size, 256);
  TRY(reserve_staging(plan, x_bytes + y.lines * y.length * size));
  struct request staged = *request;
  staged.x = plan->staging;
  staged.y = (char *)plan->staging + x_bytes;
  staged.epilogue.dot = NULL;
  staged.ldx = x.length;
  staged.ldy = y.length;
  TRY(transfer(plan, plan->staging, x, size, TO_DEVICE));
  if (request->beta[0] != 0 || request->beta[1] != 0)
    TRY(transfer(plan, staged.y, y, size, TO_DEVICE));
  TRY(execute(plan, &staged, plan->decision.executors));
  TRY(transfer(plan, staged.y, y, size, TO_HOST));
  return request->epilogue.dot ? dense_dot(request->x, request->y, y.length, request->type,
                                           plan->problem.threads, request->epilogue.dot)
                               : SPMV_OK;
}
