/* bsr: dense blocks on a regular grid, row by row, with one index for each block.
 *
 *     a b . . e .     columns  0        4
 *     c d . . f g     values   a c b d  e f 0 g     with block=2x2 */
#include "codegen/formats/blocks.h"

static const struct blocking by_rows = {pack_block_rows, 0, "cpu/block_rows.h"};

static spmv_status propose(const struct problem *problem, struct recipe recipe,
                           struct candidates *candidates) {
  return add_blocks(candidates, problem, recipe, &by_rows);
}

static spmv_status pack(const struct problem *problem, const struct recipe *recipe,
                        struct host_layout *layout) {
  return pack_blocks(layout, problem, recipe, &by_rows);
}

static void emit(const struct problem *problem, const struct recipe *recipe,
                 struct buffer *source) {
  emit_blocks(problem, recipe, &by_rows, source);
}

const struct strategy bsr_strategy = {
    "bsr", "dense blocks, with one index for each", false, false, propose, pack, emit};
