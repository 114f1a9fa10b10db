/* csr: the caller's arrays and a plain loop. csr-len: the same, with each row's length in the
 * fewest bits that hold the longest, in place of its offset.
 *
 *     a . b .     values   a b c d e f
 *     . . . .     columns  0 2 0 1 2 3
 *     c d e f     csr      0 2 2 6
 *                 csr-len  2 0 4       */
#include "codegen/formats/in_place.h"

static struct row_form form_of(const struct problem *problem, const struct recipe *recipe) {
  return strcmp(recipe->strategy, "csr") == 0
             ? PLAIN_ROWS
             : (struct row_form){1, bytes_to_hold(problem->matrix->longest), 1};
}

static spmv_status propose(const struct problem *problem, struct recipe recipe,
                           struct candidates *candidates) {
  add_in_place(candidates, problem, recipe, form_of(problem, &recipe));
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct recipe *recipe,
                        struct host_layout *layout) {
  return pack_in_place(problem, form_of(problem, recipe), true, layout);
}

static void emit(const struct problem *problem, const struct recipe *recipe,
                 struct buffer *source) {
  emit_in_place(problem, recipe, form_of(problem, recipe), source);
}

const struct strategy csr_strategy = {"csr", "CSR in place, row by row", true, true, propose, pack,
                                      emit};
const struct strategy csr_len_strategy = {
    "csr-len", "CSR in place, with narrow row lengths for offsets", true, true, propose, pack,
    emit};
