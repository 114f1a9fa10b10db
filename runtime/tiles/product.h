/* Running a product on tiles, in either direction. No result depends on which thread runs which
 * part. */
#ifndef SPMV_RUNTIME_TILES_PRODUCT_H
#define SPMV_RUNTIME_TILES_PRODUCT_H

#include "runtime/backends/scratch.h"
#include "runtime/tiles/kernels.h"

/* One user of some tiles. Calls may overlap. */
struct tiles_user {
  struct tiles *tiles;
  bool transposes, conjugates;
  int threads;
  struct governor governors[TILE_KERNELS];
};

/* Takes a block of any width in either order, but no epilogue. */
spmv_status tiles_multiply(struct tiles_user *user, const struct request *request,
                           struct scratch *scratch);

#endif
