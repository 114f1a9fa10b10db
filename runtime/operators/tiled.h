/* The product with a matrix in tiles (runtime/tiles/layout.h), or with its transpose. Only a plan
 * has one: a solver needs the matrix in CSR beside its product. */
#ifndef SPMV_RUNTIME_OPERATORS_TILED_H
#define SPMV_RUNTIME_OPERATORS_TILED_H

#include "runtime/operators/operator.h"

extern const struct strategy tiled_strategy;

/* Whether tiles suit the matrix, the options and the machine; and the products that would then
 * repay packing them. */
bool can_tile(const spmv_matrix *given, const struct options *options);
double calls_to_repay_tiles(void);

/* Whether a plan that chooses its layout once should be tiled. */
bool chooses_tiles(const spmv_matrix *given, const struct options *options);

struct linop *tiled_create(const spmv_matrix *given, const struct options *options);

#endif
