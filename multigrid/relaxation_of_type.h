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

typedef real four __attribute__((vector_size(4 * sizeof(real)), aligned(sizeof(real)), may_alias));

/* The elements of x at two pairs of columns. */
#define GATHER_FOUR(x, low, high)                                                                  \
  ((four){(x)[(int32_t)(low)], (x)[(low) >> 32], (x)[(int32_t)(high)], (x)[(high) >> 32]})

INLINE int64_t pair_at(const int32_t *columns) {
  int64_t pair = 0;
  memcpy(&pair, columns, sizeof pair);
  return pair;
}

/* Real scalars are summed four at a time, so that a row has few additions to wait for, and few
 * lengths to mispredict. The last four are masked, and their spare lanes load x[0]. */
INLINE real sum_in_fours(const real *values, const int32_t *columns, int64_t begin, int64_t end,
                         const real *x) {
  typedef __typeof__((four){0} < 0) mask;
  static const int32_t kept_columns[8] = {-1, -1, -1, -1};
  static const mask kept_terms[5] = {{0}, {-1}, {-1, -1}, {-1, -1, -1}, {-1, -1, -1, -1}};
  four total = {0};
  int64_t k = begin;
  for (; k + 4 < end; k += 4)
    total += *(const four *)(values + k) *
             GATHER_FOUR(x, pair_at(columns + k), pair_at(columns + k + 2));
  const int32_t *kept = kept_columns + 4 - (end - k);
  const four terms =
      *(const four *)(values + k) * GATHER_FOUR(x, pair_at(columns + k) & pair_at(kept),
                                                pair_at(columns + k + 2) & pair_at(kept + 2));
  total += (four)((mask)terms & kept_terms[end - k]);
  total += (four){total[2], total[3], total[2], total[3]};
  return total[0] + total[1];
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

/* ---- Packing ---- */

INLINE void convert_block(number *restrict to, const wide *restrict from, double factor,
                          int64_t count) {
#pragma omp simd
  for (int64_t n = 0; n < count; n++)
    to[n] = (number)(factor * from[n]);
}

/* A link that belongs at neither end is written to a place that stays free, which is cheaper than a
 * branch. */
INLINE void pack_rows(const struct splitting *splitting, const struct level *level, double unit,
                      int64_t stretch, int64_t b) {
  const struct blocks A = level->A, links = splitting->links;
  const int shift = splitting->colouring.shift;
  const int64_t first = stretch << shift, end = end_of_stretch(splitting, stretch);
  const wide *given = A.values;
  number *values = links.values;
  int64_t turn[MOST_STRETCHES], front = splitting->starts[stretch],
                                back = splitting->starts[stretch + 1];
  for (int64_t s = 0; s < splitting->colouring.stretches; s++)
    turn[s] = (int64_t)(splitting->colouring.colour[s] - splitting->colouring.colour[stretch]) *
              ((int64_t)1 << 32);
  for (int64_t i = first;; i++) {
    links.offsets[i + stretch] = (int32_t)front;
    splitting->later[i + stretch] = (int32_t)back;
    if (i == end)
      break;
    convert_block((number *)splitting->inverse_diagonal + i * b * b,
                  (const wide *)level->inverse_diagonal + i * b * b, 1 / unit, b * b);
    number below = 0, above = 0;
    for (int64_t k = A.offsets[i], stop = A.offsets[i + 1]; k < stop; k++) {
      const int64_t j = A.columns[k], ahead = turn[j >> shift] + j - i,
                    place = ahead < 0 ? front : back - 1;
      const number value = (number)(-unit * given[k * b * b]);
      links.columns[place] = (int32_t)(j - i);
      convert_block(values + place * b * b, given + k * b * b, -unit, b * b);
      below += one_if(ahead == -1) * value;
      above += one_if(ahead == 1) * value;
      front += ahead < -(b == 1);
      back -= ahead > (b == 1);
    }
    if (b == 1) {
      ((number *)splitting->below)[i] = below;
      ((number *)splitting->above)[i] = above;
    }
  }
  links.columns[front] = 0;
  clear(values + front * b * b, b * b);
}

SHAPED static void pack(const struct splitting *splitting, const struct level *level, double unit,
                        int64_t stretch) {
  WITH_SIDE(level->A.height, pack_rows, splitting, level, unit, stretch);
}

/* ---- Relaxing ---- */

INLINE void relax_rows(const struct splitting *splitting, const struct relaxation *relaxation,
                       int64_t stretch, bool from_zero, bool backward, int64_t b) {
  const int32_t *earlier = splitting->links.offsets + stretch, *later = splitting->later + stretch,
                *columns = splitting->links.columns;
  const number *values = splitting->links.values, *inverse = splitting->inverse_diagonal,
               *given = relaxation->b, *behind = backward ? splitting->above : splitting->below,
               *ahead = backward ? splitting->below : splitting->above;
  number *x = relaxation->x, *change = from_zero || backward ? NULL : relaxation->change, last = 0;
  const int64_t first = stretch << splitting->colouring.shift,
                end = end_of_stretch(splitting, stretch), direction = backward ? -1 : 1;
  for (int64_t i = backward ? end - 1 : first, final = backward ? first : end - 1;;
       i += direction) {
    number sum[MOST_SIDE], next[MOST_SIDE];
    copy(sum, given + i * b, b);
    if (b == 1 && !from_zero && i != final)
      *sum += ahead[i] * x[i + direction];
    /* The links to the nodes that have just changed come last, so that less waits for them. */
    const int64_t bounds[2][2] = {{later[i + 1], later[i]}, {earlier[i], earlier[i + 1]}};
    if (!from_zero)
      add_blocks(sum, values, columns, bounds[backward][0], bounds[backward][1], x + i * b, b, b);
    add_blocks(sum, values, columns, bounds[!backward][0], bounds[!backward][1], x + i * b, b, b);
    clear(next, b);
    if (b == 1)
      *next = last = inverse[i] * *sum + inverse[i] * behind[i] * last;
    else
      add_blocks(next, inverse + i * b * b, (const int32_t[4]){0}, 0, 1, sum, b, b);
    for (int64_t r = 0; change && r < b; r++)
      change[i * b + r] = next[r] - x[i * b + r];
    copy(x + i * b, next, b);
    if (i == final)
      return;
  }
}

/* Only scalars have so little to do for each node that testing the kind of relaxation shows. */
INLINE void relax_nodes(const struct splitting *splitting, const struct relaxation *relaxation,
                        int64_t stretch, int64_t b) {
  const bool is_scalar = __builtin_constant_p(b) && b == 1 && !(FLAGS & SPMV_COMPLEX);
  if (is_scalar && relaxation->from_zero)
    relax_rows(splitting, relaxation, stretch, true, false, b);
  else if (is_scalar && relaxation->backward)
    relax_rows(splitting, relaxation, stretch, false, true, b);
  else
    relax_rows(splitting, relaxation, stretch, relaxation->from_zero, relaxation->backward, b);
}

SHAPED static void relax(const struct splitting *splitting, const struct relaxation *relaxation,
                         int64_t stretch) {
  WITH_SIDE(splitting->links.height, relax_nodes, splitting, relaxation, stretch);
}

INLINE void residual_rows(const struct splitting *splitting, const number *change, number *residual,
                          int64_t stretch, int64_t b) {
  const struct blocks links = splitting->links;
  const int32_t *later = splitting->later + stretch;
  const number *above = splitting->above;
  number last = 0;
  for (int64_t i = end_of_stretch(splitting, stretch),
               first = stretch << splitting->colouring.shift;
       i-- > first; last = change[i * b]) {
    number sum[MOST_SIDE];
    clear(sum, b);
    if (b == 1)
      *sum = above[i] * last;
    add_blocks(sum, links.values, links.columns, later[i + 1], later[i], change + i * b, b, b);
    copy(residual + i * b, sum, b);
  }
}

SHAPED static void residual_of_stretch(const struct splitting *splitting, const void *change,
                                       void *residual, int64_t stretch) {
  WITH_SIDE(splitting->links.height, residual_rows, splitting, change, residual, stretch);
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

SHAPED static void multiply(const struct blocks *M, const void *x, void *y, bool adds,
                            int64_t first, int64_t end) {
  if (adds) {
    WITH_SHAPE(M->height, M->width, multiply_rows, *M, x, y, true, first, end);
  } else {
    WITH_SHAPE(M->width, M->height, restrict_rows, *M, x, y, first, end);
  }
}

const struct relaxation_functions NAME = {pack, relax, residual_of_stretch, multiply};
