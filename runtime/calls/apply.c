/* The public functions that multiply. Each comes in four value types, and only puts its arguments
 * into a request for plan_apply. */
#include "base/error.h"
#include "runtime/backends/dense.h"
#include "runtime/calls/plan.h"
#include "templates/cpu/traps.h"

#include <inttypes.h>

enum { DOUBLE = 0, COMPLEX_FLOAT = SPMV_COMPLEX | SPMV_FLOAT };

static spmv_status check_block(const struct request *request) {
  if (request->order != SPMV_ROW_MAJOR && request->order != SPMV_COLUMN_MAJOR)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the order is %d, and must be SPMV_ROW_MAJOR or SPMV_COLUMN_MAJOR",
                (int)request->order);
  return request->vectors >= 0
             ? SPMV_OK
             : FAIL(SPMV_ERROR_ARGUMENT, "there cannot be %" PRId64 " vectors", request->vectors);
}

INLINE spmv_status set_scalars(struct request *request, unsigned type, const void *alpha,
                               const void *beta) {
  if (!alpha || !beta)
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", alpha ? "beta" : "alpha");
  for (int c = 0; c < components(type); c++) {
    request->alpha[c] = real_at(alpha, type, c);
    request->beta[c] = real_at(beta, type, c);
  }
  return SPMV_OK;
}

INLINE spmv_status apply_one(spmv_plan *plan, unsigned type, const void *alpha, const void *beta,
                             struct request *request) {
  TRY(set_scalars(request, type, alpha, beta));
  return plan_apply(plan, type, request);
}

static spmv_status apply_block(spmv_plan *plan, unsigned type, const void *alpha, const void *beta,
                               struct request *request) {
  TRY(set_scalars(request, type, alpha, beta));
  TRY(check_block(request));
  if (!plan || !request->vectors)
    return plan_check_ready(plan);
  /* The bindings give a vector as one column, which is spared the arranging of a block. */
  if (request->vectors == 1 && request->order == SPMV_COLUMN_MAJOR && !request->on_device &&
      request->ldx == plan->root->cols && request->ldy == plan->root->rows)
    *request = (struct request){{request->alpha[0], request->alpha[1]},
                                {request->beta[0], request->beta[1]},
                                request->x,
                                request->y};
  return plan_apply(plan, type, request);
}

/* The requests for the functions below, whose parameters all have these names. */
#define ONE(...)                                                                                   \
  &(struct request) { .x = x, .y = y, __VA_ARGS__ }
#define BLOCK(...)                                                                                 \
  &(struct request) { .x = X, .y = Y, vectors, ldx, ldy, order, __VA_ARGS__ }
#define ON_STREAM .on_device = true, .stream = stream

/* A reproducible dot is summed in fixed chunks, which are the same on any machine. */
static spmv_status apply_dot(spmv_plan *plan, unsigned type, const void *x, void *y, void *dot) {
  struct sums sums = {0};
  if (!dot)
    return FAIL(SPMV_ERROR_ARGUMENT, "dot is NULL");
  TRY(plan_check_ready(plan));
  const struct linop *A = plan->root;
  if (A->rows != A->cols)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "x . y needs a square matrix, and this one is %" PRId64 " x %" PRId64, A->rows,
                A->cols);
  const bool in_chunks = plan->options.reproducible;
  const unsigned long mode = mask_traps();
  spmv_status status = plan_apply(
      plan, type,
      &(struct request){
          {1}, .x = x, .y = y, .epilogue = in_chunks ? NULL : PASS(dot, A->rows, &sums, x, y)});
  double sum[2] = {sums.re, sums.im};
  if (!status && in_chunks)
    status = dense_dot(x, y, A->rows, type, operator_threads(A), sum);
  for (int c = 0; !status && c < components(type); c++)
    set_real(dot, type, c, sum[c]);
  restore_traps(mode);
  return status;
}

spmv_status spmv_apply(spmv_plan *plan, double alpha, const double *x, double beta, double *y) {
  return apply_one(plan, DOUBLE, &alpha, &beta, ONE());
}
spmv_status spmv_apply_s(spmv_plan *plan, float alpha, const float *x, float beta, float *y) {
  return apply_one(plan, SPMV_FLOAT, &alpha, &beta, ONE());
}
spmv_status spmv_apply_z(spmv_plan *plan, const void *alpha, const void *x, const void *beta,
                         void *y) {
  return apply_one(plan, SPMV_COMPLEX, alpha, beta, ONE());
}
spmv_status spmv_apply_c(spmv_plan *plan, const void *alpha, const void *x, const void *beta,
                         void *y) {
  return apply_one(plan, COMPLEX_FLOAT, alpha, beta, ONE());
}

