/* What a small sample says of how a matrix uses its columns. It only steers choices. */
#ifndef SPMV_RUNTIME_TILES_SURVEY_H
#define SPMV_RUNTIME_TILES_SURVEY_H

#include "matrix/matrix.h"

/* Whether a few columns hold many of the entries, as the common words of a text do. */
bool has_hot_columns(const spmv_matrix *A);

/* Whether tiles would be the best layout for this CSR matrix, which is so if it is large, and has
 * no structure that a strategy could use. */
bool suits_tiles(const spmv_matrix *A);

#endif
