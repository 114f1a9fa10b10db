/* An operator that times a challenger in the caller's own products. A tuner supplies the
 * challengers and acts on the results: online.c for one process, and distributed/experiments.c for
 * many.
 *
 * One call at a time is the timekeeper, and may use, time and replace the product's executors. Any
 * that overlap it use a built-in kernel, so that none waits and none has a kernel freed under it.
 */
#ifndef SPMV_RUNTIME_TUNE_LIVE_TIMING_H
#define SPMV_RUNTIME_TUNE_LIVE_TIMING_H

#include "runtime/operators/product.h"

/* It owns all that it points to. */
struct live_timing {
  struct linop base;
  struct product *product;
  struct linop *built_in; /* for the calls that overlap the timekeeper's */
  stopwatch *clock;
  atomic_bool over; /* Once tuning has ended, calls use the product without a lock. */

  /* Only the thread that holds this mutex may use the fields after it. */
  pthread_mutex_t timekeeper;
  int64_t calls;
  bool has_seen_values; /* If so, an update under values=fixed makes the tuner's analysis wrong. */
  struct executor *challenger;
  struct paired_timing timing;

  /* The tuner's state and functions, each of which may be NULL. The timekeeper calls `advance`
   * before its product. */
  void *tuner;
  void (*advance)(struct live_timing *live);
  void (*free_tuner)(void *tuner);
};

/* Takes over the caller's reference to the product. Returns NULL on failure. */
struct live_timing *live_timing_create(struct product *product, stopwatch *clock);

/* Takes ownership of a challenger, which may be NULL, and starts to time it. Any earlier one is
 * freed. */
void live_timing_challenge(struct live_timing *live, struct executor *challenger);

/* Returns the challenger, which the caller then owns, if its timing is complete. Otherwise frees
 * it, and returns NULL. */
struct executor *live_timing_end(struct live_timing *live);

static inline bool live_timing_is_busy(const struct live_timing *live) {
  return live && live->challenger && !timing_is_over(&live->timing);
}

#endif
