/* Timing a challenger against a champion. The two take turns at batches of products, so that a
 * change in the machine's load falls on both, and the median of the turns decides. */
#ifndef SPMV_RUNTIME_PLAN_PAIRED_TIMING_H
#define SPMV_RUNTIME_PLAN_PAIRED_TIMING_H

#include "runtime/backends/product.h"

enum { MOST_TURNS = 7 };

/* A tuner's clock: it runs some work of a product, and says how long that took. Tests bring their
 * own, and everyone else uses the product's back end. */
typedef spmv_status stopwatch(const struct product *product, device_work *work, void *argument,
                              double *seconds);
stopwatch backend_stopwatch;

/* It starts zeroed, apart from the limits on a batch. */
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

/* Notes that some products of whichever has the turn took this long. Products run forward and
 * backward alternately, so a batch has an even number. Its first two bring the layout back into the
 * cache and do not count, so they must be reported apart from the rest. */
void timing_record(struct paired_timing *timing, int products, double seconds);

bool timing_is_over(const struct paired_timing *timing);

/* Whether the times agree well enough to mean anything. On a busy machine they scatter. */
bool timing_is_steady(const struct paired_timing *timing);

static inline double timing_ratio(const struct paired_timing *timing) {
  return timing->ratios[timing->turns / 2];
}

/* Whether a ratio of times is low enough to switch for. */
bool beats_margin(double ratio);

/* Scattered timings decide nothing, so the cost model decides in their place. */
bool challenger_wins(const struct paired_timing *timing, const struct candidate *champion,
                     const struct candidate *challenger);

void log_timing(const struct options *options, const struct paired_timing *timing,
                const struct recipe *challenger);

#endif
