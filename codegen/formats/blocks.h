/* What bsr and bsc share: dense blocks on a regular grid, whose gaps hold zero. */
#ifndef SPMV_CODEGEN_FORMATS_BLOCKS_H
#define SPMV_CODEGEN_FORMATS_BLOCKS_H

#include "codegen/packing.h"
#include "codegen/strategy.h"

extern struct parameter block_parameter, mirror_parameter;

static inline int block_rows(const struct recipe *recipe) {
  return recipe_get(recipe, &block_parameter) / 10;
}
static inline int block_cols(const struct recipe *recipe) {
  return recipe_get(recipe, &block_parameter) % 10;
}

/* Packs a part in the order of bsr. In `steps`, each row of blocks is a count and then each block's
 * first column, in 32 bits. A block has a mask for each column, and its slots go by columns. Under
 * mirror=on it is as templates/cpu/mirrored_blocks.h says. */
void pack_block_rows(struct packing *packing, struct part *part);

/* The rows of a part under mirror=on. */
int64_t mirrored_span(const struct problem *problem, int side);

/* One order of the blocks. It is the `variant` of a strategy that has the methods below. */
struct blocking {
  void (*pack_part)(struct packing *packing, struct part *part);
  int stripe; /* the most rows of blocks in a part, or 0 for any number */
  const char *traversal, *mirrored_traversal; /* The second may be NULL. */
};

spmv_status propose_blocks(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates);
spmv_status pack_blocks(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout);
void describe_blocks(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel);
void prebuild_blocks(struct buffer *list, struct prebuilt kernel);

#endif
