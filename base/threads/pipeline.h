/* Parallel work whose tasks depend on each other.
 *
 * The tasks are cut into chains. Threads claim whole chains in order, and run a chain's tasks in
 * order. A task may have to wait for tasks of earlier chains, so successive chains overlap as the
 * stages of a pipeline do. There are no barriers, and nobody waits for a thread that has not
 * claimed a chain. One thread alone simply runs the tasks in order. */
#ifndef SPMV_BASE_THREADS_PIPELINE_H
#define SPMV_BASE_THREADS_PIPELINE_H

#include "base/buffer.h"
#include "base/threads/governor.h"

/* At most this many chains are under way, so a task need not wait for any older one. */
enum { CHAINS_IN_FLIGHT = 16 };

/* It starts zeroed, and owns its buffers. */
struct pipeline {
  struct buffer tasks, waits, chains;
  int useful_threads;
};

/* These build a pipeline, task by task. `work` is the task's time in nanoseconds, roughly.
 * pipeline_add_wait makes the task that was added last wait for `task`. Of those that it needs from
 * one chain, only the latest need be named. */
void pipeline_add_task(struct pipeline *pipeline, bool starts_chain, int64_t work);
void pipeline_add_wait(struct pipeline *pipeline, int64_t task);
spmv_status pipeline_finish(struct pipeline *pipeline);

void pipeline_run(const struct pipeline *pipeline, void (*body)(const void *context, int64_t task),
                  const void *context, int threads, struct governor *governor);

void pipeline_free(struct pipeline *pipeline);

#endif
