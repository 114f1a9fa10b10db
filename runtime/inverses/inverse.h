/* A plan that applies the inverse of some M in place of A. This deals with all that the kinds of
 * inverse have in common: beta, blocks of vectors, renumbering and scratch memory. */
#ifndef SPMV_RUNTIME_INVERSES_INVERSE_H
#define SPMV_RUNTIME_INVERSES_INVERSE_H

#include "runtime/inverses/method.h"

/* Completes a plan that has just been opened, with the inverse that its options name. */
spmv_status inverse_plan(spmv_plan *plan);

/* Gives a plan a zeroed state for the method, and its ordinary decision if the method needs that.
 */
spmv_status inverse_attach(spmv_plan *plan, const struct inverse_method *method);

/* Carries out a request that has been checked. */
spmv_status inverse_execute(spmv_plan *plan, const struct request *request);

void inverse_free(struct inverse *inverse);

#endif
