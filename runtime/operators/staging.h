/* Copies vectors from the host to a device with memory of its own, and copies the results back. */
#ifndef SPMV_RUNTIME_OPERATORS_STAGING_H
#define SPMV_RUNTIME_OPERATORS_STAGING_H

#include "runtime/operators/operator.h"

/* Vectors that are `on_device` are passed straight on. */
spmv_status apply_staged(struct linop *child, const struct request *request,
                         struct scratch *scratch);

#endif
