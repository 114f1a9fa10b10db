/* A challenger's times against a champion's. The two take turns, so that a change in the machine's
 * load falls on both, and the median of the turns decides. */
#ifndef SPMV_RUNTIME_TUNE_PAIRED_TIMING_H
#define SPMV_RUNTIME_TUNE_PAIRED_TIMING_H

#include "codegen/strategy.h"

enum { MOST_TURNS = 7 };

/* Each list is in ascending order. */
struct duel {
  int turns;
  double champion[MOST_TURNS], challenger[MOST_TURNS];
  double ratios[MOST_TURNS]; /* challenger over champion */
};

void duel_add_turn(struct duel *duel, double champion_seconds, double challenger_seconds);
bool duel_is_over(const struct duel *duel);

/* Whether the times agree well enough to mean anything. On a busy machine they scatter. */
bool duel_is_steady(const struct duel *duel);

static inline double duel_ratio(const struct duel *duel) { return duel->ratios[duel->turns / 2]; }

/* Whether a ratio of times is low enough to switch for. */
bool beats_margin(double ratio);

/* Scattered timings decide nothing, so the cost model decides in their place. */
bool challenger_wins(const struct duel *duel, const struct candidate *champion,
                     const struct candidate *challenger);

void log_duel(const struct options *options, const struct duel *duel,
              const struct recipe *challenger);

#endif
