/* Times a new executor (the challenger) against the best one so far (the champion). The two take
 * turns at batches of products, so that a change in the machine's load falls on both, and the
 * median of the turns decides. */
#ifndef SPMV_RUNTIME_PLAN_PAIRED_TIMING_H
#define SPMV_RUNTIME_PLAN_PAIRED_TIMING_H

#include "runtime/backends/executor.h"

enum { MOST_TURNS = 7 };

/* A tuner's clock: it runs some work of an executor, and says how long that took. Tests supply
 * their own. Otherwise it is backend_stopwatch, which asks the executor's back end. */
typedef spmv_status stopwatch(const struct executor *executor, device_work *work, void *argument,
                              double *seconds);
stopwatch backend_stopwatch;

/* The timings of one round. It starts zeroed, apart from the limits on a batch, and owns no
 * memory. */
struct paired_timing {
  double batch_seconds; /* A batch ends when it has taken this long, */
  int batch_products;   /* or has this many products. */

  bool challengers_turn;
  int products; /* in the present batch */
  double seconds, champion_seconds;

  /* Each list has one number for each turn, in ascending order. */
  int turns;
  double champion[MOST_TURNS], challenger[MOST_TURNS];
  double ratios[MOST_TURNS]; /* the challenger's time over the champion's */
};

/* Records that `products` runs took `seconds` in all. They count for the challenger if it is the
 * challenger's turn, and otherwise for the champion. Products run forward and backward alternately,
 * so a batch has an even number. Its first two bring the layout back into the cache and do not
 * count, so they must be reported apart from the rest. */
void timing_record(struct paired_timing *timing, int products, double seconds);

bool timing_is_over(const struct paired_timing *timing);

/* Whether the times agree well enough to mean anything. On a busy machine they scatter. */
bool timing_is_steady(const struct paired_timing *timing);

static inline double timing_ratio(const struct paired_timing *timing) {
  return timing->ratios[timing->turns / 2];
}

/* Whether a challenger that takes this share of the champion's time is enough faster to replace
 * it. */
bool beats_margin(double ratio);

/* Decides by the timings if they are steady, and otherwise by the cost model. */
bool challenger_wins(const struct paired_timing *timing, const struct candidate *champion,
                     const struct candidate *challenger);

void log_timing(const struct options *options, const struct paired_timing *timing,
                const struct recipe *challenger);

#endif
