/* The public functions that multiply. Each comes in four value types, and only puts its arguments
 * into a request for plan_apply. */
#include "base/error.h"
#include "runtime/calls/calls.h"

enum { DOUBLE = 0, COMPLEX_FLOAT = SPMV_COMPLEX | SPMV_FLOAT };

static spmv_status submit(spmv_plan *plan, struct request request, const void *alpha,
                          const void *beta) {
  if (!alpha || !beta)
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", alpha ? "beta" : "alpha");
  for (int c = 0; c < components(request.type); c++) {
    request.alpha[c] = real_at(alpha, request.type, c);
    request.beta[c] = real_at(beta, request.type, c);
  }
  return plan_apply(plan, &request);
}

static struct request one(unsigned type, const void *x, void *y) {
  return (struct request){type, .x = x, .y = y};
}

static struct request block(unsigned type, spmv_order order, int64_t vectors, const void *X,
                            int64_t ldx, void *Y, int64_t ldy) {
  return (struct request){type,           .x = X,
                          .y = Y,         .operation = OPERATION_SPMM,
                          .order = order, .vectors = vectors,
                          .ldx = ldx,     .ldy = ldy};
}

static struct request on_stream(struct request request, void *stream) {
  request.on_device = true;
  request.stream = stream;
  return request;
}

static spmv_status apply_dot(spmv_plan *plan, unsigned type, const void *x, void *y, void *dot) {
  double sum[2] = {0};
  if (!dot)
    return FAIL(SPMV_ERROR_ARGUMENT, "dot is NULL");
  TRY(plan_apply(plan, &(struct request){type, {1}, .x = x, .y = y, .epilogue.dot = sum}));
  for (int c = 0; c < components(type); c++)
    set_real(dot, type, c, sum[c]);
  return SPMV_OK;
}

spmv_status spmv_apply(spmv_plan *plan, double alpha, const double *x, double beta, double *y) {
  return submit(plan, one(DOUBLE, x, y), &alpha, &beta);
}
spmv_status spmv_apply_s(spmv_plan *plan, float alpha, const float *x, float beta, float *y) {
  return submit(plan, one(SPMV_FLOAT, x, y), &alpha, &beta);
}
spmv_status spmv_apply_z(spmv_plan *plan, const void *alpha, const void *x, const void *beta,
                         void *y) {
  return submit(plan, one(SPMV_COMPLEX, x, y), alpha, beta);
}
spmv_status spmv_apply_c(spmv_plan *plan, const void *alpha, const void *x, const void *beta,
                         void *y) {
  return submit(plan, one(COMPLEX_FLOAT, x, y), alpha, beta);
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
  return submit(plan, block(DOUBLE, order, vectors, X, ldx, Y, ldy), &alpha, &beta);
}
spmv_status spmv_apply_many_s(spmv_plan *plan, spmv_order order, int64_t vectors, float alpha,
                              const float *X, int64_t ldx, float beta, float *Y, int64_t ldy) {
  return submit(plan, block(SPMV_FLOAT, order, vectors, X, ldx, Y, ldy), &alpha, &beta);
}
spmv_status spmv_apply_many_z(spmv_plan *plan, spmv_order order, int64_t vectors, const void *alpha,
                              const void *X, int64_t ldx, const void *beta, void *Y, int64_t ldy) {
  return submit(plan, block(SPMV_COMPLEX, order, vectors, X, ldx, Y, ldy), alpha, beta);
}
spmv_status spmv_apply_many_c(spmv_plan *plan, spmv_order order, int64_t vectors, const void *alpha,
                              const void *X, int64_t ldx, const void *beta, void *Y, int64_t ldy) {
  return submit(plan, block(COMPLEX_FLOAT, order, vectors, X, ldx, Y, ldy), alpha, beta);
}

spmv_status spmv_apply_device(spmv_plan *plan, double alpha, const double *x, double beta,
                              double *y, void *stream) {
  return submit(plan, on_stream(one(DOUBLE, x, y), stream), &alpha, &beta);
}
spmv_status spmv_apply_device_s(spmv_plan *plan, float alpha, const float *x, float beta, float *y,
                                void *stream) {
  return submit(plan, on_stream(one(SPMV_FLOAT, x, y), stream), &alpha, &beta);
}
spmv_status spmv_apply_device_z(spmv_plan *plan, const void *alpha, const void *x, const void *beta,
                                void *y, void *stream) {
  return submit(plan, on_stream(one(SPMV_COMPLEX, x, y), stream), alpha, beta);
}
spmv_status spmv_apply_device_c(spmv_plan *plan, const void *alpha, const void *x, const void *beta,
                                void *y, void *stream) {
  return submit(plan, on_stream(one(COMPLEX_FLOAT, x, y), stream), alpha, beta);
}

spmv_status spmv_apply_many_device(spmv_plan *plan, spmv_order order, int64_t vectors, double alpha,
                                   const double *X, int64_t ldx, double beta, double *Y,
                                   int64_t ldy, void *stream) {
  return submit(plan, on_stream(block(DOUBLE, order, vectors, X, ldx, Y, ldy), stream), &alpha,
                &beta);
}
spmv_status spmv_apply_many_device_s(spmv_plan *plan, spmv_order order, int64_t vectors,
                                     float alpha, const float *X, int64_t ldx, float beta, float *Y,
                                     int64_t ldy, void *stream) {
  return submit(plan, on_stream(block(SPMV_FLOAT, order, vectors, X, ldx, Y, ldy), stream), &alpha,
                &beta);
}
spmv_status spmv_apply_many_device_z(spmv_plan *plan, spmv_order order, int64_t vectors,
                                     const void *alpha, const void *X, int64_t ldx,
                                     const void *beta, void *Y, int64_t ldy, void *stream) {
  return submit(plan, on_stream(block(SPMV_COMPLEX, order, vectors, X, ldx, Y, ldy), stream), alpha,
                beta);
}
spmv_status spmv_apply_many_device_c(spmv_plan *plan, spmv_order order, int64_t vectors,
                                     const void *alpha, const void *X, int64_t ldx,
                                     const void *beta, void *Y, int64_t ldy, void *stream) {
  return submit(plan, on_stream(block(COMPLEX_FLOAT, order, vectors, X, ldx, Y, ldy), stream),
                alpha, beta);
}
