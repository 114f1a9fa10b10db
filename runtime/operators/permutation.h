/* Copies vectors on the host into the numbering and the arrangement that an operator takes, and
 * copies its results back. Those that are already right are not copied. */
#ifndef SPMV_RUNTIME_OPERATORS_PERMUTATION_H
#define SPMV_RUNTIME_OPERATORS_PERMUTATION_H

#include "runtime/operators/operator.h"

spmv_status apply_permuted(struct linop *child, const struct request *request,
                           struct scratch *scratch);

#endif
