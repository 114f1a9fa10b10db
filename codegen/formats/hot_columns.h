/* Renumbering columns by use. In a power-law graph most entries fall in a few columns; with those
 * elements of x side by side, they stay in the cache and their indices fit in 16 bits. */
#ifndef SPMV_CODEGEN_FORMATS_HOT_COLUMNS_H
#define SPMV_CODEGEN_FORMATS_HOT_COLUMNS_H

#include "codegen/layout.h"
#include "codegen/problem.h"

/* Adds ORDERING, which leaves out unused columns, and gives the caller its inverse to free. */
spmv_status order_columns_by_use(struct host_layout *layout, const struct problem *problem,
                                 int32_t **position);

/* That takes memory for each column, so a matrix with far more columns than entries is first made
 * narrow by this. Column j of the result is column kept[j] of A, and the result owns that list. */
spmv_matrix *without_empty_columns(const spmv_matrix *A, const int32_t **kept);

#endif
