/* Times a challenger in the caller's own products. A tuner supplies the challengers and acts on the
 * results: online.c for one process, and distributed/experiments.c for many.
 *
 * One call at a time is the timekeeper, and may use, time and replace the plan's products. Any that
 * overlap it use a built-in kernel, so that none waits and none has a kernel freed under it. */
#ifndef SPMV_RUNTIME_TUNE_LIVE_TIMING_H
#define SPMV_RUNTIME_TUNE_LIVE_TIMING_H

#include "runtime/plan/plan.h"

/* The state of such a timing. It belongs to a plan, and owns its challenger and its tuner. */
struct live_timing {
  atomic_bool over; /* Once tuning has ended, calls use the plan's products without a lock. */

  /* Only the thread that holds this mutex may use the fields after it. */
  pthread_mutex_t timekeeper;
  int64_t calls;
  bool has_seen_values; /* If so, an update under values=fixed makes the tuner's analysis wrong. */
  struct executor *challenger;
  struct paired_timing timing;

  /* The tuner's state and functions, each of which may be NULL. The timekeeper calls `advance`
   * before its product. */
  void *tuner;
  void (*advance)(spmv_plan *plan);
  void (*free_tuner)(void *tuner);
};

/* Returns NULL on failure. */
struct live_timing *live_timing_create(void);
void live_timing_free(struct live_timing *live);

/* Takes ownership of a challenger, which may be NULL, and starts to time it. Any earlier one is
 * freed. */
void live_timing_challenge(struct live_timing *live, struct executor *challenger);

/* Returns the challenger, which the caller then owns, if its timing is complete. Otherwise frees
 * it, and returns NULL. */
struct executor *live_timing_end(struct live_timing *live);

static inline bool live_timing_is_busy(const struct live_timing *live) {
  return live->challenger && !timing_is_over(&live->timing);
}

static inline bool plan_is_timed_live(const spmv_plan *plan) {
  return plan->live && !atomic_load_explicit(&plan->live->over, memory_order_acquire);
}

/* Whether tuning has used up its share of the expected calls. A challenger may be started only in
 * the first quarter of them, and timed only in the first half. */
static inline bool past_budget(const struct options *options, int64_t calls, bool to_start) {
  return options->calls && calls > options->calls / (to_start ? 4 : 2);
}

/* Carries out a checked request. */
spmv_status live_timing_execute(spmv_plan *plan, const struct request *request);

#endif
