/* Defines the loops of a cycle in lanes, for one real type. The file that includes this defines
 * FLAGS as the type's flags, and NAME as the name to give their table. They read the same splitting
 * as those of relaxation_of_type.h, and each entry serves a whole row of the vectors. */
#include "multigrid/lanes.h"
#include "multigrid/shapes.h"

#if FLAGS & 2
const struct relaxation_functions NAME = {0};
#else

typedef real packet __attribute__((vector_size(32), aligned(sizeof(real)), may_alias));

enum { PACKETS = LANES * sizeof(real) / sizeof(packet) }; /* in a row */

#define FOR_EACH_PACKET(p, rows) UNROLLED for (int64_t p = 0; (p) < (rows) * PACKETS; (p)++)

/* sum += the blocks from `begin` to `end`, each times its rows of x. */
INLINE void add_blocks(packet *restrict sum, const real *values, const int32_t *columns,
                       int64_t begin, int64_t end, const packet *x, int64_t h, int64_t w) {
  for (int64_t k = begin; k < end; k++)
    for (int64_t c = 0; c < w; c++) {
      const real *column = values + (k * w + c) * h;
      const packet *row = x + (columns[k] * w + c) * PACKETS;
      UNROLLED for (int64_t r = 0; r < h; r++) {
        FOR_EACH_PACKET (p, 1)
          sum[r * PACKETS + p] += column[r] * row[p];
      }
    }
}

/* The same for one block, at x's own node. */
INLINE void add_block(packet *restrict sum, const void *blocks, int64_t i, const packet *x,
                      int64_t b) {
  add_blocks(sum, (const real *)blocks + i * b * b, (const int32_t[1]){0}, 0, 1, x, b, b);
}

/* Sets h rows from others, or to zero if there are none. */
INLINE void set_rows(packet *restrict to, const packet *from, int64_t h) {
  UNROLLED for (int64_t r = 0; r < h; r++) {
    FOR_EACH_PACKET (p, 1)
      to[r * PACKETS + p] = from ? from[r * PACKETS + p] : (packet){0};
  }
}

INLINE void relax_rows(const struct splitting splitting, const struct relaxation relaxation,
                       int64_t stretch, int64_t b) {
  const int32_t *earlier = splitting.links.offsets + stretch, *later = splitting.later + stretch,
                *columns = splitting.links.columns;
  const bool keeps_change = relaxation.change && !relaxation.from_zero && !relaxation.backward;
  const int64_t first = stretch << splitting.colouring.shift,
                last = end_of_stretch(&splitting, stretch) - 1,
                direction = relaxation.backward ? -1 : 1;
  for (int64_t i = relaxation.backward ? last : first; first <= i && i <= last; i += direction) {
    const int64_t at = i * b * PACKETS;
    packet sum[MOST_SIDE * PACKETS], next[MOST_SIDE * PACKETS], *x = (packet *)relaxation.x + at;
    set_rows(sum, (const packet *)relaxation.b + at, b);
    add_blocks(sum, splitting.links.values, columns, earlier[i], earlier[i + 1], x, b, b);
    if (!relaxation.from_zero)
      add_blocks(sum, splitting.links.values, columns, later[i + 1], later[i], x, b, b);
    if (b == 1 && !relaxation.from_zero && i < last)
      add_block(sum, splitting.above, i, x + PACKETS, 1);
    if (b == 1 && i > first)
      add_block(sum, splitting.below, i, x - PACKETS, 1);
    set_rows(next, NULL, b);
    add_block(next, splitting.inverse_diagonal, i, sum, b);
    if (keeps_change)
      FOR_EACH_PACKET (p, b)
        ((packet *)relaxation.change)[at + p] = next[p] - x[p];
    set_rows(x, next, b);
  }
}

VECTORISED static void relax(const struct splitting *splitting, const struct relaxation *relaxation,
                             int64_t stretch) {
  WITH_SIDE(splitting->links.height, relax_rows, *splitting, *relaxation, stretch);
}

INLINE void residual_rows(const struct splitting splitting, const packet *change, packet *residual,
                          int64_t stretch, int64_t b) {
  const int32_t *later = splitting.later + stretch;
  const int64_t first = stretch << splitting.colouring.shift,
                last = end_of_stretch(&splitting, stretch) - 1;
  for (int64_t i = last; i >= first; i--) {
    const packet *own = change + i * b * PACKETS;
    packet sum[MOST_SIDE * PACKETS];
    set_rows(sum, NULL, b);
    if (b == 1 && i < last)
      add_block(sum, splitting.above, i, own + PACKETS, 1);
    add_blocks(sum, splitting.links.values, splitting.links.columns, later[i + 1], later[i], own, b,
               b);
    set_rows(residual + i * b * PACKETS, sum, b);
  }
}

VECTORISED static void residual_of_stretch(const struct splitting *splitting, const void *change,
                                           void *residual, int64_t stretch) {
  WITH_SIDE(splitting->links.height, residual_rows, *splitting, change, residual, stretch);
}

INLINE void multiply_rows(const struct blocks M, const packet *x, packet *y, bool adds,
                          int64_t first, int64_t end, int64_t h) {
  for (int64_t i = first; i < end; i++) {
    packet sum[MOST_SIDE * PACKETS];
    set_rows(sum, adds ? y + i * h * PACKETS : NULL, h);
    add_blocks(sum, M.values, M.columns, M.offsets[i], M.offsets[i + 1], x, h,
               h == 1 && M.width == 1 ? 1 : M.width);
    set_rows(y + i * h * PACKETS, sum, h);
  }
}

VECTORISED static void multiply(const struct blocks *M, const void *x, void *y, bool adds,
                                int64_t first, int64_t end) {
  WITH_SIDE(M->height, multiply_rows, *M, x, y, adds, first, end);
}

const struct relaxation_functions NAME = {NULL, relax, residual_of_stretch, multiply};
#endif
