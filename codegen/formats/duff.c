/* CSR in place, with each row's loop unrolled by Duff's device (Aktemur, 2020). A row of length L
 * takes L / unroll whole trips, and enters the first for L % unroll terms. duff-csr works the two
 * out from the offsets; duff-compressed stores them.
 *
 *     a . b . .     values           a b c d e f g
 *     . . . . .     columns          0 2 0 1 2 3 4
 *     c d e f g     duff-csr         0 2 2 7
 *                   duff-compressed  (0, 2) (0, 0) (1, 1)     with unroll=4 */
#include "codegen/formats/in_place.h"

static struct row_form form_of(const struct problem *problem, const struct recipe *recipe) {
  int unroll = (int)recipe->unroll, bytes = bytes_to_hold(problem->matrix->longest / unroll);
  if (strcmp(recipe->strategy, "duff-csr") == 0)
    return (struct row_form){0, 1, unroll};
  /* Past 16 bits, the pair would be larger than the length that it comes from. */
  return bytes <= 2 ? (struct row_form){2, bytes, unroll}
                    : (struct row_form){1, bytes_to_hold(problem->matrix->longest), unroll};
}

static spmv_status propose(const struct problem *problem, struct recipe recipe,
                           struct candidates *candidates) {
  for (recipe.unroll = 4; recipe.unroll <= 16; recipe.unroll *= 2)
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

const struct strategy duff_csr_strategy = {
    "duff-csr", "CSR in place, unrolled by Duff's device", true, true, propose, pack, emit};
const struct strategy duff_compressed_strategy = {
    "duff-compressed",
    "CSR in place, unrolled by Duff's device, with trips and entry stored",
    true,
    true,
    propose,
    pack,
    emit};
