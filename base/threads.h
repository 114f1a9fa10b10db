/* How many of OpenMP's threads may be used here and now. */
#ifndef SPMV_BASE_THREADS_H
#define SPMV_BASE_THREADS_H

#include <stdint.h>

/* `wanted`, or OpenMP's count if that is 0; but 1 inside a parallel region, a background job or a
 * forked child. */
int usable_threads(int64_t wanted);

/* The same, for a pass over `items` things: a short pass is not worth waking a thread for. */
int threads_for_pass(int64_t wanted, int64_t items);

/* For a child whose parent never started OpenMP's threads, as in the tests. */
void forget_fork(void);

#endif
