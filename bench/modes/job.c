/* Whole jobs of 10, 100 and 1,000 products, set-up included, each in a fresh process. */
#include "bench/child.h"
#include "bench/mode.h"

enum { AT_10 = 3, AT_100 = 6, AT_1000 = 9 }; /* the checkpoints */

static const double seconds_for_rounds = 2;

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  enum { OURS, PLAIN, OPTIMISED_100, OPTIMISED_1000, CONTENDERS };
  struct contender contenders[] = {
      our_contender(options, 1000, INFINITY), mkl_contender(false, 1000, INFINITY),
      mkl_contender(true, 100, INFINITY), mkl_contender(true, 1000, INFINITY)};
  race_children(contenders, CONTENDERS, 1, seconds_for_rounds, task);
  const struct timing *ours = &contenders[OURS].timing, *plain = &contenders[PLAIN].timing,
                      *for_100 = &contenders[OPTIMISED_100].timing,
                      *for_1000 = &contenders[OPTIMISED_1000].timing;
  /* Set-up is counted in the quicker of MKL's products, which is the stricter measure. */
  const double product = fmin(plain->product_seconds, for_1000->product_seconds);
  const double row[] = {
      1e6 * ours->product_seconds,
      1e6 * product,
      1e3 * ours->setup_seconds,
      ours->setup_seconds / product,
      for_1000->setup_seconds / product,
      fmin(plain->seconds_at[AT_10], for_100->seconds_at[AT_10]) / ours->seconds_at[AT_10],
      fmin(plain->seconds_at[AT_100], for_100->seconds_at[AT_100]) / ours->seconds_at[AT_100],
      fmin(plain->seconds_at[AT_1000], for_1000->seconds_at[AT_1000]) / ours->seconds_at[AT_1000]};
  memcpy(cells, row, sizeof row);
  buffer_print(note, "%s", ours->kernel);
}

const struct mode job_mode = {
    "job",
    "set-up in oneMKL products, and whole jobs in fresh processes beside its better mode",
    measure,
    {{"us", 1},
     {"mkl_us", 1},
     {"setup_ms", 2, MEDIAN},
     {"setup", 1, MEDIAN},
     {"mkl_setup", 1, MEDIAN},
     {"N=10", 2, MEDIAN, true},
     {"N=100", 2, MEDIAN, true},
     {"N=1000", 2, MEDIAN, true}}};
