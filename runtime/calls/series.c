/* The public functions for a Chebyshev series. */
#include "runtime/operators/series.h"

#include "base/error.h"
#include "runtime/backends/dense.h"
#include "runtime/calls/plan.h"
#include "templates/cpu/traps.h"

#include <inttypes.h>

spmv_status plan_check_series(const spmv_plan *plan, unsigned type, const struct series *series,
                              const void *x, void *y) {
  TRY(plan_check(plan, type, &(struct request){{1}, .x = x, .y = y}));
  const struct linop *A = plan->root;
  TRY(check_square("a Chebyshev series", A->rows, A->cols));
  if (series->terms < 0)
    return FAIL(SPMV_ERROR_ARGUMENT, "there cannot be %" PRId64 " terms", series->terms);
  if (series->terms && !series->coefficients)
    return FAIL(SPMV_ERROR_ARGUMENT, "the coefficients are NULL");
  if (!(series->low < series->high) || !isnormal(4 / (series->high - series->low)))
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the interval is from %g to %g; both must be finite, and low must be below high",
                series->low, series->high);
  return SPMV_OK;
}

spmv_status plan_sum_series(spmv_plan *plan, unsigned type, const struct series *series,
                            const void *x, void *y) {
  TRY(plan_check_series(plan, type, series, x, y));
  struct linop *A = plan->root;
  if (!series->terms || !A->rows) {
    dense_scale(y, A->rows, (double[2]){0}, type);
    return SPMV_OK;
  }
  if (!plan->workspace && !A->place.backend->shares_memory)
    TRY(workspace_create(&plan->workspace, A->place, &plan->options, type));
  plan_count_calls(plan, series->terms);
  return apply_series(A, series, plan->workspace, &plan->terms, x, y);
}

static spmv_status sum_series(spmv_plan *plan, unsigned type, struct series series, const void *x,
                              void *y) {
  const unsigned long mode = mask_traps();
  const spmv_status status = plan_sum_series(plan, type, &series, x, y);
  restore_traps(mode);
  return status;
}

spmv_status spmv_apply_chebyshev(spmv_plan *plan, int64_t terms, const double *coefficients,
                                 double low, double high, const double *x, double *y) {
  return sum_series(plan, 0, (struct series){terms, coefficients, low, high}, x, y);
}
spmv_status spmv_apply_chebyshev_s(spmv_plan *plan, int64_t terms, const float *coefficients,
                                   float low, float high, const float *x, float *y) {
  return sum_series(plan, SPMV_FLOAT, (struct series){terms, coefficients, low, high}, x, y);
}
spmv_status spmv_apply_chebyshev_z(spmv_plan *plan, int64_t terms, const void *coefficients,
                                   double low, double high, const void *x, void *y) {
  return sum_series(plan, SPMV_COMPLEX, (struct series){terms, coefficients, low, high}, x, y);
}
spmv_status spmv_apply_chebyshev_c(spmv_plan *plan, int64_t terms, const void *coefficients,
                                   float low, float high, const void *x, void *y) {
  return sum_series(plan, TYPE_FLAGS, (struct series){terms, coefficients, low, high}, x, y);
}
