/* The two operators that only bring vectors to another, and take them back. */
#ifndef SPMV_RUNTIME_OPERATORS_WRAPPERS_H
#define SPMV_RUNTIME_OPERATORS_WRAPPERS_H

#include "runtime/operators/operator.h"

/* Returns an operator that takes any vectors on the host, in the caller's numbering. It takes over
 * the caller's reference to the child, which may be NULL after a failure. */
struct linop *operator_for_host(struct linop *child);

/* The child of such an operator. */
struct linop *wrapped_by(struct linop *self);

/* What that operator does, for a child that exists only for one call. */
spmv_status apply_from_host(struct linop *child, const struct request *request,
                            struct scratch *scratch);

#endif
