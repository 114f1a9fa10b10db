/* Arithmetic on small blocks, for the files that are compiled once for each type of value. Each
 * loop is written for any shape, and is inlined with constants for the usual ones. */
#ifndef SPMV_MULTIGRID_SHAPES_H
#define SPMV_MULTIGRID_SHAPES_H

#include "matrix/accumulator.h"
#include "matrix/typed.h"
#include "multigrid/blocks.h"

/* GCC must be told to unroll a block's loops. Clang would unroll those of unknown length too, and
 * take minutes over them. */
#if defined(__clang__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 6")
#endif

/* Complex numbers gain little from wider registers, so their loops are compiled only once. */
#if FLAGS & 2
#define SHAPED
#else
#define SHAPED VECTORISED
#endif

/* Calls a function whose last two arguments are a node's unknowns on a level and on the next. The
 * usual ones are for scalars, and for elasticity in two and three dimensions. */
#define IF_SHAPE(b, m, fine, coarse, function, ...)                                                \
  if ((b == 1 || !(FLAGS & SPMV_COMPLEX)) && (fine) == b && (coarse) == m)                         \
    function(__VA_ARGS__, b, m);                                                                   \
  else
#define WITH_SHAPE(...)                                                                            \
  IF_SHAPE(1, 1, __VA_ARGS__)                                                                      \
  IF_SHAPE(2, 3, __VA_ARGS__)                                                                      \
  IF_SHAPE(3, 3, __VA_ARGS__)                                                                      \
  IF_SHAPE(3, 6, __VA_ARGS__) IF_SHAPE(6, 6, __VA_ARGS__) ANY_SHAPE(__VA_ARGS__)
#define ANY_SHAPE(fine, coarse, function, ...) function(__VA_ARGS__, fine, coarse)

/* The same for a function whose last argument is a block's height. */
#define IF_SIDE(b, side, function, ...)                                                            \
  if ((b == 1 || !(FLAGS & SPMV_COMPLEX)) && (side) == b)                                          \
    function(__VA_ARGS__, b);                                                                      \
  else
#define WITH_SIDE(...)                                                                             \
  IF_SIDE(1, __VA_ARGS__)                                                                          \
  IF_SIDE(2, __VA_ARGS__) IF_SIDE(3, __VA_ARGS__) IF_SIDE(6, __VA_ARGS__) ANY_SIDE(__VA_ARGS__)
#define ANY_SIDE(side, function, ...) function(__VA_ARGS__, side)

enum { MOST_CELLS = MOST_SIDE * MOST_SIDE };

__attribute__((noinline, unused)) static void
add_any_product(number *restrict C, const number *restrict A, const number *restrict B,
                int64_t height, int64_t inner, int64_t width) {
  for (int64_t c = 0; c < width; c++)
    for (int64_t k = 0; k < inner; k++)
      for (int64_t r = 0; r < height; r++)
        C[c * height + r] += A[k * height + r] * B[c * inner + k];
}

/* C += A B, where A is height x inner and B is inner x width. Only a constant shape is unrolled. */
INLINE void add_product(number *restrict C, const number *restrict A, const number *restrict B,
                        int64_t height, int64_t inner, int64_t width) {
  if (!__builtin_constant_p(height * inner * width)) {
    add_any_product(C, A, B, height, inner, width);
    return;
  }
  UNROLLED
  for (int64_t c = 0; c < width; c++) {
    number column[MOST_SIDE];
    UNROLLED
    for (int64_t r = 0; r < height; r++)
      column[r] = C[c * height + r];
    UNROLLED
    for (int64_t k = 0; k < inner; k++)
      UNROLLED
    for (int64_t r = 0; r < height; r++)
      column[r] += A[k * height + r] * B[c * inner + k];
    UNROLLED
    for (int64_t r = 0; r < height; r++)
      C[c * height + r] = column[r];
  }
}

INLINE void add_multiple(number *restrict to, real factor, const number *restrict from,
                         int64_t count) {
#pragma omp simd
  for (int64_t n = 0; n < count; n++)
    to[n] += factor * from[n];
}

INLINE void clear(number *block, int64_t count) { memset(block, 0, (size_t)count * sizeof *block); }
INLINE void copy(number *to, const number *from, int64_t count) {
  memcpy(to, from, (size_t)count * sizeof *to);
}

/* A product with this takes the place of a branch. */
INLINE real one_if(bool condition) {
  static const real truth[2] = {0, 1};
  return truth[condition];
}

/* Moves a cell of `count` numbers out of an accumulator. */
INLINE void take_cell(number *to, struct accumulator row, int64_t column, int64_t count) {
  copy(to, (number *)row.cells + column * count, count);
  clear((number *)row.cells + column * count, count);
  row.touched[column] = false;
}

/* Frobenius's norm. */
INLINE real size_of(const number *block, int64_t count) {
  if (count == 1 && !(FLAGS & SPMV_COMPLEX))
    return (real)fabs(real_part(*block));
  real squares = 0;
  for (int64_t n = 0; n < count; n++)
    squares += squared_size(block[n]);
  return (real)sqrt(squares);
}

#endif
