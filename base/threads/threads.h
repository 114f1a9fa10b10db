/* How many threads to use, where they may run, and how to start one. */
#ifndef SPMV_BASE_THREADS_THREADS_H
#define SPMV_BASE_THREADS_THREADS_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

enum { MOST_THREADS = 1024 };

/* `wanted`, unless that is 0. Then it is spmv_thread_limit(). It is 1 inside a parallel region or a
 * background errand, whatever is wanted. */
int usable_threads(int64_t wanted);

/* The same for a pass over `items` things, since a short pass is not worth waking a thread for. */
int threads_for_pass(int64_t wanted, int64_t items);

/* The limit that the program has set for the calling thread, directly or through OpenMP, or else
 * MOST_THREADS. It is cheap enough to ask at each product. */
int host_thread_limit(void);

/* The cores on which the calling thread's helpers may run. That is more than its own affinity if
 * OpenMP has bound it. */
cpu_set_t usable_cores(void);

/* pthread_create for a thread that the program need not know of, because it takes none of the
 * program's signals. Returns 0 or an error number. */
int start_thread(pthread_t *thread, void *(*run)(void *), void *argument, size_t stack_bytes);

#endif
