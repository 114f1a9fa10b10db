/* What bsr and bsc share: dense blocks on a regular grid, whose gaps hold zero. */
#ifndef SPMV_CODEGEN_FORMATS_BLOCKS_H
#define SPMV_CODEGEN_FORMATS_BLOCKS_H

#include "codegen/packing.h"
#include "codegen/strategy.h"

/* Packs a part in the order of bsr. In `steps`, each row of blocks is a count and then each block's
 * first column, in 32 bits. A block has a mask for each column, and its slots go by columns. */
void pack_block_rows(struct packing *packing, struct part *part);

/* One order of the blocks. */
struct blocking {
  void (*pack_part)(struct packing *packing, struct part *part);
  int band; /* the most rows of blocks in a part, or 0 for any number */
  const char *traversal;
};

spmv_status add_blocks(struct candidates *candidates, const struct problem *problem,
                       struct recipe recipe, const struct blocking *blocking);
spmv_status pack_blocks(struct host_layout *layout, const struct problem *problem,
                        const struct recipe *recipe, const struct blocking *blocking);
void emit_blocks(const struct problem *problem, const struct recipe *recipe,
                 const struct blocking *blocking, struct buffer *source);

#endif
