/* Defines the loops of a cycle for one type of value. The file that includes this defines FLAGS as
 * the type's flags, and NAME as the name to give their table. */
#include "multigrid/relaxation.h"
#include "multigrid/shapes.h"

#if FLAGS & 2
typedef double complex wide;
#else
typedef double wide;
#endif

/* ---- One row ---- */

/* A whole column of a block is one SIMD vector, whose spare lanes hold the start of the next. */
#define SUM_IN_LANES(count)                                                                        \
  do {                                                                                             \
    typedef real lanes                                                                             \
        __attribute__((vector_size((count) * sizeof(real)), aligned(sizeof(real)), may_alias));    \
    lanes total = {0};                                                                             \
    for (int64_t k = begin; k < end; k++) {                                                        \
      const real *block = (const real *)values + k * h * w,                                        \
                 *from = (const real *)x + columns[k] * w;                                         \
      lanes term = *(const lanes *)block * from[0];                                                \
      UNROLLED for (int64_t c = 1; c < w; c++) term += *(const lanes *)(block + c * h) * from[c];  \
      total += term;                                                                               \
    }                                                                                              \
    for (int64_t r = 0; r < h; r++)                                                                \
      sum[r] += total[r];                                                                          \
  } while (0)

/* Real scalars are summed four at a time, so that a row has few additions to wait for, and few
 * lengths to mispredict. The last four are masked, and load x only for the row's own columns. */
INLINE real sum_in_fours(const real *values, const int32_t *columns, int64_t begin, int64_t end,
                         const real *x) {
  typedef real four
      __attribute__((vector_size(4 * sizeof(real)), aligned(sizeof(real)), may_alias));
  static const four places = {0, 1, 2, 3};
  if (begin == end)
    return 0;
  const int64_t last = (end - 1 - begin) & 3, tail = end - 1 - last;
  four total = {0};
  for (int64_t k = begin; k < tail; k += 4) {
    uint64_t low = 0, high = 0;
    memcpy(&low, columns + k, sizeof low);
    memcpy(&high, columns + k + 2, sizeof high);
    total += *(const four *)(values + k) *
             (four){x[(uint32_t)low], x[low >> 32], x[(uint32_t)high], x[high >> 32]};
  }
  const int32_t *rest = columns + tail;
  const __typeof__(places <= places) kept = places <= (real)last;
  total += (four)((__typeof__(kept))*(const four *)(values + tail) & kept) *
           (four){x[*rest], x[rest[last > 0]], x[rest[last & 2]], x[rest[last]]};
  return (total[0] + total[2]) + (total[1] + total[3]);
}

/* sum += the blocks from `begin` to `end`, each times its part of x. */
INLINE void add_blocks(number *restrict sum, const number *values, const int32_t *columns,
                       int64_t begin, int64_t end, const number *x, int64_t h, int64_t w) {
  if (h == 1 && w == 1 && !(FLAGS & SPMV_COMPLEX))
    *sum += sum_in_fours((const real *)values, columns, begin, end, (const real *)x);
  else if (h == 1 || h > 8 || (FLAGS & SPMV_COMPLEX) != 0)
    for (int64_t k = begin; k < end; k++)
      add_product(sum, values + k * h * w, x + columns[k] * w, h, w, 1);
  else if (h <= 4)
    SUM_IN_LANES(4);
  else
    SUM_IN_LANES(8);
}

static inline int64_t end_of(const struct relaxation *relaxation, int64_t stretch) {
  return smaller((stretch + 1) << relaxation->colouring.shift, relaxation->links.rows);
}

/* ---- Packing. The links are stored negated ---- */

INLINE void convert_block(number *restrict to, const wide *restrict from, double factor,
                          int64_t count) {
#pragma omp simd
  for (int64_t n = 0; n < count; n++)
    to[n] = (number)(factor * from[n]);
}

/* A scalar is written at both ends, and kept at one or neither, which is cheaper than a branch. */
INLINE void pack_rows(const struct relaxation *relaxation, const struct level *level, double unit,
                      int64_t stretch, int64_t b) {
  const struct relaxation on = *relaxation;
  const struct blocks A = level->A;
  const int shift = on.colouring.shift;
  const int64_t first = stretch << shift, end = end_of(&on, stretch);
  number *values = on.links.values;
  int64_t turn[MOST_STRETCHES], front = A.offsets[first], back = A.offsets[end];
  for (int64_t s = 0; s < on.colouring.stretches; s++)
    turn[s] = (int64_t)on.colouring.colour[s] << 32;
  for (int64_t i = first;; i++) {
    on.links.offsets[i + stretch] = (int32_t)front;
    on.later[i + stretch] = (int32_t)back;
    if (i == end)
      break;
    convert_block((number *)on.inverse_diagonal + i * b * b,
                  (const wide *)level->inverse_diagonal + i * b * b, 1 / unit, b * b);
    for (int64_t k = A.offsets[i], stop = A.offsets[i + 1]; k < stop; k++) {
      const int32_t j = A.columns[k];
      const int64_t ahead = turn[j >> shift] + j - (turn[stretch] + i),
                    place = ahead < 0 ? front : back - 1;
      on.links.columns[place] = j;
      convert_block(values + place * b * b, (const wide *)A.values + k * b * b, -unit, b * b);
      front += ahead < 0;
      back -= ahead > 0;
    }
  }
  clear(values + front * b * b, (back - front) * b * b);
}

