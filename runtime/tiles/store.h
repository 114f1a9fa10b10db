/* The tiles that are in use in this process. Plans for the same matrix share one copy, whichever
 * direction they multiply in, and however they were given it. Tiles never change once they are
 * made.
 */
#ifndef SPMV_RUNTIME_TILES_STORE_H
#define SPMV_RUNTIME_TILES_STORE_H

#include "runtime/tiles/layout.h"

/* Returns the tiles of a CSR matrix for the caller to release, or NULL on failure. They are found
 * by a hash of all of its arrays, and otherwise packed. */
struct tiles *tiles_obtain(const spmv_matrix *A, struct tiling tiling);
void tiles_release(struct tiles *tiles);

/* Whether some tiles were packed from this array of values, and so would probably be found. */
bool tiles_exist_for(const void *values);

#endif
