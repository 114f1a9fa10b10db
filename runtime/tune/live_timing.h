/* Timing a challenger in the caller's own products. A tuner supplies the challengers and acts on
 * the results: online.c for one process, and distributed/experiments.c for many.
 *
 * One call at a time is the timekeeper, and may use, time and replace the plan's products. Any that
 * overlap it use a built-in kernel, so that none waits and none has a kernel freed under it. */
#ifndef SPMV_RUNTIME_TUNE_LIVE_TIMING_H
#define SPMV_RUNTIME_TUNE_LIVE_TIMING_H

#include "runtime/plan/plan.h"

/* It owns its challenger and its tuner. */
struct live_timing {
  atomic_bool over; /* Calls then go straight to the plan's decision. */

  /* The rest belongs to whoever holds this. */
  pthread_mutex_t timekeeper;
  int64_t calls;
  bool has_seen_values; /* The tuner has analysed them, so it cannot go on after a fixed update. */
  struct product *challenger;
  struct paired_timing timing;

  void *tuner;
  void (*advance)(
      spmv_plan *plan);            /* The timekeeper calls this before its product, if it is set. */
  void (*free_tuner)(void *tuner); /* This may be NULL too. */
};

/* Returns NULL on failure. */
struct live_timing *live_timing_create(void);
void live_timing_free(struct live_timing *live);

/* Starts to time a challenger, which may be NULL, and frees any earlier one. */
void live_timing_challenge(struct live_timing *live, struct product *challenger);

/* Hands the challenger over if its timing is complete. Otherwise frees it, and returns NULL. */
struct product *live_timing_end(struct live_timing *live);

static inline bool live_timing_is_busy(const struct live_timing *live) {
  return live->challenger && !timing_is_over(&live->timing);
}

static inline bool plan_is_timed_live(const spmv_plan *plan) {
  return plan->live && !atomic_load_explicit(&plan->live->over, memory_order_acquire);
}

/* Of the expected calls, the first quarter may start challengers, and the second may finish them.
 */
static inline bool past_budget(const struct options *options, int64_t calls, bool to_start) {
  return options->calls && calls > options->calls / (to_start ? 4 : 2);
}

/* Carries out a checked request. */
spmv_status live_timing_execute(spmv_plan *plan, const struct request *request);

#endif
