/* Set-up and 50 products each way in a fresh process, as a least-squares solver or an SVD makes. */
#include "bench/child.h"
#include "bench/mode.h"

#include <stdio.h>

enum { PAIRS = 50, AT_50 = 5 }; /* The second is the checkpoint. */

static const double seconds_for_rounds = 2;

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  enum { OURS, ADAPTIVE, PLAIN, CONTENDERS };
  char adaptive[sizeof(struct workload){0}.setting];
  snprintf(adaptive, sizeof adaptive, "%s calls=adaptive", options);
  struct contender contenders[] = {our_contender(options, PAIRS, INFINITY),
                                   our_contender(adaptive, PAIRS, INFINITY),
                                   mkl_contender(false, PAIRS, INFINITY)};
  for (int c = 0; c < CONTENDERS; c++)
    contenders[c].workload.both_ways = true;
  race_children(contenders, CONTENDERS, 1, seconds_for_rounds, task);
  const struct timing *ours = &contenders[OURS].timing, *climbing = &contenders[ADAPTIVE].timing;
  const double mkl = contenders[PLAIN].timing.seconds_at[AT_50], arrays = csr_bytes(task->matrix);
  const double row[] = {1e3 * ours->setup_seconds,     1e3 * ours->seconds_at[AT_50],
                        mkl / ours->seconds_at[AT_50], mkl / climbing->seconds_at[AT_50],
                        1 + ours->peak_bytes / arrays, 1 + climbing->peak_bytes / arrays};
  memcpy(cells, row, sizeof row);
  buffer_print(note, "%s", ours->kernel);
}

const struct mode both_mode = {
    "both",
    "set-up and 50 products each way beside oneMKL's plain mode, and the peak memory over CSR's",
    measure,
    {{"setup_ms", 1},
     {"job_ms", 1},
     {"x_mkl", 2, GEOMETRIC_MEAN, true},
     {"adaptive", 2, GEOMETRIC_MEAN, true},
     {"peak", 2, MEDIAN},
     {"ad_peak", 2, MEDIAN}}};
