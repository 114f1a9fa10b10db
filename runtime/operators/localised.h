/* An operator whose child works on a copy of the matrix that has been reordered, unless its
 * numbering is already local. Multigrid needs that, and a solver then iterates in the same
 * numbering. */
#ifndef SPMV_RUNTIME_OPERATORS_LOCALISED_H
#define SPMV_RUNTIME_OPERATORS_LOCALISED_H

#include "runtime/operators/operator.h"

/* Makes the child from general CSR. That must take vectors in the numbering of that matrix. */
typedef struct linop *child_maker(const spmv_matrix *A, const struct options *options);

struct linop *localised_create(const spmv_matrix *given, const struct options *options,
                               child_maker *make);

#endif