VECTORISED static void pack(const struct relaxation *relaxation, const struct level *level,
                            double unit, int64_t stretch) {
  WITH_SIDE(level->A.height, pack_rows, relaxation, level, unit, stretch);
}

/* ---- Sweeps ---- */

INLINE void sweep_rows(const struct relaxation *relaxation, const struct sweep *sweep,
                       int64_t stretch, bool from_zero, bool backward, int64_t b) {
  const int32_t *earlier = relaxation->links.offsets + stretch,
                *later = relaxation->later + stretch, *columns = relaxation->links.columns;
  const number *values = relaxation->links.values, *inverse = relaxation->inverse_diagonal,
               *given = sweep->b;
  number *x = sweep->x, *change = from_zero || backward ? NULL : sweep->change;
  const int64_t first = stretch << relaxation->colouring.shift, end = end_of(relaxation, stretch);
  for (int64_t n = first; n < end; n++) {
    const int64_t i = backward ? first + end - 1 - n : n;
    number sum[MOST_SIDE], next[MOST_SIDE];
    copy(sum, given + i * b, b);
    clear(next, b);
    /* The links to the nodes that this sweep has just changed come last, so that less waits for
     * them. */
    if (backward)
      add_blocks(sum, values, columns, earlier[i], earlier[i + 1], x, b, b);
    if (!from_zero)
      add_blocks(sum, values, columns, later[i + 1], later[i], x, b, b);
    if (!backward)
      add_blocks(sum, values, columns, earlier[i], earlier[i + 1], x, b, b);
    if (b == 1)
      *next = inverse[i] * *sum;
    else
      add_blocks(next, inverse + i * b * b, &(int32_t){0}, 0, 1, sum, b, b);
    for (int64_t r = 0; change && r < b; r++)
      change[i * b + r] = next[r] - x[i * b + r];
    copy(x + i * b, next, b);
  }
}

VECTORISED static void sweep_stretch(const struct relaxation *relaxation, const struct sweep *sweep,
                                     int64_t stretch) {
  if (sweep->from_zero) {
    WITH_SIDE(relaxation->links.height, sweep_rows, relaxation, sweep, stretch, true, false);
  } else if (sweep->backward) {
    WITH_SIDE(relaxation->links.height, sweep_rows, relaxation, sweep, stretch, false, true);
  } else {
    WITH_SIDE(relaxation->links.height, sweep_rows, relaxation, sweep, stretch, false, false);
  }
}

INLINE void residual_rows(const struct relaxation *relaxation, const number *change,
                          number *residual, int64_t stretch, int64_t b) {
  const struct blocks links = relaxation->links;
  const int32_t *later = relaxation->later + stretch;
  for (int64_t i = end_of(relaxation, stretch), first = stretch << relaxation->colouring.shift;
       i-- > first;) {
    number sum[MOST_SIDE];
    clear(sum, b);
    add_blocks(sum, links.values, links.columns, later[i + 1], later[i], change, b, b);
    copy(residual + i * b, sum, b);
  }
}

VECTORISED static void residual_of_stretch(const struct relaxation *relaxation, const void *change,
                                           void *residual, int64_t stretch) {
  WITH_SIDE(relaxation->links.height, residual_rows, relaxation, change, residual, stretch);
}

/* ---- Transfers ---- */

INLINE void multiply_rows(const struct blocks M, const number *x, number *y, bool adds,
                          int64_t first, int64_t end, int64_t h, int64_t w) {
  for (int64_t i = first; i < end; i++) {
    number sum[MOST_SIDE];
    if (adds)
      copy(sum, y + i * h, h);
    else
      clear(sum, h);
    add_blocks(sum, M.values, M.columns, M.offsets[i], M.offsets[i + 1], x, h, w);
    copy(y + i * h, sum, h);
  }
}

INLINE void restrict_rows(const struct blocks M, const number *x, number *y, int64_t first,
                          int64_t end, int64_t b, int64_t m) {
  multiply_rows(M, x, y, false, first, end, m, b);
}

VECTORISED static void multiply(const struct blocks *M, const void *x, void *y, bool adds,
                                int64_t first, int64_t end) {
  if (adds) {
    WITH_SHAPE(M->height, M->width, multiply_rows, *M, x, y, true, first, end);
  } else {
    WITH_SHAPE(M->width, M->height, restrict_rows, *M, x, y, first, end);
  }
}

const struct relaxation_functions NAME = {pack, sweep_stretch, residual_of_stretch, multiply};
