/* bsr: dense blocks on a regular grid, row by row, with one index for each block.
 *
 *     a b . . e .     columns  0        4
 *     c d . . f g     values   a c b d  e f 0 g     with block=2x2
 *
 * With mirror=on, a symmetric matrix is cut into a few long parts. Inside each, only the blocks of
 * the lower triangle are stored. Blocks that join two parts are stored on both sides, so that no
 * part writes another's rows of y. */
#include "codegen/formats/blocks.h"
#include "codegen/formats/row_major.h"

static const struct blocking by_rows = {pack_block_rows, 0, "cpu/block_rows.h",
                                        "cpu/mirrored_blocks.h"};

const struct strategy bsr_strategy = {
    "bsr",
    "dense blocks, with one index for each",
    {[OPERATION_SPMV] = {propose_blocks, pack_blocks, describe_blocks, prebuild_blocks},
     [OPERATION_SPMM] = {propose_alike_rows, pack_row_major, describe_row_major,
                         prebuild_alike_rows}},
    {&block_parameter, &mirror_parameter},
    &by_rows};
