#include "runtime/operators/staging.h"

#include "base/error.h"
#include "base/memory.h"

/* Copies an operand to or from the device. A block of vectors may have gaps between its rows or
 * columns on the host, but its copy on the device has none. */
static spmv_status transfer(struct place place, char *compact, struct extent host, int64_t size,
                            enum direction direction) {
  const int64_t line = host.length * size, bytes = host.lines * line;
  const bool gaps = host.lines > 1 && host.stride > host.length;
  char *near = gaps ? allocate(bytes, 1) : (char *)host.start;
  if (gaps && !near)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; gaps && direction == TO_DEVICE && i < host.lines; i++)
    memcpy(near + i * line, (char *)host.start + i * host.stride * size, (size_t)line);
  spmv_status status = direction == TO_DEVICE
                           ? place.backend->copy(place.device, compact, near, bytes, direction)
                           : place.backend->copy(place.device, near, compact, bytes, direction);
  for (int64_t i = 0; gaps && direction == TO_HOST && !status && i < host.lines; i++)
    memcpy((char *)host.start + i * host.stride * size, near + i * line, (size_t)line);
  if (gaps)
    free(near);
  return status;
}

static spmv_status apply_through(struct linop *child, const struct request *request,
                                 struct extent x, struct extent y, char *own_x, char *own_y) {
  const int64_t size = (int64_t)value_size(child->type);
  struct request staged = *request;
  staged.x = own_x;
  staged.y = own_y;
  staged.ldx = x.length;
  staged.ldy = y.length;
  staged.epilogue = NULL;
  TRY(transfer(child->place, own_x, x, size, TO_DEVICE));
  if (reads_y(request))
    TRY(transfer(child->place, own_y, y, size, TO_DEVICE));
  TRY(operator_apply(child, &staged));
  return transfer(child->place, own_y, y, size, TO_HOST);
}

/* It first waits for whatever the operator has enqueued, on any stream. */
spmv_status apply_staged(struct linop *child, const struct request *request,
                         struct scratch *scratch) {
  if (request->on_device)
    return operator_apply(child, request);
  const struct extent x = extent_of(request, request->x, child->cols, request->ldx),
                      y = extent_of(request, request->y, child->rows, request->ldy);
  const int64_t size = (int64_t)value_size(child->type),
                x_bytes = round_up(x.lines * x.length * size, 256);
  struct lease *lease = NULL;
  TRY(child->place.backend->wait_for_own(child->place.device));
  TRY(scratch_take(scratch, child->place, x_bytes + y.lines * y.length * size, &lease));
  const spmv_status status =
      apply_through(child, request, x, y, lease->memory, lease->memory + x_bytes);
  scratch_return(scratch, child->place, lease);
  TRY(status);
  return request->epilogue ? operator_run_pass(child, NULL, request->epilogue) : SPMV_OK;
}
