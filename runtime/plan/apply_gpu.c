/* Products of a GPU plan: on device memory, and on the host's by way of it. */
#include "base/error.h"
#include "base/memory.h"
#include "runtime/backends/dense.h"
#include "runtime/plan/apply.h"

spmv_status check_on_device(const spmv_plan *plan, const void *pointer, const char *name) {
  if (!plan->problem.device)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the plan is for the CPU; a _device call needs one made with device=cuda");
  /* A kernel that followed a host pointer would ruin CUDA for the whole process. */
  const int own = driver->ordinal_of(plan->problem.device),
            owner = pointer ? driver->owner_of(pointer) : own;
  if (owner < 0)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "%s is not in GPU memory; the calls without _device take host pointers", name);
  return owner == own ? SPMV_OK
                      : FAIL(SPMV_ERROR_ARGUMENT, "%s is on cuda:%d, and the plan on cuda:%d", name,
                             owner, own);
}

spmv_status apply_on_device(spmv_plan *plan, const struct request *request) {
  struct call call = call_of(request);
  struct product *many = plan->decision.many;
  const bool by_rows = request->many && request->order == SPMV_ROW_MAJOR;
  if (by_rows && many && many->vectors == request->vectors && reads_x(request) &&
      plan->matrix->cols)
    return product_run(many, &call, NULL, request->stream);
  const int64_t size = (int64_t)value_size(request->type);
  if (!by_rows)
    call.ldx = call.ldy = 1;
  for (int64_t v = 0; v < (request->many ? request->vectors : 1); v++) {
    call.x = reads_x(request) && plan->matrix->cols
                 ? (const char *)request->x + v * (by_rows ? 1 : request->ldx) * size
                 : NULL;
    call.y = (char *)request->y + v * (by_rows ? 1 : request->ldy) * size;
    TRY(product_run(plan->decision.product, &call, NULL, request->stream));
  }
  return SPMV_OK;
}

/* On the device an operand has no gaps between its lines. */
static spmv_status transfer(struct device *device, char *compact, struct extent host, int64_t size,
                            enum direction direction) {
  const int64_t line = host.length * size, bytes = host.lines * line;
  const bool gaps = host.lines > 1 && host.stride > host.length;
  char *near = gaps ? allocate(bytes, 1) : (char *)host.start;
  if (gaps && !near)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; gaps && direction == TO_DEVICE && i < host.lines; i++)
    memcpy(near + i * line, (char *)host.start + i * host.stride * size, (size_t)line);
  spmv_status status = direction == TO_DEVICE
                           ? driver->copy(device, compact, near, bytes, direction)
                           : driver->copy(device, near, compact, bytes, direction);
  for (int64_t i = 0; gaps && direction == TO_HOST && !status && i < host.lines; i++)
    memcpy((char *)host.start + i * host.stride * size, near + i * line, (size_t)line);
  if (gaps)
    free(near);
  return status;
}

spmv_status apply_through_device(spmv_plan *plan, const struct request *request, struct extent x,
                                 struct extent y) {
  struct device *device = plan->problem.device;
  const int64_t size = (int64_t)value_size(request->type),
                x_bytes = round_up(x.lines * x.length * size, 256),
                bytes = x_bytes + y.lines * y.length * size;
  if (plan->staging_bytes < bytes) {
    driver->release(device, plan->staging);
    plan->staging_bytes = 0;
    TRY(driver->allocate(device, bytes, &plan->staging));
    plan->staging_bytes = bytes;
  }
  struct request staged = *request;
  staged.x = plan->staging;
  staged.y = (char *)plan->staging + x_bytes;
  staged.ldx = x.length;
  staged.ldy = y.length;
  TRY(transfer(device, plan->staging, x, size, TO_DEVICE));
  if (request->beta[0] != 0 || request->beta[1] != 0)
    TRY(transfer(device, staged.y, y, size, TO_DEVICE));
  TRY(apply_on_device(plan, &staged));
  TRY(transfer(device, staged.y, y, size, TO_HOST));
  return request->dot ? dense_dot(request->x, request->y, y.length, request->type,
                                  plan->problem.threads, request->dot)
                      : SPMV_OK;
}
