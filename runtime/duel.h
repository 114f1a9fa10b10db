/* A challenger's times against a champion's. The two take turns, so that a change in the machine's
 * load falls on both, and the median of the turns decides. */
#ifndef SPMV_RUNTIME_DUEL_H
#define SPMV_RUNTIME_DUEL_H

#include "base/options.h"

enum { MOST_TURNS = 7 };

struct duel {
  int turns;
  double ratios[MOST_TURNS]; /* challenger over champion, ascending */
};

void duel_add_turn(struct duel *duel, double champion_seconds, double challenger_seconds);
bool duel_is_over(const struct duel *duel);

static inline double duel_ratio(const struct duel *duel) { return duel->ratios[duel->turns / 2]; }

/* Whether a ratio of times is low enough to switch for. */
bool beats_margin(double ratio);

void log_duel(const struct options *options, const struct duel *duel,
              const struct recipe *challenger);

#endif
