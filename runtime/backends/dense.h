/* What the runtime does to vectors on the host without a kernel, for any value type. */
#ifndef SPMV_RUNTIME_BACKENDS_DENSE_H
#define SPMV_RUNTIME_BACKENDS_DENSE_H

#include "base/threads/governor.h"
#include "codegen/operations/pass.h"
#include "matrix/matrix.h"

/* y = beta y, without reading y if beta is zero. */
void dense_scale(void *y, int64_t length, const double beta[2], unsigned type);

/* conj(x) . y in double, summed in order within chunks of DOT_CHUNK and then chunk by chunk, so
 * that the bits do not depend on the threads. */
enum { DOT_CHUNK = 256 };
spmv_status dense_dot(const void *x, const void *y, int64_t length, unsigned type, int threads,
                      double dot[2]);

/* Runs a pass in stretches of a fixed length, so that its sums do not depend on the threads. The
 * governor may be NULL. */
spmv_status dense_pass(const struct pass *pass, unsigned type, int64_t threads, bool backward,
                       struct governor *governor);

#endif
