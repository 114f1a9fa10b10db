/* runs: slices of consecutive rows, in which entries on one diagonal are a single load of x, and
 * entries in one column a single broadcast. Each run has one index and a mask. What fits no run is
 * gathered, as in `sliced`. With four lanes:
 *
 *     a . . . . e . .     diagonal  +0, mask 1111    values a b c d
 *     . b . . . f . .     broadcast  5, mask 1011    values e f 0 g    (padding=skipped: e f g)
 *     . . c . . . . h     gather     - - 7 -         values 0 0 h 0
 *     . . . d . g . .                                                                        */
#include "codegen/encodings/encoding.h"
#include "codegen/formats/slices/slices.h"
#include "codegen/prebuilt.h"

enum { PADDING_STORED = 1, PADDING_SKIPPED };
static struct parameter padding_parameter = {
    {"padding", OPTION_WORD, "auto|stored|skipped", .help = "whether the gaps in a run take space"},
    .position = 70,
    .first_is_off = true};

static struct slicing runs_of(const struct recipe *recipe) {
  struct slicing slicing = slicing_of(recipe);
  slicing.skips_gaps = recipe_get(recipe, &padding_parameter) == PADDING_SKIPPED;
  return slicing;
}

static void add_both_paddings(struct candidates *candidates, const struct problem *problem,
                              struct candidate candidate) {
  for (int padding = PADDING_STORED; padding <= PADDING_SKIPPED; padding++) {
    recipe_set(&candidate.recipe, &padding_parameter, padding);
    const struct slicing slicing = runs_of(&candidate.recipe);
    if (slicing.skips_gaps) {
      candidate.tally.count[SLOTS] -= candidate.tally.count[GAPS];
      candidate.tally.count[EXPANSIONS] = candidate.tally.count[RUN_STEPS];
    }
    add_slices(candidates, problem, candidate, &slicing);
  }
}

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  /* A short run costs less time than gathering its entries, but more bytes unless its gaps are
   * skipped. The first sample shows whether the others are worth taking. A quick analysis takes
   * one. */
  static const int fills[] = {3, 5, 7, 1};
  const struct value_classes *values = &problem->profile->values;
  const bool thorough = problem->profile->thorough,
             gaps_are_cheap =
                 values->constant || values->exact_byte || values->by_row || values->by_column;
  if (refuses_slices(candidates, problem))
    return SPMV_OK;
  for (int i = thorough || gaps_are_cheap ? 0 : 1; i < COUNT_OF(fills); i++) {
    recipe_choose(&candidate.recipe, &problem->wanted, &fill_parameter, fills[i]);
    struct slicing slicing = slicing_of(&candidate.recipe);
    TRY(sample_with_pairs(&candidate, problem, &slicing));
    add_both_paddings(candidates, problem, candidate);
    const double *count = candidate.tally.count,
                 in_runs = SLICE_LANES * count[RUN_STEPS] - count[GAPS];
    if (!thorough || recipe_get(&problem->wanted, &fill_parameter) ||
        in_runs < 0.3 * (double)problem->matrix->entries || count[GAPS] < 0.02 * in_runs)
      break;
  }
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  const struct slicing slicing = runs_of(&choice->recipe);
  TRY(partition(layout, problem->matrix, slice_cut(problem)));
  return pack_slices(layout, problem, choice, &slicing);
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  const struct slicing slicing = runs_of(&choice->recipe);
  describe_slices(kernel, problem, choice, &slicing);
}

/* These kernels serve `sliced` and `stencil` too. All types have one for plain values. Real ones
 * have every encoding, except in SSE2. */
static void prebuild(struct buffer *list, struct prebuilt kernel) {
  add_prebuilt(list, kernel);
  add_prebuilt_streams(list, kernel);
  if (kernel.flags & SPMV_COMPLEX || prebuilt_simd(&kernel) == SIMD_SSE2)
    return;
  if (prebuilt_simd(&kernel) == SIMD_AVX512)
    add_prebuilt(list, prebuilt_with(kernel, &padding_parameter, PADDING_SKIPPED));
  for (int i = 1; i < encoding_count; i++) {
    struct prebuilt encoded = prebuilt_with(kernel, &encoding_parameter, i + 1);
    if (encodings[i].rounds && kernel.flags & SPMV_FLOAT)
      continue;
    add_prebuilt(list, encoded);
    /* storage=float is asked for when a matrix comes from main memory, where streams pay. */
    if (encodings[i].rounds)
      add_prebuilt(list, prebuilt_with(encoded, &streams_parameter, 2));
    encoded.few_values = true;
    add_prebuilt(list, encoded);
  }
}

const struct strategy runs_strategy = {
    "runs",
    "slices of 8 consecutive rows, loading x by whole diagonals and columns",
    {[OPERATION_SPMV] = {propose, pack, describe, prebuild}},
    {&fill_parameter, &padding_parameter, &pairs_parameter, SLICE_PARAMETERS}};
