/* Defines the copying function for one type of value. The file that includes this defines FLAGS as
 * the type's flags, and NAME as the name to give the function. */
#define FLOAT (FLAGS & 1)
#define COMPLEX (FLAGS >> 1 & 1)
#include "runtime/backends/copying.h"
#include "templates/abi.h"

#include "templates/cpu/scalar.h"

/* A transposition goes by tiles of this many rows, so that both sides stay in the first cache. */
enum { TILE_ROWS = 64 };

/* The matrix has usually pushed the source out of the caches, so a renumbering fetches each element
 * this many rows before its use. */
enum { AHEAD = 96 };

INLINE void copy_tile(const struct block_copy *copy, int64_t first, int64_t end,
                      const int32_t *index, int reads) {
  const int64_t to_stride = copy->to.row_stride, from_stride = copy->from.row_stride,
                last_ahead = copy->rows - AHEAD;
  const scalar beta = to_scalar(copy->beta);
  for (int64_t v = 0; v < copy->vectors; v++) {
    const scalar *from = (const scalar *)copy->from.start + v * copy->from.vector_stride;
    scalar *to = (scalar *)copy->to.start + v * copy->to.vector_stride + first * to_stride;
#pragma GCC unroll 4
    for (int64_t i = first; i < end; i++, to += to_stride) {
      if (index && i < last_ahead)
        __builtin_prefetch(from + index[i + AHEAD] * from_stride);
      const scalar element = from[(index ? index[i] : i) * from_stride];
      *to = reads ? multiply_add(element, beta, *to) : element;
    }
  }
}

/* Between two row-major blocks, each row is copied whole. */
static void copy_rows(const struct block_copy *copy, int64_t first, int64_t end) {
  const scalar beta = to_scalar(copy->beta), *source = copy->from.start;
  const int64_t vectors = copy->vectors, stride = copy->from.row_stride, ahead = AHEAD / 8;
  for (int64_t i = first; i < end; i++) {
    const scalar *restrict from = source + (copy->index ? copy->index[i] : i) * stride;
    scalar *restrict to = (scalar *)copy->to.start + i * copy->to.row_stride;
    for (int64_t v = 0; copy->index && i + ahead < copy->rows && v < vectors;
         v += 64 / (int64_t)sizeof *to)
      __builtin_prefetch(source + copy->index[i + ahead] * stride + v);
    if (is_zero(beta))
      __builtin_memcpy(to, from, (unsigned long)vectors * sizeof *to);
    else
      for (int64_t v = 0; v < vectors; v++)
        to[v] = multiply_add(from[v], beta, to[v]);
  }
}

/* Constant arguments give each common case a loop without branches. */
void NAME(const struct block_copy *copy, int64_t first, int64_t end) {
  if (copy->vectors >= 4 && copy->to.vector_stride == 1 && copy->from.vector_stride == 1) {
    copy_rows(copy, first, end);
    return;
  }
  const int64_t chunk =
      copy->to.row_stride > 1 || copy->from.row_stride > 1 ? TILE_ROWS : end - first;
  for (; first < end; first += chunk) {
    const int64_t stop = first + chunk < end ? first + chunk : end;
    if (!is_zero(to_scalar(copy->beta)))
      copy_tile(copy, first, stop, copy->index, 1);
    else if (copy->index)
      copy_tile(copy, first, stop, copy->index, 0);
    else
      copy_tile(copy, first, stop, 0, 0);
  }
}
