#include "runtime/plan/paired_timing.h"

#include <math.h>

/* A challenger must be this many times as fast to win, since noise can make a slower kernel look
 * nearly so. */
static const double margin = 1.03;

/* Noise does not favour the same product by this ratio for FEWEST_TURNS turns in a row, so such a
 * result ends the timing early. */
static const double decisive_ratio = 1.2;
enum { FEWEST_TURNS = 3 };

/* Interruptions only ever add time. In a steady run, most turns are within this of the quickest. */
static const double steady_spread = 1.4;

static void insert(double *sorted, int count, double number) {
  for (; count > 0 && sorted[count - 1] > number; count--)
    sorted[count] = sorted[count - 1];
  sorted[count] = number;
}

spmv_status backend_stopwatch(const struct executor *executor, device_work *work, void *argument,
                              double *seconds) {
  return executor->backend->time(executor->device, work, argument, seconds);
}

static void add_turn(struct paired_timing *timing, double champion_seconds,
                     double challenger_seconds) {
  const bool timed = champion_seconds > 0 && isfinite(champion_seconds);
  insert(timing->champion, timing->turns, champion_seconds);
  insert(timing->challenger, timing->turns, challenger_seconds);
  insert(timing->ratios, timing->turns++, timed ? challenger_seconds / champion_seconds : 1);
}

void timing_record(struct paired_timing *timing, int products, double seconds) {
  enum { UNTIMED = 2 };
  const int timed = (timing->products += products) - UNTIMED;
  if (timed <= 0)
    return;
  timing->seconds += seconds;
  if (timed % 2 || (timed < timing->batch_products && timing->seconds < timing->batch_seconds))
    return;
  if (timing->challengers_turn)
    add_turn(timing, timing->champion_seconds, timing->seconds / timed);
  else
    timing->champion_seconds = timing->seconds / timed;
  timing->challengers_turn = !timing->challengers_turn;
  timing->products = 0;
  timing->seconds = 0;
}

bool timing_is_steady(const struct paired_timing *timing) {
  const int most = 2 * timing->turns / 3;
  return timing->champion[most] <= steady_spread * timing->champion[0] &&
         timing->challenger[most] <= steady_spread * timing->challenger[0];
}

bool timing_is_over(const struct paired_timing *timing) {
  return timing->turns == MOST_TURNS ||
         (timing->turns >= FEWEST_TURNS && timing_is_steady(timing) &&
          (timing->ratios[0] > decisive_ratio ||
           timing->ratios[timing->turns - 1] * decisive_ratio < 1));
}

bool challenger_wins(const struct paired_timing *timing, const struct candidate *champion,
                     const struct candidate *challenger) {
  return beats_margin(timing_is_steady(timing)
                          ? timing_ratio(timing)
                          : challenger->estimate.seconds / champion->estimate.seconds);
}

bool beats_margin(double ratio) { return ratio * margin < 1; }

void log_timing(const struct options *options, const struct paired_timing *timing,
                const struct recipe *challenger) {
  struct buffer words = {0};
  if (options->log)
    recipe_print(challenger, &words);
  log_line(options, "measured %.2f of the champion's time for %s%s", timing_ratio(timing),
           buffer_text(&words), timing_is_steady(timing) ? "" : ", but the timings scattered");
  buffer_free(&words);
}
