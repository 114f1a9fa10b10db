/* Ordering a matrix's columns, and cutting them into panels. */
#ifndef SPMV_RUNTIME_TILES_PANELS_H
#define SPMV_RUNTIME_TILES_PANELS_H

#include "runtime/tiles/layout.h"

/* With more columns than this, a panel's number might not fit in 16 bits. */
enum { MOST_TILED_COLUMNS = 1 << 28 };

/* Fills zeroed panels, which the caller frees even on failure. For each column, `places` gets its
 * panel in the high 16 bits, and its number there in the low ones. */
spmv_status panels_make(struct panels *panels, const spmv_matrix *A, uint32_t *places);
void panels_free(struct panels *panels);

#endif
