#include "runtime/operators/staging.h"

#include "base/error.h"
#include "base/memory.h"
#include "runtime/backends/workspace.h"

/* ---- On the device ---- */

static bool is_plain(struct strided vector, unsigned type) {
  return vector.row_stride == 1 && (uintptr_t)vector.start % value_size(type) == 0;
}

static spmv_status apply_to_one(struct linop *child, const struct request *request, int64_t v) {
  const struct strided x = vectors_from(request, child->type, request->x, request->ldx, v),
                       y = vectors_from(request, child->type, request->y, request->ldy, v);
  const double *alpha = request->alpha, *beta = request->beta;
  char *own_x = is_plain(x, child->type) ? x.start : child->spare,
       *own_y = child->spare + vector_bytes(child->rows, child->type);
  if (reads_x(request) && own_x != x.start)
    TRY(workspace_run(child->workspace, PASS(blending, child->cols, NULL, {1}, {0}, 1, x.row_stride,
                                             own_x, x.start)));
  if (reads_x(request) && !reads_y(request) && is_plain(y, child->type))
    return operator_apply(child, &(struct request){{alpha[0], alpha[1]}, .x = own_x, .y = y.start});
  if (reads_x(request))
    TRY(operator_apply(child, &(struct request){{1}, .x = own_x, .y = own_y}));
  return workspace_run(child->workspace,
                       PASS(blending, child->rows, NULL, {alpha[0], alpha[1]}, {beta[0], beta[1]},
                            y.row_stride, 1, y.start, reads_x(request) ? own_y : NULL));
}

struct application {
  struct linop *child;
  const struct request *request;
};

static spmv_status apply_to_each(void *argument) {
  const struct application *on = argument;
  for (int64_t v = 0; v < larger(on->request->vectors, 1); v++)
    TRY(apply_to_one(on->child, on->request, v));
  return SPMV_OK;
}

/* A product takes any request. An operator with a workspace takes one plain vector at a time, and
 * puts its work on the workspace's stream. */
static spmv_status apply_on_device(struct linop *child, const struct request *request) {
  if (!child->workspace)
    return operator_apply(child, request);
  child->workspace->stream = request->workspace ? request->workspace->stream : request->stream;
  const spmv_status status = child->place.backend->within(child->place.device, apply_to_each,
                                                          &(struct application){child, request});
  child->workspace->stream = NULL;
  return status || !request->epilogue ? status
                                      : workspace_run(request->workspace, request->epilogue);
}

/* ---- To the device and back ---- */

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
  TRY(apply_on_device(child, &staged));
  return transfer(child->place, own_y, y, size, TO_HOST);
}

/* It first waits for whatever the operator has enqueued, on any stream. */
spmv_status apply_staged(struct linop *child, const struct request *request,
                         struct scratch *scratch) {
  if (request->on_device)
    return apply_on_device(child, request);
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
