/* What the runtime does to vectors on the host without a kernel, for any value type. */
#ifndef SPMV_RUNTIME_BACKENDS_DENSE_H
#define SPMV_RUNTIME_BACKENDS_DENSE_H

#include "base/threads/governor.h"
#include "matrix/matrix.h"
#include "templates/vector_op.h"

/* y = beta y, without reading y if beta is zero. */
void dense_scale(void *y, int64_t length, const double beta[2], unsigned type);

/* conj(x) . y in double, summed in order within blocks of DOT_BLOCK and then block by block, so
 * that the bits do not depend on the threads. */
enum { DOT_BLOCK = 256 };
spmv_status dense_dot(const void *x, const void *y, int64_t length, unsigned type, int threads,
                      double dot[2]);

/* Runs a vector operation, and leaves the sums of each DENSE_STRETCH elements in `partial`. That
 * and the governor may be NULL. */
enum { DENSE_STRETCH = 8192 };
void dense_run_summing(const struct vector_op *op, unsigned type, int64_t threads, bool backward,
                       struct governor *governor, struct sums *partial);

/* The same without sums, on as many threads as the governor of some other loop allows. */
static inline void dense_run(const struct vector_op *op, unsigned type, int threads,
                             const struct governor *governor) {
  dense_run_summing(op, type, governed_threads(governor, threads), false, NULL, NULL);
}

/* The CPU's operations. The build makes a function for each type of value. */
extern vector_op_function *const vector_op_functions[TYPE_FLAGS + 1];

#endif
