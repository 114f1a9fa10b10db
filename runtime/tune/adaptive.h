/* calls=adaptive: a product that climbs a ladder as its calls repay each rung. It starts in place,
 * and may then be transposed, packed, reordered and compiled. Only counts decide, so a program that
 * makes the same calls gets the same bits. */
#ifndef SPMV_RUNTIME_TUNE_ADAPTIVE_H
#define SPMV_RUNTIME_TUNE_ADAPTIVE_H

#include "runtime/operators/operator.h"

/* Whether the options leave it any choice. If not, they mean what they would under calls=many. */
bool can_adapt(const struct options *options);

/* Returns NULL on failure. */
struct linop *adaptive_create(const spmv_matrix *given, const struct options *options);

#endif
