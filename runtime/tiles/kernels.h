/* The loops over one tile. The build includes kernels_of_type.h once for each type of value, and on
 * x86 compiles it for AVX2. */
#ifndef SPMV_RUNTIME_TILES_KERNELS_H
#define SPMV_RUNTIME_TILES_KERNELS_H

#include "runtime/tiles/layout.h"

/* y += T x or y += T' x, for one tile T. x and y begin at its first row or column, and are
 * row-major with no gaps. */
struct tile_product {
  const struct stripe *stripe;
  int64_t panel;
  const void *x;
  void *y;
  bool transposes, conjugates, narrow;
  bool is_sparse; /* It has fewer entries than columns, so most of its loads will miss. */
};

typedef void tile_kernel(const struct tile_product *on);

/* Each kernel is for blocks whose rows have so many bytes. The list is in order of those. */
enum { TILE_KERNELS = 6 };
struct tile_kernels {
  struct sized_kernel {
    int64_t bytes;
    tile_kernel *function;
  } of_size[TILE_KERNELS];
};

extern const struct tile_kernels *const tile_kernels[4];

#endif
