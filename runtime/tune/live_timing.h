/* Timing a challenger in the caller's own products. A coach supplies the challengers and acts on
 * the results: online.c for one process, and team/experiments.c for many.
 *
 * One product at a time is the judge, and may use, time and replace the plan's kernels. Any that
 * overlap it use a spare built-in kernel, so that none waits and none has a kernel freed under it.
 */
#ifndef SPMV_RUNTIME_TUNE_LIVE_TIMING_H
#define SPMV_RUNTIME_TUNE_LIVE_TIMING_H

#include "runtime/backends/product.h"
#include "runtime/tune/paired_timing.h"

#include <pthread.h>

struct request;

struct trial {
  atomic_bool over; /* then products go straight to the plan's decision */
  struct product *spare;

  /* The rest belongs to whoever holds this. */
  pthread_mutex_t judge;
  int64_t products;
  bool has_seen_values; /* the coach has analysed them, so it cannot go on after a fixed update */

  struct product *challenger;
  struct paired_timing timing;
  struct {
    bool challenger;
    int products;
    double seconds, champion_seconds;
  } batch;

  void *coach;
  void (*advance)(spmv_plan *plan); /* called by the judge before its product; may be NULL */
  void (*dismiss)(void *coach);     /* frees the coach; may be NULL */
};

/* NULL on failure. */
struct trial *trial_create(const struct problem *problem);
void trial_free(struct trial *trial);

/* Starts a duel, or just ends the last if `challenger` is NULL. Frees the last challenger. */
void trial_challenge(struct trial *trial, struct product *challenger);

/* Hands over the challenger if it has won by the margin, and ends the duel either way. */
struct product *trial_take_winner(struct trial *trial, const struct product *champion);

static inline bool trial_is_timing(const struct trial *trial) {
  return trial->challenger && !timing_is_over(&trial->timing);
}

/* Of `calls` products, the first quarter may start challengers, and the second may finish them. */
static inline bool past_budget(const struct options *options, int64_t products, bool to_start) {
  return options->calls && products > options->calls / (to_start ? 4 : 2);
}

spmv_status trial_apply(spmv_plan *plan, const struct request *request);

#endif
