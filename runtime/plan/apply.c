#include "runtime/plan/apply.h"

#include "base/error.h"
#include "runtime/backends/dense.h"
#include "templates/cpu/traps.h"

#include <inttypes.h>

static struct extent extent_of(const struct request *request, const void *start, int64_t rows,
                               int64_t ld) {
  if (!request->many)
    return (struct extent){(uintptr_t)start, 1, rows, rows};
  bool by_rows = request->order == SPMV_ROW_MAJOR;
  return (struct extent){(uintptr_t)start, by_rows ? rows : request->vectors,
                         by_rows ? request->vectors : rows, ld};
}

static bool is_empty(struct extent extent) { return extent.lines == 0 || extent.length == 0; }

static bool overlap(struct extent a, struct extent b, size_t size) {
  if (is_empty(a) || is_empty(b))
    return false;
  struct extent first = a.start < b.start ? a : b, second = a.start < b.start ? b : a;
  size_t gap = second.start - first.start, stride = (size_t)first.stride * size;
  if (gap >= (size_t)(first.lines - 1) * stride + (size_t)first.length * size)
    return false;
  /* Two blocks of one larger array interleave without touching. */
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

static spmv_status check_call(const spmv_plan *plan, const struct request *request) {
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
  if (request->dot && A->rows != A->cols)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "x . y needs a square matrix, and this one is %" PRId64 " x %" PRId64, A->rows,
                A->cols);
  if (request->many && request->order != SPMV_ROW_MAJOR && request->order != SPMV_COLUMN_MAJOR)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the order is %d, and must be SPMV_ROW_MAJOR or SPMV_COLUMN_MAJOR",
                (int)request->order);
  if (request->vectors < 0)
    return FAIL(SPMV_ERROR_ARGUMENT, "there cannot be %" PRId64 " vectors", request->vectors);
  size_t size = value_size(A->flags);
  struct extent x = extent_of(request, request->x, A->cols, request->ldx),
                y = extent_of(request, request->y, A->rows, request->ldy);
  TRY(check_operand(y, "y", "ldy", size));
  if (request->on_device)
    TRY(check_on_device(plan, is_empty(y) ? NULL : request->y, "y"));
  if (!reads_x(request))
    return SPMV_OK;
  TRY(check_operand(x, "x", "ldx", size));
  if (request->on_device)
    TRY(check_on_device(plan, is_empty(x) ? NULL : request->x, "x"));
  return overlap(x, y, size)
             ? FAIL(SPMV_ERROR_ARGUMENT, "x and y overlap; the product needs an output of its own")
             : SPMV_OK;
}

static spmv_status apply_by_rows(spmv_plan *plan, struct product *many, struct call *call) {
  if (many && call->vectors == many->vectors)
    return product_run(many, call, NULL, NULL);
  lock_acquire(&plan->lock);
  if (!plan->any_width)
    plan->any_width = product_built_in_spmm(&plan->problem);
  struct product *product = plan->any_width;
  lock_release(&plan->lock);
  return product ? product_run(product, call, NULL, NULL) : SPMV_ERROR_MEMORY;
}

spmv_status apply_on_cpu(spmv_plan *plan, const struct request *request, struct product *product,
                         struct product *many) {
  const spmv_matrix *A = plan->matrix;
  const size_t size = value_size(A->flags);
  struct call call = call_of(request);
  if (goes_by_rows(request))
    return apply_by_rows(plan, many, &call);
  bool separate_dot = request->dot && plan->options.reproducible;
  for (int64_t v = 0; v < (request->many ? request->vectors : 1); v++) {
    call.x = (const char *)request->x + (size_t)(v * request->ldx) * size;
    call.y = (char *)request->y + (size_t)(v * request->ldy) * size;
    TRY(product_run(product, &call, separate_dot ? NULL : request->dot, NULL));
  }
  return separate_dot ? dense_dot(request->x, request->y, A->rows, A->flags, plan->problem.threads,
                                  request->dot)
                      : SPMV_OK;
}

static spmv_status check_and_apply(spmv_plan *plan, const struct request *request) {
  TRY(check_call(plan, request));
  const spmv_matrix *A = plan->matrix;
  size_t size = value_size(A->flags);
  struct extent y = extent_of(request, request->y, A->rows, request->ldy);
  if (is_empty(y))
    return SPMV_OK;
  if (request->on_device)
    return apply_on_device(plan, request);
  if (!reads_x(request) || A->cols == 0) {
    for (int64_t line = 0; line < y.lines; line++)
      dense_scale((char *)request->y + (size_t)(line * y.stride) * size, y.length, request->beta,
                  A->flags);
    return SPMV_OK;
  }
  if (plan->problem.device)
    return apply_through_device(plan, request,
                                extent_of(request, request->x, A->cols, request->ldx), y);
  if (plan_is_on_trial(plan))
    return trial_apply(plan, request);
  return apply_on_cpu(plan, request, plan->decision.product, plan->decision.many);
}

spmv_status plan_apply(spmv_plan *plan, const struct request *request) {
  const unsigned long mode = mask_traps();
  const spmv_status status = check_and_apply(plan, request);
  restore_traps(mode);
  return status;
}
