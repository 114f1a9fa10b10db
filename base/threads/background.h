/* Work on a thread of its own, which the host program need not know of: it takes no signals, starts
 * no team of threads, and is stopped before the process exits. */
#ifndef SPMV_BASE_THREADS_BACKGROUND_H
#define SPMV_BASE_THREADS_BACKGROUND_H

#include "base/common.h"
#include "spmv_jit.h"

#include <pthread.h>
#include <stdatomic.h>

/* One errand. The caller owns it, and must not move or free it until background_wait has returned.
 */
struct background {
  void (*work)(void *argument);
  void *argument;
  pthread_t thread;
  atomic_bool done, cancelled;
  bool orphaned; /* this is a forked child, which has the work half done and no thread to end it */
  struct background *next;
};

spmv_status background_start(struct background *errand, void (*work)(void *), void *argument);

/* Whether background_wait would return at once. */
static inline bool background_is_over(const struct background *errand) {
  return errand->done || errand->orphaned;
}

/* Waits for the errand to end, after asking it to stop if `cancel` is set. Call this once for each
 * start. It returns false in a child that was forked while the errand ran, where nothing that the
 * errand wrote can be trusted. */
bool background_wait(struct background *errand, bool cancel);

/* The number of errands that are running. */
int background_threads(void);

/* Makes sure that, at exit, the errands are stopped before any of the exit handlers registered so
 * far is run. */
void background_stop_first(void);

/* Whether the calling thread is an errand's, and whether that errand has been asked to stop. */
bool in_background(void);
bool background_is_cancelled(void);

#endif
