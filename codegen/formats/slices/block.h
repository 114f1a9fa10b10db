/* Narrow row-major blocks, multiplied by the slices that were packed for one vector. The planner
 * never proposes this, since it has no layout of its own. */
#ifndef SPMV_CODEGEN_FORMATS_SLICES_BLOCK_H
#define SPMV_CODEGEN_FORMATS_SLICES_BLOCK_H

#include "codegen/strategy.h"

/* Makes the candidate that would do the problem's SpMM on a layout for SpMV. Returns false if that
 * layout cannot serve it, or would not be the fastest to. */
bool borrow_slices(struct candidate *candidate, const struct problem *problem,
                   const struct candidate *for_one, const struct host_layout *layout);

void describe_sliced_block(const struct problem *problem, const struct candidate *choice,
                           struct kernel_description *kernel);
void prebuild_sliced_block(struct buffer *list, struct prebuilt kernel);

#endif
