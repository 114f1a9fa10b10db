/* A block of vectors whose width the plan was not told, beside the other ways to multiply it. */
#include "bench/mode.h"

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  enum { UNPLANNED, PLANNED, SEPARATE, MKL_PLAIN, MKL_OPTIMISED, MKL_BSR, RUNNERS };
  struct runner runners[] = {{&unplanned_method, options}, {&our_method, options},
                             {&separate_method, options},  {mkl_if_built, "plain"},
                             {mkl_if_built, "optimised"},  {mkl_if_built, "bsr optimised"}};
  race(runners, RUNNERS, task);
  const double ours = runners[UNPLANNED].seconds,
               mkl = fmin(fmin(runners[MKL_PLAIN].seconds, runners[MKL_OPTIMISED].seconds),
                          runners[MKL_BSR].seconds);
  const double row[] = {
      1e6 * ours, runners[PLANNED].seconds / ours, runners[SEPARATE].seconds / ours,
      fmin(runners[PLANNED].seconds, runners[SEPARATE].seconds) / ours, mkl / ours};
  memcpy(cells, row, sizeof row);
  if (runners[UNPLANNED].state)
    buffer_print(note, "%s", spmv_plan_info(runners[UNPLANNED].state, "strategy"));
  race_finish(runners, RUNNERS);
}

const struct mode blocks_mode = {
    "blocks",
    "with --vectors: an unplanned block beside vectors=K, separate products and oneMKL",
    measure,
    {{"us", 1},
     {"x_planned", 2, GEOMETRIC_MEAN},
     {"x_separate", 2, GEOMETRIC_MEAN},
     {"x_better", 2, GEOMETRIC_MEAN, true},
     {"x_mkl", 2, GEOMETRIC_MEAN, true}}};
