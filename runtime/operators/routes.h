/* The route of a block of vectors through a product: by columns, with the kernel for one vector, or
 * by rows, with a kernel for its width. Either may need the vectors copied. */
#ifndef SPMV_RUNTIME_OPERATORS_ROUTES_H
#define SPMV_RUNTIME_OPERATORS_ROUTES_H

#include "runtime/operators/operator.h"

/* The arrangement that is predicted to be quickest, copying included. */
struct arrangement choose_route(struct decision *decision, const struct problem *problem,
                                const struct request *request);

#endif
