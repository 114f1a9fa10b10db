/* coo: the caller's values and columns, and the row of each entry in place of the offsets.
 *
 *     a . b .     values   a b c d e f
 *     . . . .     columns  0 2 0 1 2 3
 *     c d e f     rows     0 0 2 2 2 2 */
#include "codegen/formats/in_place.h"

static const struct row_form form = {.bytes = 4, .unroll = 1, .coordinates = true};

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  add_in_place(candidates, problem, candidate, form);
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  (void)choice;
  return pack_in_place(problem, form, layout);
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  (void)choice;
  describe_in_place(kernel, problem, form);
}

const struct strategy coo_strategy = {"coo",
                                      "a row and a column for each entry",
                                      {[OPERATION_SPMV] = {propose, pack, describe}},
                                      .in_place = true,
                                      .reproducible = true,
                                      .by_name = true};
