/* The methods of `csr`, `bsr` and `stencil` for SpMM. All read the caller's CSR arrays in place,
 * since packing would cost more than several products with a block. The last two also mark the rows
 * that are like the row before, so that those can share their loads. */
#ifndef SPMV_CODEGEN_FORMATS_ROW_MAJOR_H
#define SPMV_CODEGEN_FORMATS_ROW_MAJOR_H

#include "codegen/strategy.h"

spmv_status propose_plain_rows(const struct problem *problem, struct candidate candidate,
                               struct candidates *candidates);
spmv_status propose_alike_rows(const struct problem *problem, struct candidate candidate,
                               struct candidates *candidates);
spmv_status propose_shifted_rows(const struct problem *problem, struct candidate candidate,
                                 struct candidates *candidates);

spmv_status pack_row_major(const struct problem *problem, const struct candidate *choice,
                           struct host_layout *layout);
void describe_row_major(const struct problem *problem, const struct candidate *choice,
                        struct kernel_description *kernel);

void prebuild_plain_rows(struct buffer *list, struct prebuilt kernel);
void prebuild_alike_rows(struct buffer *list, struct prebuilt kernel);
void prebuild_shifted_rows(struct buffer *list, struct prebuilt kernel);

#endif
