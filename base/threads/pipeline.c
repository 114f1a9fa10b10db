#include "base/threads/pipeline.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "base/threads/pool.h"

#include <sched.h>
#include <time.h>

/* It takes about this many nanoseconds for one core to learn of another's progress. */
enum { HANDOVER_WORK = 400 };

/* Twice the threads must save this share of the time. */
static const double least_saving = 0.2;

struct task {
  int64_t work_before, end_wait;
  int32_t chain;
};

#define ITEMS(buffer, type) ((const type *)(buffer).data)
#define COUNT(buffer, type) ((int64_t)((buffer).size / sizeof(type)))

/* ---- Building ---- */

/* A last, empty task ends the list. */
void pipeline_add_task(struct pipeline *pipeline, bool starts_chain, int64_t work) {
  if (!pipeline->tasks.size)
    buffer_append(&pipeline->tasks, &(struct task){0}, sizeof(struct task));
  const int32_t index = (int32_t)COUNT(pipeline->tasks, struct task) - 1;
  if (starts_chain)
    buffer_append(&pipeline->chains, &index, sizeof index);
  struct task *next = buffer_extend(&pipeline->tasks, sizeof *next);
  if (!next || pipeline->tasks.failed)
    return;
  next[-1].chain = (int32_t)COUNT(pipeline->chains, int32_t) - 1;
  next[-1].end_wait = COUNT(pipeline->waits, int32_t);
  *next = (struct task){next[-1].work_before + work};
}

void pipeline_add_wait(struct pipeline *pipeline, int64_t task) {
  buffer_append(&pipeline->waits, &(int32_t){(int32_t)task}, sizeof(int32_t));
  if (!pipeline->tasks.failed)
    ((struct task *)(pipeline->tasks.data + pipeline->tasks.size))[-2].end_wait++;
}

static int64_t task_count(const struct pipeline *pipeline) {
  return larger(COUNT(pipeline->tasks, struct task) - 1, 0);
}

/* Plays the run through, and returns how long it would take. `end` has room for each task. */
static int64_t simulate(const struct pipeline *pipeline, int threads, int64_t *end) {
  const struct task *tasks = ITEMS(pipeline->tasks, struct task);
  int64_t free_at[CHAINS_IN_FLIGHT] = {0}, latest = 0;
  for (int64_t t = 0, w = 0; t < task_count(pipeline); t++) {
    int64_t *clock = &free_at[tasks[t].chain % threads];
    for (; w < tasks[t].end_wait; w++)
      *clock = larger(*clock, end[ITEMS(pipeline->waits, int32_t)[w]]);
    *clock += tasks[t + 1].work_before - tasks[t].work_before + (threads > 1 ? HANDOVER_WORK : 0);
    end[t] = *clock;
    latest = larger(latest, *clock);
    if (t + 1 == task_count(pipeline) || tasks[t + 1].chain != tasks[t].chain)
      *clock = latest;
  }
  return latest;
}

spmv_status pipeline_finish(struct pipeline *pipeline) {
  buffer_append(&pipeline->chains, &(int32_t){(int32_t)task_count(pipeline)}, sizeof(int32_t));
  pipeline->chains.failed |= pipeline->tasks.failed || pipeline->waits.failed;
  TRY(buffer_status(&pipeline->chains));
  int64_t *end = allocate(task_count(pipeline), sizeof *end);
  if (!end)
    return SPMV_ERROR_MEMORY;
  pipeline->useful_threads = 1;
  double least = (double)simulate(pipeline, 1, end);
  for (int threads = 2; threads <= CHAINS_IN_FLIGHT; threads *= 2) {
    const double time = (double)simulate(pipeline, threads, end);
    if (time >= (1 - least_saving) * least)
      break;
    least = time;
    pipeline->useful_threads = threads;
  }
  free(end);
  return SPMV_OK;
}

void pipeline_free(struct pipeline *pipeline) {
  buffer_free(&pipeline->tasks);
  buffer_free(&pipeline->waits);
  buffer_free(&pipeline->chains);
}

