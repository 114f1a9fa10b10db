/* sell: plain SELL-C-sigma. It is `sliced` with nothing that needs a search: no pairs, x in its own
 * order, and one width of column for a whole part. So it can be packed in one pass, which suits
 * jobs of some tens of products. With two lanes:
 *
 *     a . b .     slice 1: rows 2 0    columns 0 0 | 1 2 | 3 -    values d a | e b | f 0
 *     . c . .     slice 2: rows 1 3    columns 1 2                values c g
 *     d e . f
 *     . . g .                                                                           */
#include "codegen/formats/slices/slices.h"

static const struct slicing only_gathers = {0};

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  TRY(sample_one_pass(&candidate, problem));
  add_slices(candidates, problem, candidate, &only_gathers);
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  return pack_in_one_pass(layout, problem, &choice->recipe);
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  describe_slices(kernel, problem, choice, &only_gathers);
}

const struct strategy sell_strategy = {"sell",
                                       "slices of 8 rows of like length, packed in one pass",
                                       {[OPERATION_SPMV] = {propose, pack, describe}},
                                       {SLICE_PARAMETERS}};
