/* The kernels that need no compiler: the CSR templates, compiled into the library for every type
 * of value, offset and index. They sum in stored order without fusing, so they can serve
 * reproducible=yes. */
#ifndef SPMV_RUNTIME_BACKENDS_BUILT_IN_H
#define SPMV_RUNTIME_BACKENDS_BUILT_IN_H

#include "codegen/layout.h"
#include "templates/vector_op.h"

/* Indexed by a matrix's flags. The second is for any number of row-major vectors. */
enum { BUILT_IN_FLAGS = SPMV_FLOAT | SPMV_COMPLEX | SPMV_OFFSETS_64 | SPMV_INDICES_64 };
extern kernel_function *const built_in_rows[BUILT_IN_FLAGS + 1],
    *const built_in_spmm[BUILT_IN_FLAGS + 1];

/* A stretch of a solver's pass, indexed by the type. */
typedef struct sums vector_op_function(const struct pass *pass, int64_t begin, int64_t end);
extern vector_op_function *const built_in_vector_ops[TYPE_FLAGS + 1];

#endif
