/* Packing a CSR matrix into tiles. Its rows need not be sorted, and may repeat a column. */
#ifndef SPMV_RUNTIME_TILES_PACKER_H
#define SPMV_RUNTIME_TILES_PACKER_H

#include "runtime/tiles/layout.h"

/* Whether the numbers in the layout have enough bits for this matrix. */
bool fits_in_tiles(const spmv_matrix *A);

/* Returns NULL if there is not enough memory. Of the layout, only where its stripes lie depends on
 * how the threads ran. */
struct tiles *tiles_pack(const spmv_matrix *A, int threads, bool narrow);
void tiles_free(struct tiles *tiles);

#endif
