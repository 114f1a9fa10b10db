/* Work on a thread of its own, which the host program need not know of: it takes no signals, starts
 * no team of threads, and is stopped before the process exits. */
#ifndef SPMV_BASE_BACKGROUND_H
#define SPMV_BASE_BACKGROUND_H

#include "base/common.h"
#include "spmv_jit.h"

#include <pthread.h>
#include <stdatomic.h>

struct background {
  void (*work)(void *argument);
  void *argument;
  pthread_t thread;
  atomic_bool done, cancelled;
  bool orphaned; /* this is a forked child, which has the work half done and no thread to end it */
  struct background *next;
};

spmv_status background_start(struct background *job, void (*work)(void *), void *argument);

/* Whether background_wait would return at once. */
static inline bool background_is_over(const struct background *job) {
  return job->done || job->orphaned;
}

/* Once for each start. False if the job is orphaned, so that nothing it wrote can be trusted. */
bool background_wait(struct background *job, bool cancel);

/* The number of jobs that are running. */
int background_threads(void);

/* Has the jobs stopped at exit before any handler that has been registered so far is run. */
void background_stop_first(void);

/* About the calling thread. */
bool in_background(void);
bool background_is_cancelled(void);

#endif
