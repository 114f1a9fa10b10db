#include "runtime/tune/paired_timing.h"

#include <math.h>

/* Noise can make a slower kernel look this much faster. */
static const double margin = 1.03;

/* It does not do this much, the same way, in so many turns running. */
static const double rout = 1.2;
enum { FEWEST_TURNS = 3 };

/* Interruptions only ever add time. In a steady run, most turns are within this of the quickest. */
static const double steady_spread = 1.4;

static void insert(double *sorted, int count, double number) {
  for (; count > 0 && sorted[count - 1] > number; count--)
    sorted[count] = sorted[count - 1];
  sorted[count] = number;
}

void duel_add_turn(struct duel *duel, double champion_seconds, double challenger_seconds) {
  const bool timed = champion_seconds > 0 && isfinite(champion_seconds);
  insert(duel->champion, duel->turns, champion_seconds);
  insert(duel->challenger, duel->turns, challenger_seconds);
  insert(duel->ratios, duel->turns++, timed ? challenger_seconds / champion_seconds : 1);
}

bool duel_is_steady(const struct duel *duel) {
  const int most = 2 * duel->turns / 3;
  return duel->champion[most] <= steady_spread * duel->champion[0] &&
         duel->challenger[most] <= steady_spread * duel->challenger[0];
}

bool duel_is_over(const struct duel *duel) {
  return duel->turns == MOST_TURNS ||
         (duel->turns >= FEWEST_TURNS && duel_is_steady(duel) &&
          (duel->ratios[0] > rout || duel->ratios[duel->turns - 1] * rout < 1));
}

bool challenger_wins(const struct duel *duel, const struct candidate *champion,
                     const struct candidate *challenger) {
  return beats_margin(duel_is_steady(duel)
                          ? duel_ratio(duel)
                          : challenger->estimate.seconds / champion->estimate.seconds);
}

bool beats_margin(double ratio) { return ratio * margin < 1; }

void log_duel(const struct options *options, const struct duel *duel,
              const struct recipe *challenger) {
  struct buffer words = {0};
  if (options->log)
    recipe_print(challenger, &words);
  log_line(options, "measured %.2f of the champion's time for %s%s", duel_ratio(duel),
           buffer_text(&words), duel_is_steady(duel) ? "" : ", but the timings scattered");
  buffer_free(&words);
}
