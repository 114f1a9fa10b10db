/* Parallel loops whose iterations are independent.
 *
 * Each thread starts on a stretch of its own, which is the same at every call so that its data
 * stays in that core's cache. A thread that runs out takes iterations from the far end of another's
 * stretch. The loop is therefore complete even if only the caller turns up. */
#ifndef SPMV_BASE_THREADS_PARALLEL_H
#define SPMV_BASE_THREADS_PARALLEL_H

#include "base/common.h"
#include "base/threads/governor.h"
#include "base/threads/threads.h"

struct loop {
  /* No two calls with the same `thread` overlap, and it is below `threads`. */
  void (*body)(void *context, int64_t index, int thread);
  void *context;
  int64_t count; /* It must be below 2^31. */
  int threads;

  /* Where each thread's stretch begins, and then `count`. NULL gives stretches of equal length. */
  const int32_t *first;
  bool backward; /* Each stretch is run from its end. */

  /* If this is set, it may have fewer threads take part, each with several of the stretches. */
  struct governor *governor;
};

/* Every thread rounds as the caller does, and none but the caller can trap. */
void parallel_run(const struct loop *loop);

static inline void parallel_for(int64_t count, int threads,
                                void (*body)(void *context, int64_t index, int thread),
                                void *context) {
  parallel_run(&(struct loop){body, context, count, threads});
}

/* The same for a loop of any length whose iterations are cheap, so that they are dealt in ranges.
 */
typedef void range_body(void *context, int64_t begin, int64_t end, int thread);
void parallel_ranges(int64_t count, int threads, range_body *body, void *context);

#endif
