/* A challenger's times against a champion's. The two take turns, so that a change in the machine's
 * load falls on both, and the median of the turns decides. */
#ifndef SPMV_RUNTIME_TUNE_PAIRED_TIMING_H
#define SPMV_RUNTIME_TUNE_PAIRED_TIMING_H

#include "codegen/strategy.h"

enum { MOST_TURNS = 7 };

/* Each list is in ascending order. */
struct paired_timing {
  int turns;
  double champion[MOST_TURNS], challenger[MOST_TURNS];
  double ratios[MOST_TURNS]; /* challenger over champion */
};

void timing_add_turn(struct paired_timing *timing, double champion_seconds,
                     double challenger_seconds);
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
