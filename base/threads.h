/* How many threads to use, and whose they should be. */
#ifndef SPMV_BASE_THREADS_H
#define SPMV_BASE_THREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { MOST_THREADS = 1024 };

/* `wanted`, unless that is 0. Then it is OpenMP's count, within the cores that the process may use.
 * It is 1 inside a parallel region or a background job, whatever is wanted. */
int usable_threads(int64_t wanted);

/* The same for a pass over `items` things, since a short pass is not worth waking a thread for. */
int threads_for_pass(int64_t wanted, int64_t items);

/* Whether a loop of this many threads should run on the program's own OpenMP team. That team's
 * threads spin between regions, so any others would have to compete with them for the cores. */
bool shares_openmp_team(int threads);

/* pthread_create for a thread that the program need not know of, because it takes none of the
 * program's signals. A `stack_bytes` of 0 is the default. Returns 0 or an error number. */
int start_thread(pthread_t *thread, void *(*run)(void *), void *argument, size_t stack_bytes);

#endif
