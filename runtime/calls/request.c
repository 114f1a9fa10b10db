/* plan_apply, which every product goes through. It checks the operands, deals with empty and zero
 * cases, and passes the rest on to be executed. */
#include "runtime/backends/dense.h"
#include "runtime/calls/calls.h"
#include "runtime/inverses/inverse.h"
#include "runtime/plan/execute.h"
#include "runtime/plan/routes.h"
#include "templates/cpu/traps.h"

#include <inttypes.h>

static bool is_empty(struct extent extent) { return extent.lines == 0 || extent.length == 0; }

static bool overlap(struct extent a, struct extent b, size_t size) {
  if (is_empty(a) || is_empty(b))
    return false;
  struct extent first = a.start < b.start ? a : b, second = a.start < b.start ? b : a;
  size_t gap = second.start - first.start, stride = (size_t)first.stride * size;
  if (gap >= (size_t)(first.lines - 1) * stride + (size_t)first.length * size)
    return false;
  /* x and y may be different columns of one larger array. Their spans then overlap, but no elements
   * do. */
  return a.stride != b.stride || gap % stride < (size_t)first.length * size ||
         gap % stride + (size_t)second.length * size > stride;
}

static spmv_status check_operand(struct extent extent, const char *name, const char *ld_name,
                                 size_t size) {
  if (extent.stride < extent.length)
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is %" PRId64 ", and must be at least %" PRId64, ld_name,
                extent.stride, extent.length);
  if ((double)extent.stride * (double)extent.lines * (double)size > 0x1p62)
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is too large for any array", ld_name);
  return extent.start || is_empty(extent) ? SPMV_OK : FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", name);
}

static spmv_status check_request(const spmv_plan *plan, const struct request *request,
                                 struct extent *x, struct extent *y) {
  static const char *const suffixes[] = {"with no suffix", "ending in _s", "ending in _z",
                                         "ending in _c"};
  if (!plan)
    return FAIL(SPMV_ERROR_ARGUMENT, "the plan is NULL");
  const spmv_matrix *A = plan->matrix;
  if (plan->stale)
    return FAIL(
        SPMV_ERROR_ARGUMENT,
        "the plan's last update failed, so it has no values until spmv_update_values succeeds");
  if (request->type != (A->flags & TYPE_FLAGS))
    return FAIL(SPMV_ERROR_ARGUMENT, "the plan is for %s values, not %s: use the call %s",
                type_name(A->flags), type_name(request->type), suffixes[A->flags & TYPE_FLAGS]);
  const size_t size = value_size(A->flags);
  TRY(operations[request->operation]->find_operands(request, A, x, y));
  TRY(check_operand(*y, "y", "ldy", size));
  if (request->on_device)
    TRY(plan->backend->check_pointer(plan->problem.device, is_empty(*y) ? NULL : request->y, "y"));
  if (!reads_x(request))
    return SPMV_OK;
  TRY(check_operand(*x, "x", "ldx", size));
  if (request->on_device)
    TRY(plan->backend->check_pointer(plan->problem.device, is_empty(*x) ? NULL : request->x, "x"));
  return overlap(*x, *y, size)
             ? FAIL(SPMV_ERROR_ARGUMENT, "x and y overlap; the product needs an output of its own")
             : SPMV_OK;
}

static spmv_status check_and_apply(spmv_plan *plan, const struct request *request) {
  struct extent x = {0}, y = {0};
  TRY(check_request(plan, request, &x, &y));
  const spmv_matrix *A = plan->matrix;
  if (is_empty(y))
    return SPMV_OK;
  if (!request->on_device && (!reads_x(request) || A->cols == 0)) {
    for (int64_t line = 0; line < y.lines; line++)
      dense_scale((char *)request->y + (size_t)(line * y.stride) * value_size(A->flags), y.length,
                  request->beta, A->flags);
    return SPMV_OK;
  }
  if (!request->on_device && !plan->backend->on_host)
    return execute_staged(plan, request, x, y);
  if (plan->inverse)
    return inverse_execute(plan, request);
  if (plan_is_timed_live(plan))
    return live_timing_execute(plan, request);
  if (plan->backend->on_host && request->operation == OPERATION_SPMM && request->vectors > 1)
    return multiply_block(plan, request);
  return execute(plan, request, plan->decision.executors);
}

spmv_status plan_check(const spmv_plan *plan, const struct request *request) {
  struct extent x = {0}, y = {0};
  return check_request(plan, request, &x, &y);
}

spmv_status plan_apply(spmv_plan *plan, const struct request *request) {
  const unsigned long mode = mask_traps();
  const spmv_status status = check_and_apply(plan, request);
  restore_traps(mode);
  return status;
}
