/* runs: slices of consecutive rows, in which entries on one diagonal are a single load of x, and
 * entries in one column a single broadcast. Each run has one index and a mask. What fits no run is
 * gathered, as in `sliced`. With four lanes:
 *
 *     a . . . . e . .     diagonal  +0, mask 1111    values a b c d
 *     . b . . . f . .     broadcast  5, mask 1011    values e f 0 g    (padding=skipped: e f g)
 *     . . c . . . . h     gather     - - 7 -         values 0 0 h 0
 *     . . . d . g . .                                                                        */
#include "codegen/formats/slices/slices.h"

static spmv_status propose(const struct problem *problem, struct recipe recipe,
                           struct candidates *candidates) {
  /* A short run costs less time than gathering its entries, but more bytes unless its gaps are
   * skipped. The first trial shows whether the others are worth making. */
  static const int fills[] = {3, 5, 7, 1};
  int64_t wanted = problem->options->wanted.fill;
  for (int i = 0; i < COUNT_OF(fills); i++) {
    struct tally tally;
    recipe.fill = wanted ? wanted : fills[i];
    TRY(add_slices(candidates, problem, recipe, &(struct slicing){0}, WITH_SKIPPED_PADDING,
                   &tally));
    double in_runs = SLICE_LANES * tally.count[RUN_STEPS] - tally.count[GAPS];
    if (wanted || in_runs < 0.3 * (double)problem->matrix->entries ||
        tally.count[GAPS] < 0.02 * in_runs)
      break;
  }
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct recipe *recipe,
                        struct host_layout *layout) {
  TRY(partition(layout, problem->matrix, slice_cut(problem)));
  return pack_slices(layout, problem, recipe, &(struct slicing){0});
}

static void emit(const struct problem *problem, const struct recipe *recipe,
                 struct buffer *source) {
  emit_slices(problem, recipe, false, source);
}

const struct strategy runs_strategy = {
    "runs",  "slices of 8 consecutive rows, loading x by whole diagonals and columns",
    false,   false,
    propose, pack,
    emit};