/* ---- Running ---- */

struct counter {
  _Alignas(64) atomic_int count;
};

struct running {
  const struct pipeline *pipeline;
  void (*body)(const void *context, int64_t task);
  const void *context;
  double busy_seconds; /* This and the next are the caller's own, for the governor. */
  int64_t work_done;

  struct counter claimed, ended; /* Chains are claimed in order, and end in order. */

  /* This is the number after the latest finished task of each chain that is under way. A chain
   * takes over the counter of one that has ended, so the numbers only grow. */
  struct counter progress[CHAINS_IN_FLIGHT];
};

/* A long wait means that the other thread has lost its core. This one then gives up its own, first
 * to any thread that is ready and then altogether. Returns the seconds that it waited. */
static double wait_for(const struct counter *counter, int64_t count) {
  const double spin_seconds = 10e-6, yield_seconds = 200e-6;
  if (atomic_load_explicit(&counter->count, memory_order_acquire) >= count)
    return 0;
  const double start = clock_seconds();
  double waited = 0;
  while (atomic_load_explicit(&counter->count, memory_order_acquire) < count) {
    if (waited > yield_seconds)
      nanosleep(&(struct timespec){0, 50000}, NULL);
    else if (waited > spin_seconds)
      sched_yield();
    else
      relax();
    waited = clock_seconds() - start;
  }
  return waited;
}

static double run_chain(struct running *running, int32_t chain) {
  const struct pipeline *pipeline = running->pipeline;
  const struct task *tasks = ITEMS(pipeline->tasks, struct task);
  const int32_t *waits = ITEMS(pipeline->waits, int32_t), *first = ITEMS(pipeline->chains, int32_t);
  double waited = 0;
  for (int32_t t = first[chain]; t < first[chain + 1]; t++) {
    for (int64_t w = t ? tasks[t - 1].end_wait : 0; w < tasks[t].end_wait; w++)
      waited +=
          wait_for(&running->progress[tasks[waits[w]].chain % CHAINS_IN_FLIGHT], waits[w] + 1);
    running->body(running->context, t);
    atomic_store_explicit(&running->progress[chain % CHAINS_IN_FLIGHT].count, t + 1,
                          memory_order_release);
  }
  waited += wait_for(&running->ended, chain);
  atomic_store_explicit(&running->ended.count, chain + 1, memory_order_release);
  return waited;
}

static void claim_chains(void *context, int64_t index, int thread) {
  struct running *running = context;
  const struct task *tasks = ITEMS(running->pipeline->tasks, struct task);
  const int32_t *first = ITEMS(running->pipeline->chains, int32_t);
  const int64_t chains = COUNT(running->pipeline->chains, int32_t) - 1;
  const double start = clock_seconds();
  double waited = 0;
  int64_t work = 0;
  (void)index;
  for (int32_t chain = 0; (chain = running->claimed.count++) < chains;) {
    waited += wait_for(&running->ended, chain + 1 - CHAINS_IN_FLIGHT);
    waited += run_chain(running, chain);
    work += tasks[first[chain + 1]].work_before - tasks[first[chain]].work_before;
  }
  if (thread == 0 && work) {
    running->busy_seconds += clock_seconds() - start - waited;
    running->work_done += work;
  }
}

void pipeline_run(const struct pipeline *pipeline, void (*body)(const void *context, int64_t task),
                  const void *context, int threads, struct governor *governor) {
  const int64_t count = task_count(pipeline);
  threads = governed_threads(governor, (int)smaller(threads, pipeline->useful_threads));
  if (threads == 1) {
    for (int64_t t = 0; t < count; t++)
      body(context, t);
    governor_note_lone_run(governor);
    return;
  }
  struct running running = {pipeline, body, context};
  const double start = clock_seconds(),
               whole = (double)ITEMS(pipeline->tasks, struct task)[count].work_before;
  parallel_for(threads, threads, claim_chains, &running);
  governor_note_shared_run(
      governor, clock_seconds() - start,
      running.work_done ? running.busy_seconds * whole / (double)running.work_done : 0);
}
