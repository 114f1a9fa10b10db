/* spmv_apply_chebyshev: a series of Chebyshev polynomials of the matrix, times a vector.
 *
 *     t_0 = x,    t_1 = B x,    t_(k+1) = 2 B t_k - t_(k-1),    y = sum of c_k t_k
 *
 * The product writes each term over the one before last. Its epilogue shifts the term, and adds it
 * to y. On a GPU that is a kernel of its own, and the vectors stay there until the last term. */
#include "base/memory.h"
#include "base/threads/threads.h"
#include "matrix/number.h"
#include "matrix/symmetry.h"
#include "runtime/backends/copying.h"
#include "runtime/backends/dense.h"
#include "runtime/calls/calls.h"
#include "runtime/inverses/method.h"
#include "runtime/plan/execute.h"
#include "templates/cpu/traps.h"

#include <fenv.h>
#include <inttypes.h>

struct series {
  unsigned type;
  int64_t terms;
  const void *coefficients;
  double low, high;
};

static spmv_status check_series(const spmv_plan *plan, const struct series *series, const void *x,
                                void *y) {
  TRY(plan_check(plan, &(struct request){series->type, {1}, .x = x, .y = y}));
  const spmv_matrix *A = plan->matrix;
  if (A->rows != A->cols)
    return FAIL(SPMV_ERROR_MATRIX,
                "a Chebyshev series needs a square matrix, and this one is %" PRId64 " x %" PRId64,
                A->rows, A->cols);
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

static spmv_status find_norm(const spmv_plan *plan, const void *x, double *norm) {
  struct sums sums;
  TRY(sum_step(plan, &(struct vector_op){VECTOR_DOT, plan->matrix->rows, .p = (void *)x, .q = x},
               &sums));
  *norm = sqrt(sums.size);
  return SPMV_OK;
}

/* A series whose last coefficient is its largest approximates no function. It is a filter, such as
 * T_k alone, whose purpose is to magnify what lies outside the interval. */
static bool is_filter(const struct series *series) {
  const double last = cabs(number_at(series->coefficients, series->type, series->terms - 1));
  for (int64_t k = 0; k + 1 < series->terms; k++)
    if (cabs(number_at(series->coefficients, series->type, k)) >= last)
      return false;
  return true;
}

/* No term of a Hermitian matrix is longer than x, unless an eigenvalue lies outside the interval.
 * They then grow without bound, and so does the error of the series. The terms of another matrix
 * may grow for a while anyway, so they are refused only when they have taken half of the digits. */
static spmv_status check_growth(const spmv_plan *plan, const struct series *series, const void *x,
                                const void *last_term) {
  const double most_if_hermitian = 10, most = 1 / sqrt(epsilon_of_type(series->type));
  double first = 0, last = 0;
  if (is_filter(series))
    return SPMV_OK;
  TRY(find_norm(plan, x, &first));
  TRY(find_norm(plan, last_term, &last));
  if (!isfinite(first) || last <= most_if_hermitian * first ||
      (last <= most * first && (plan->inverse || check_near_symmetry(plan->matrix, 1))))
    return SPMV_OK;
  return FAIL(SPMV_ERROR_ARGUMENT,
              "the terms of the series have grown to %.1e times x, so the matrix has an eigenvalue "
              "outside the interval from %g to %g; widen that",
              last / first, series->low, series->high);
}

/* `spare` is room for two vectors. */
static spmv_status sum_series(spmv_plan *plan, const struct series *series, const void *x, void *y,
                              char *spare, bool renumbered) {
  const int64_t rows = plan->matrix->rows, bytes = vector_bytes(plan->matrix);
  const double radius = (series->high - series->low) / 2, centre = series->low + radius;
  double complex c = number_at(series->coefficients, series->type, 0);
  TRY(run_step(plan,
               &(struct vector_op){VECTOR_SCALE, rows, {creal(c), cimag(c)}, .r = y, .q = x}));
  for (int64_t k = 1; k < series->terms; k++) {
    /* t_0 is the caller's, so t_2 cannot be written over it. */
    void *latest = k == 1 ? (void *)x : spare + (k - 1) % 2 * bytes, *next = spare + k % 2 * bytes;
    const double scale = (k == 1 ? 1 : 2) / radius;
    c = number_at(series->coefficients, series->type, k);
    const struct vector_op step = {
        VECTOR_RECUR, rows,   {-scale * centre},        {creal(c), cimag(c)}, y,
        next,         latest, k == 2 ? (void *)x : NULL};
    TRY(plan_apply(plan, &(struct request){series->type,
                                           {scale},
                                           {k > 2 ? -1 : 0},
                                           latest,
                                           next,
                                           .epilogue.step = &step,
                                           .on_device = !plan->backend->on_host,
                                           .renumbered = renumbered}));
  }
  return series->terms > 1 ? check_growth(plan, series, x, spare + (series->terms - 1) % 2 * bytes)
                           : SPMV_OK;
}

/* The whole series is summed in the layout's numbering, unless a tuner may change the layout. */
static spmv_status renumber_and_sum(spmv_plan *plan, const struct series *series, const void *x,
                                    void *y) {
  const int32_t *order = settled_order(plan);
  const int64_t rows = plan->matrix->rows, bytes = vector_bytes(plan->matrix);
  const int threads = threads_for_pass(plan->problem.threads, 2 * rows);
  char *spare = room_take(&plan->terms, (order ? 4 : 2) * bytes);
  if (!spare)
    return SPMV_ERROR_MEMORY;
  void *own_x = order ? spare + 2 * bytes : (void *)x, *own_y = order ? spare + 3 * bytes : y;
  if (order)
    copy_block(&(struct block_copy){{own_x, 1}, {(void *)x, 1}, order, rows, 1}, series->type,
               threads, NULL);
  const spmv_status status = sum_series(plan, series, own_x, own_y, spare, order);
  if (order && !status)
    copy_block(&(struct block_copy){{y, 1}, {own_y, 1}, order + rows, rows, 1}, series->type,
               threads, NULL);
  room_return(&plan->terms, spare);
  return status;
}

static spmv_status open_device_ops(void *context) {
  spmv_plan *plan = context;
  struct vector_ops *ops = allocate_zeroed(1, sizeof *ops);
  if (!ops)
    return SPMV_ERROR_MEMORY;
  fenv_t host;
  feholdexcept(&host);
  const spmv_status status = vector_ops_open(ops, &plan->options, plan->matrix->flags);
  fesetenv(&host);
  if (status) {
    vector_ops_close(ops);
    free(ops);
  }
  plan->device_ops = status ? NULL : ops;
  return status;
}

static spmv_status stage_and_sum(spmv_plan *plan, const struct series *series, const void *x,
                                 void *y) {
  const int64_t rows = plan->matrix->rows, bytes = vector_bytes(plan->matrix);
  /* The operations must be in the plan's context, whichever is current by now. */
  if (!plan->device_ops)
    TRY(plan->backend->within(plan->problem.device, open_device_ops, plan));
  TRY(reserve_staging(plan, 4 * bytes));
  char *own_x = plan->staging, *own_y = own_x + bytes;
  TRY(vector_copy(plan->device_ops, own_x, x, rows, TO_DEVICE));
  TRY(sum_series(plan, series, own_x, own_y, own_y + bytes, false));
  return vector_copy(plan->device_ops, y, own_y, rows, TO_HOST);
}

static spmv_status apply_series(spmv_plan *plan, struct series series, const void *x, void *y) {
  const unsigned long mode = mask_traps();
  spmv_status status = check_series(plan, &series, x, y);
  if (!status && series.terms && plan->matrix->rows)
    status = (plan->backend->on_host ? renumber_and_sum : stage_and_sum)(plan, &series, x, y);
  else if (!status)
    dense_scale(y, plan->matrix->rows, (double[2]){0}, series.type);
  restore_traps(mode);
  return status;
}

spmv_status spmv_apply_chebyshev(spmv_plan *plan, int64_t terms, const double *coefficients,
                                 double low, double high, const double *x, double *y) {
  return apply_series(plan, (struct series){0, terms, coefficients, low, high}, x, y);
}
spmv_status spmv_apply_chebyshev_s(spmv_plan *plan, int64_t terms, const float *coefficients,
                                   float low, float high, const float *x, float *y) {
  return apply_series(plan, (struct series){SPMV_FLOAT, terms, coefficients, low, high}, x, y);
}
spmv_status spmv_apply_chebyshev_z(spmv_plan *plan, int64_t terms, const void *coefficients,
                                   double low, double high, const void *x, void *y) {
  return apply_series(plan, (struct series){SPMV_COMPLEX, terms, coefficients, low, high}, x, y);
}
spmv_status spmv_apply_chebyshev_c(spmv_plan *plan, int64_t terms, const void *coefficients,
                                   float low, float high, const void *x, void *y) {
  return apply_series(plan, (struct series){TYPE_FLAGS, terms, coefficients, low, high}, x, y);
}
