/* Where to look when a few places must stand for a whole matrix. */
#ifndef SPMV_MATRIX_SAMPLE_H
#define SPMV_MATRIX_SAMPLE_H

#include "base/common.h"
#include "base/random.h"

/* Sample i of `samples` <= `total`: somewhere in the ith equal share, and always the same place.
 * An even stride could fall in step with a grid, and see only its boundary. */
static inline int64_t sample_position(int64_t total, int64_t samples, int64_t i) {
  uint64_t state = (uint64_t)i;
  int64_t begin = share_begin(total, samples, i);
  return begin + random_below(&state, share_begin(total, samples, i + 1) - begin);
}

#endif
