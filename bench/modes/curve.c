/* Speed-up against the length of a job, from 1 to 100,000 products, set-up included. */
#include "bench/child.h"
#include "bench/line_chart.h"
#include "bench/mode.h"

#include <stdio.h>

/* MKL's rate is steady from the start. Ours needs time for its compiled kernel to be swapped in. */
static const double our_seconds = 2.5, mkl_seconds = 0.25;

/* One of MKL's optimising children runs for each of these hints. A point on the curve is read from
 * the first whose hint is large enough. */
static const int64_t hints[] = {1, 10, 100, 1000, 100000};

enum { OURS, PLAIN, OPTIMISED, CONTENDERS = OPTIMISED + COUNT_OF(hints) };

/* Each matrix's speeds, as multiples of that of MKL's plain mode. */
static double our_speeds[CHECKPOINTS][MOST_LINES], optimised_speeds[CHECKPOINTS][MOST_LINES];
static int matrices, matrix_threads;

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  const int64_t most = products_at(CHECKPOINTS - 1);
  struct contender contenders[CONTENDERS] = {our_contender(options, most, our_seconds),
                                             mkl_contender(false, most, mkl_seconds)};
  for (int h = 0; h < COUNT_OF(hints); h++)
    contenders[OPTIMISED + h] = mkl_contender(true, hints[h], mkl_seconds);
  race_children(contenders, CONTENDERS, 1, 0, task);
  const struct contender *hinted = &contenders[OPTIMISED];
  for (int c = 0; c < CHECKPOINTS && matrices < MOST_LINES; c++) {
    hinted += hinted->workload.products < products_at(c);
    const double ours = contenders[OURS].timing.seconds_at[c],
                 plain = contenders[PLAIN].timing.seconds_at[c],
                 optimised = hinted->timing.seconds_at[c];
    our_speeds[c][matrices] = plain / ours;
    optimised_speeds[c][matrices] = plain / optimised;
    if (c % 3 == 0)
      cells[c / 3] = fmin(plain, optimised) / ours;
  }
  matrices++;
  matrix_threads = task->threads;
  buffer_print(note, "%s", contenders[OURS].timing.kernel);
}

static void draw(const char *path) {
  double products[CHECKPOINTS], ours[CHECKPOINTS], worst[CHECKPOINTS], optimised[CHECKPOINTS],
      plain[CHECKPOINTS];
  for (int c = 0; c < CHECKPOINTS; c++) {
    products[c] = (double)products_at(c);
    ours[c] = median(our_speeds[c], matrices);
    worst[c] = our_speeds[c][0]; /* Taking the median sorted them. */
    optimised[c] = median(optimised_speeds[c], matrices);
    plain[c] = 1;
  }
  char method[160], limits[160];
  snprintf(method, sizeof method,
           "Medians over %d matrices, with threads=%d at most. Each job is a fresh process with an "
           "empty cache.",
           matrices, matrix_threads);
  snprintf(limits, sizeof limits,
           "Jobs were stopped after %g s (oneMKL's after %g s), and extended at their last "
           "measured rate.",
           our_seconds, mkl_seconds);
  const struct chart_line series[] = {{"spmv-jit", "#2b62a8", ours},
                                      {"spmv-jit, worst", "#2b62a8", worst, .dashed = true},
                                      {"oneMKL, optimised", "#c96a12", optimised},
                                      {"oneMKL, plain", "#444444", plain}};
  write_line_chart(&(struct line_chart){"Times as fast as oneMKL's plain mode, set-up included",
                                        "Products in the job",
                                        {method, limits},
                                        products,
                                        CHECKPOINTS,
                                        series,
                                        COUNT_OF(series)},
                   path);
}

const struct mode curve_mode = {
    "curve",
    "whole jobs of 1 to 100,000 products beside oneMKL's better mode; --chart draws the curves",
    measure,
    0,
    {{"N=1", 2, MEDIAN, true},
     {"N=10", 2, MEDIAN, true},
     {"N=100", 2, MEDIAN, true},
     {"N=1000", 2, MEDIAN, true},
     {"N=10000", 2, MEDIAN, true},
     {"N=100000", 2, MEDIAN, true}},
    draw};
