/* plan_apply, which every product goes through. It checks the operands, deals with empty and zero
 * cases, and passes the rest on to the operator. */
#include "base/error.h"
#include "runtime/backends/dense.h"
#include "runtime/calls/plan.h"
#include "templates/cpu/traps.h"

#include <inttypes.h>

static bool is_empty(struct extent extent) { return extent.lines == 0 || extent.length == 0; }

INLINE bool overlap(struct extent a, struct extent b, size_t size) {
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

INLINE spmv_status check_operand(struct extent extent, const char *name, const char *ld_name,
                                 size_t size) {
  if (extent.stride < extent.length)
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is %" PRId64 ", and must be at least %" PRId64, ld_name,
                extent.stride, extent.length);
  if ((extent.stride | extent.lines) >> 28 &&
      (double)extent.stride * (double)extent.lines * (double)size > 0x1p62)
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is too large for any array", ld_name);
  return extent.start || is_empty(extent) ? SPMV_OK : FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", name);
}

spmv_status plan_check_ready(const spmv_plan *plan) {
  if (!plan)
    return FAIL(SPMV_ERROR_ARGUMENT, "the plan is NULL");
  return plan->stale
             ? FAIL(SPMV_ERROR_ARGUMENT, "the plan's last update failed, so it has no values "
                                         "until spmv_update_values succeeds")
             : SPMV_OK;
}

INLINE spmv_status check(const spmv_plan *plan, unsigned type, const struct request *request) {
  static const char *const suffixes[] = {"with no suffix", "ending in _s", "ending in _z",
                                         "ending in _c"};
  TRY(plan_check_ready(plan));
  const struct linop *A = plan->root;
  if (type != A->type)
    return FAIL(SPMV_ERROR_ARGUMENT, "the plan is for %s values, not %s: use the call %s",
                type_name(A->type), type_name(type), suffixes[A->type]);
  const size_t size = value_size(type);
  const struct extent x = extent_of(request, request->x, A->cols, request->ldx),
                      y = extent_of(request, request->y, A->rows, request->ldy);
  TRY(check_operand(y, "y", "ldy", size));
  if (request->on_device)
    TRY(A->place.backend->check_pointer(A->place.device, is_empty(y) ? NULL : request->y,
                                        request->stream, "y"));
  if (!reads_x(request))
    return SPMV_OK;
  TRY(check_operand(x, "x", "ldx", size));
  if (request->on_device)
    TRY(A->place.backend->check_pointer(A->place.device, is_empty(x) ? NULL : request->x,
                                        request->stream, "x"));
  return overlap(x, y, size)
             ? FAIL(SPMV_ERROR_ARGUMENT, "x and y overlap; the product needs an output of its own")
             : SPMV_OK;
}

spmv_status plan_check(const spmv_plan *plan, unsigned type, const struct request *request) {
  return check(plan, type, request);
}

static spmv_status apply_checked(struct linop *A, const struct request *request) {
  if (A->rows == 0)
    return SPMV_OK;
  if (request->on_device || (reads_x(request) && A->cols))
    return operator_apply(A, request);
  const struct extent y = extent_of(request, request->y, A->rows, request->ldy);
  for (int64_t line = 0; line < y.lines; line++)
    dense_scale((char *)request->y + (size_t)(line * y.stride) * value_size(A->type), y.length,
                request->beta, A->type);
  return SPMV_OK;
}

spmv_status plan_apply(spmv_plan *plan, unsigned type, const struct request *request) {
  const unsigned long mode = mask_traps();
  spmv_status status = check(plan, type, request);
  if (!status) {
    plan_count_calls(plan, larger(request->vectors, 1));
    status = apply_checked(plan->root, request);
  }
  restore_traps(mode);
  return status;
}