spmv_status spmv_apply_dot(spmv_plan *plan, const double *x, double *y, double *dot) {
  return apply_dot(plan, DOUBLE, x, y, dot);
}
spmv_status spmv_apply_dot_s(spmv_plan *plan, const float *x, float *y, float *dot) {
  return apply_dot(plan, SPMV_FLOAT, x, y, dot);
}
spmv_status spmv_apply_dot_z(spmv_plan *plan, const void *x, void *y, void *dot) {
  return apply_dot(plan, SPMV_COMPLEX, x, y, dot);
}
spmv_status spmv_apply_dot_c(spmv_plan *plan, const void *x, void *y, void *dot) {
  return apply_dot(plan, COMPLEX_FLOAT, x, y, dot);
}

spmv_status spmv_apply_many(spmv_plan *plan, spmv_order order, int64_t vectors, double alpha,
                            const double *X, int64_t ldx, double beta, double *Y, int64_t ldy) {
  return apply_block(plan, DOUBLE, &alpha, &beta, BLOCK());
}
spmv_status spmv_apply_many_s(spmv_plan *plan, spmv_order order, int64_t vectors, float alpha,
                              const float *X, int64_t ldx, float beta, float *Y, int64_t ldy) {
  return apply_block(plan, SPMV_FLOAT, &alpha, &beta, BLOCK());
}
spmv_status spmv_apply_many_z(spmv_plan *plan, spmv_order order, int64_t vectors, const void *alpha,
                              const void *X, int64_t ldx, const void *beta, void *Y, int64_t ldy) {
  return apply_block(plan, SPMV_COMPLEX, alpha, beta, BLOCK());
}
spmv_status spmv_apply_many_c(spmv_plan *plan, spmv_order order, int64_t vectors, const void *alpha,
                              const void *X, int64_t ldx, const void *beta, void *Y, int64_t ldy) {
  return apply_block(plan, COMPLEX_FLOAT, alpha, beta, BLOCK());
}

spmv_status spmv_apply_device(spmv_plan *plan, double alpha, const double *x, double beta,
                              double *y, void *stream) {
  return apply_one(plan, DOUBLE, &alpha, &beta, ONE(ON_STREAM));
}
spmv_status spmv_apply_device_s(spmv_plan *plan, float alpha, const float *x, float beta, float *y,
                                void *stream) {
  return apply_one(plan, SPMV_FLOAT, &alpha, &beta, ONE(ON_STREAM));
}
spmv_status spmv_apply_device_z(spmv_plan *plan, const void *alpha, const void *x, const void *beta,
                                void *y, void *stream) {
  return apply_one(plan, SPMV_COMPLEX, alpha, beta, ONE(ON_STREAM));
}
spmv_status spmv_apply_device_c(spmv_plan *plan, const void *alpha, const void *x, const void *beta,
                                void *y, void *stream) {
  return apply_one(plan, COMPLEX_FLOAT, alpha, beta, ONE(ON_STREAM));
}

spmv_status spmv_apply_many_device(spmv_plan *plan, spmv_order order, int64_t vectors, double alpha,
                                   const double *X, int64_t ldx, double beta, double *Y,
                                   int64_t ldy, void *stream) {
  return apply_block(plan, DOUBLE, &alpha, &beta, BLOCK(ON_STREAM));
}
spmv_status spmv_apply_many_device_s(spmv_plan *plan, spmv_order order, int64_t vectors,
                                     float alpha, const float *X, int64_t ldx, float beta, float *Y,
                                     int64_t ldy, void *stream) {
  return apply_block(plan, SPMV_FLOAT, &alpha, &beta, BLOCK(ON_STREAM));
}
spmv_status spmv_apply_many_device_z(spmv_plan *plan, spmv_order order, int64_t vectors,
                                     const void *alpha, const void *X, int64_t ldx,
                                     const void *beta, void *Y, int64_t ldy, void *stream) {
  return apply_block(plan, SPMV_COMPLEX, alpha, beta, BLOCK(ON_STREAM));
}
spmv_status spmv_apply_many_device_c(spmv_plan *plan, spmv_order order, int64_t vectors,
                                     const void *alpha, const void *X, int64_t ldx,
                                     const void *beta, void *Y, int64_t ldy, void *stream) {
  return apply_block(plan, COMPLEX_FLOAT, alpha, beta, BLOCK(ON_STREAM));
}
