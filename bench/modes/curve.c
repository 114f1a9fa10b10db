/* Speed-up against the length of a job, from 1 to 100,000 products, set-up included. */
#include "bench/child.h"
#include "bench/mode.h"

/* MKL's rate is steady from the start. Ours needs time for its compiled kernel to be swapped in. */
static const double our_seconds = 2.5, mkl_seconds = 0.25;

/* One of MKL's optimising children runs for each of these hints. A point on the curve is read from
 * the first whose hint is large enough. */
static const int64_t hints[] = {1, 10, 100, 1000, 100000};

enum { OURS, PLAIN, OPTIMISED, CONTENDERS = OPTIMISED + COUNT_OF(hints) };

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  const int64_t most = products_at(CHECKPOINTS - 1);
  struct contender contenders[CONTENDERS] = {our_contender(options, most, our_seconds),
                                             mkl_contender(false, most, mkl_seconds)};
  for (int h = 0; h < COUNT_OF(hints); h++)
    contenders[OPTIMISED + h] = mkl_contender(true, hints[h], mkl_seconds);
  race_children(contenders, CONTENDERS, 1, 0, task);
  const struct contender *hinted = &contenders[OPTIMISED];
  for (int c = 0; c < CHECKPOINTS; c += 3) {
    hinted += hinted->workload.products < products_at(c);
    cells[c / 3] = fmin(contenders[PLAIN].timing.seconds_at[c], hinted->timing.seconds_at[c]) /
                   contenders[OURS].timing.seconds_at[c];
  }
  buffer_print(note, "%s", contenders[OURS].timing.kernel);
}

const struct mode curve_mode = {"curve",
                                "whole jobs of 1 to 100,000 products beside oneMKL's better mode",
                                measure,
                                {{"N=1", 2, MEDIAN, true},
                                 {"N=10", 2, MEDIAN, true},
                                 {"N=100", 2, MEDIAN, true},
                                 {"N=1000", 2, MEDIAN, true},
                                 {"N=10000", 2, MEDIAN, true},
                                 {"N=100000", 2, MEDIAN, true}}};
