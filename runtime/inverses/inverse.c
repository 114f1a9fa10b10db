#include "runtime/inverses/inverse.h"

#include "base/memory.h"
#include "base/threads/threads.h"
#include "runtime/backends/copying.h"
#include "runtime/inverses/chebyshev.h"
#include "runtime/inverses/smoother.h"
#include "runtime/inverses/sweeps.h"
#include "runtime/plan/execute.h"

spmv_status inverse_attach(spmv_plan *plan, const struct inverse_method *method) {
  if (!(plan->inverse = allocate_zeroed(1, method->size)))
    return SPMV_ERROR_MEMORY;
  plan->inverse->method = method;
  return method->multiplies ? decide_for_inverse(plan) : SPMV_OK;
}

spmv_status inverse_plan(spmv_plan *plan) {
  TRY(inverse_attach(plan, plan->options.inverse == INVERSE_CHEBYSHEV ? &chebyshev_method
                                                                      : &sweeps_method));
  return plan->inverse->method->refresh(plan);
}

void inverse_free(struct inverse *inverse) {
  if (!inverse)
    return;
  inverse->method->release(inverse);
  buffer_free(&inverse->summary);
  room_free(&inverse->room);
  free(inverse);
}

/* A method takes plain vectors in its own numbering, and overwrites y. Any others are copied. */
spmv_status inverse_execute(spmv_plan *plan, const struct request *request) {
  struct inverse *inverse = plan->inverse;
  const struct governor *governor = &plan->decision.executors[0]->governor;
  const int32_t *order = request->renumbered ? NULL : order_of(plan);
  const int64_t rows = plan->matrix->rows, room = vector_bytes(plan->matrix);
  const int threads = threads_for_pass(plan->problem.threads, 2 * rows);
  const bool copies_x = order || vectors_from(request, request->x, request->ldx, 0).row_stride > 1,
             copies_y = order ||
                        vectors_from(request, request->y, request->ldy, 0).row_stride > 1 ||
                        request->beta[0] != 0 || request->beta[1] != 0;
  char *scratch = room_take(&inverse->room, inverse->scratch_bytes + (copies_x + copies_y) * room);
  if (!scratch)
    return SPMV_ERROR_MEMORY;
  char *own_x = scratch + inverse->scratch_bytes, *own_y = own_x + copies_x * room;
  spmv_status status = SPMV_OK;
  for (int64_t v = 0; !status && v < (request->operation ? request->vectors : 1); v++) {
    const struct strided x = vectors_from(request, request->x, request->ldx, v),
                         y = vectors_from(request, request->y, request->ldy, v);
    if (copies_x)
      copy_block(&(struct block_copy){{own_x, 1}, x, order, rows, 1}, request->type, threads,
                 governor);
    status =
        inverse->method->apply(plan, &(struct application){{request->alpha[0], request->alpha[1]},
                                                           copies_x ? own_x : x.start,
                                                           copies_y ? own_y : y.start,
                                                           scratch});
    if (copies_y && !status)
      copy_block(&(struct block_copy){y,
                                      {own_y, 1},
                                      order ? order + rows : NULL,
                                      rows,
                                      1,
                                      {request->beta[0], request->beta[1]}},
                 request->type, threads, governor);
  }
  room_return(&inverse->room, scratch);
  return status ? status : finish_apart(plan, request, (struct epilogue){0});
}
