#include "runtime/duel.h"

#include <math.h>

/* Noise can make a slower kernel look this much faster. */
static const double margin = 1.03;

/* It does not do this much, the same way, in so many turns running. */
static const double rout = 1.2;
enum { FEWEST_TURNS = 3 };

void duel_add_turn(struct duel *duel, double champion_seconds, double challenger_seconds) {
  double ratio = champion_seconds > 0 && isfinite(champion_seconds)
                     ? challenger_seconds / champion_seconds
                     : 1;
  int i = duel->turns++;
  for (; i > 0 && duel->ratios[i - 1] > ratio; i--)
    duel->ratios[i] = duel->ratios[i - 1];
  duel->ratios[i] = ratio;
}

bool duel_is_over(const struct duel *duel) {
  return duel->turns == MOST_TURNS ||
         (duel->turns >= FEWEST_TURNS &&
          (duel->ratios[0] > rout || duel->ratios[duel->turns - 1] * rout < 1));
}

bool beats_margin(double ratio) { return ratio * margin < 1; }

void log_duel(const struct options *options, const struct duel *duel,
              const struct recipe *challenger) {
  struct buffer words = {0};
  if (options->log)
    recipe_print(challenger, &words);
  log_line(options, "measured %.2f of the champion's time for %s", duel_ratio(duel),
           buffer_text(&words));
  buffer_free(&words);
}
