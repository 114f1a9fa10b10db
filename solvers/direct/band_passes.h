/* ---- The pass of the banded LU ---- */
#pragma once

/* Exchanges the first `width` rows of each column with those that the pivots name. */
struct exchange {
  void *columns;
  const int32_t *pivots;
  int64_t width, ld;
};
#if PASS_BODIES

INLINE struct sums exchange_at(const struct exchange *on, int64_t i) {
  scalar *column = (scalar *)on->columns + i * on->ld;
#if CUDA
#pragma unroll 1
#endif
  for (int64_t row = 0; row < on->width; row++) {
    const scalar held = column[row];
    column[row] = column[on->pivots[row]];
    column[on->pivots[row]] = held;
  }
  return no_sums();
}
#endif
