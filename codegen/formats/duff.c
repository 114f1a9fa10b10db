/* CSR in place, with each row's loop unrolled by Duff's device (Aktemur, 2020). A row of length L
 * takes L / unroll whole trips, and enters the first for L % unroll terms. duff-csr works the two
 * out from the offsets; duff-compressed stores them.
 *
 *     a . b . .     values           a b c d e f g
 *     . . . . .     columns          0 2 0 1 2 3 4
 *     c d e f g     duff-csr         0 2 2 7
 *                   duff-compressed  (0, 2) (0, 0) (1, 1)     with unroll=4 */
#include "codegen/formats/in_place.h"

static struct parameter unroll_parameter = {
    {"unroll", OPTION_POWER, "auto", 4, 16, "terms in one pass of Duff's device"}, .position = 10};

extern const struct strategy duff_csr_strategy;

static struct row_form form_of(const struct problem *problem, const struct candidate *candidate) {
  const int unroll = recipe_get(&candidate->recipe, &unroll_parameter),
            bytes = bytes_to_hold(problem->matrix->longest / unroll);
  if (candidate->strategy == &duff_csr_strategy)
    return (struct row_form){0, 1, unroll};
  /* Past 16 bits, the pair would be larger than the length that it comes from. */
  return bytes <= 2 ? (struct row_form){2, bytes, unroll}
                    : (struct row_form){1, bytes_to_hold(problem->matrix->longest), unroll};
}

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  for (int unroll = 4; unroll <= 16; unroll *= 2) {
    recipe_set(&candidate.recipe, &unroll_parameter, unroll);
    add_in_place(candidates, problem, candidate, form_of(problem, &candidate));
  }
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  return pack_in_place(problem, form_of(problem, choice), layout);
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  describe_in_place(kernel, problem, form_of(problem, choice));
}

const struct strategy duff_csr_strategy = {"duff-csr",
                                           "CSR in place, unrolled by Duff's device",
                                           {[OPERATION_SPMV] = {propose, pack, describe}},
                                           {&unroll_parameter},
                                           .in_place = true,
                                           .reproducible = true};
const struct strategy duff_compressed_strategy = {
    "duff-compressed",
    "CSR in place, unrolled by Duff's device, with trips and entry stored",
    {[OPERATION_SPMV] = {propose, pack, describe}},
    {&unroll_parameter},
    .in_place = true,
    .reproducible = true};
