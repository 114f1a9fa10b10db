/* csr: the caller's arrays and a plain loop. csr-len: the same, with each row's length in the
 * fewest bits that hold the longest, in place of its offset.
 *
 *     a . b .     values   a b c d e f
 *     . . . .     columns  0 2 0 1 2 3
 *     c d e f     csr      0 2 2 6
 *                 csr-len  2 0 4       */
#include "codegen/formats/in_place.h"
#include "codegen/formats/row_major.h"
#include "codegen/formats/sweeps/sweeps.h"
#include "codegen/prebuilt.h"

static struct row_form form_of(const struct problem *problem, const struct candidate *candidate) {
  return candidate->strategy == &csr_strategy
             ? PLAIN_ROWS
             : (struct row_form){1, bytes_to_hold(problem->matrix->longest), 1};
}

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  add_in_place(candidates, problem, candidate, form_of(problem, &candidate));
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

const struct strategy csr_strategy = {
    "csr",
    "CSR in place, row by row",
    {[OPERATION_SPMV] = {propose, pack, describe, add_built_in},
     [OPERATION_SPMM] = {propose_plain_rows, pack_row_major, describe_row_major,
                         prebuild_plain_rows},
     [OPERATION_TRSV] = {propose_plain_sweep, pack_plain_sweep, describe_plain_sweep, add_built_in},
     [OPERATION_TRSM] = {propose_plain_sweep, pack_plain_sweep, describe_block_sweep,
                         prebuild_block_sweep}},
    .in_place = true,
    .reproducible = true};
const struct strategy csr_len_strategy = {"csr-len",
                                          "CSR in place, with narrow row lengths for offsets",
                                          {[OPERATION_SPMV] = {propose, pack, describe}},
                                          .in_place = true,
                                          .reproducible = true};
