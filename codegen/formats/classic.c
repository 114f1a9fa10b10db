/* ell, jds and dia: the classic formats for vector machines, as slices with fewer choices. Each is
 * stored a slice of rows at a time, so that a sum stays in its register. With four lanes:
 *
 *     a . b . .     ell  every row as long as the longest    a c d g | b 0 e 0 | 0 0 f 0
 *     . c . . .     jds  rows 2 0 1 3, longest first         d a c g | e b 0 0 | f 0 0 0
 *     . d e f .     dia  diagonals 0, +2, -1 and +1          a c e g | b 0 0 0 | 0 0 d 0 | 0 0 f 0
 *     . . . g .
 *
 * What a diagonal cannot hold (a repeated entry, or one whose load would leave x) is gathered. */
#include "codegen/formats/slices/slices.h"

static const struct slicing ell = {.sorting = SORT_NEVER, .pads_to_longest = true},
                            jds = {.sorting = SORT_ALWAYS},
                            dia = {.fill = 1, .only_diagonals = true};

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  const spmv_matrix *A = problem->matrix;
  const struct slicing *slicing = candidate.strategy->variant;
  if (slicing->pads_to_longest &&
      refuses_padding(candidates, problem, (double)A->rows * (double)A->longest))
    return SPMV_OK;
  if (slicing->pads_to_longest && A->longest > MOST_PART_WORK)
    return decline(candidates, "a row is too long for one lane");
  if (refuses_slices(candidates, problem))
    return SPMV_OK;
  recipe_set(&candidate.recipe, &fill_parameter, slicing->fill);
  TRY(sample_slices(&candidate, problem, slicing));
  add_slices(candidates, problem, candidate, slicing);
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  TRY(partition(layout, problem->matrix, slice_cut(problem)));
  return pack_slices(layout, problem, choice, choice->strategy->variant);
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  describe_slices(kernel, problem, choice, choice->strategy->variant);
}

const struct strategy ell_strategy = {"ell",
                                      "rows in order, all padded to the longest",
                                      {[OPERATION_SPMV] = {propose, pack, describe}},
                                      {SLICE_PARAMETERS},
                                      &ell,
                                      .reproducible = true,
                                      .by_name = true};
const struct strategy jds_strategy = {"jds",
                                      "rows sorted by length, as jagged diagonals",
                                      {[OPERATION_SPMV] = {propose, pack, describe}},
                                      {SLICE_PARAMETERS},
                                      &jds,
                                      .reproducible = true,
                                      .by_name = true};
const struct strategy dia_strategy = {"dia",
                                      "a step for each diagonal that has an entry",
                                      {[OPERATION_SPMV] = {propose, pack, describe}},
                                      {&fill_parameter, SLICE_PARAMETERS},
                                      &dia,
                                      .by_name = true};
