/* Stencils in any CSR matrix: the few sets of diagonals on which most slices of 8 rows lie. */
#ifndef SPMV_MATRIX_STENCIL_H
#define SPMV_MATRIX_STENCIL_H

#include "matrix/matrix.h"

/* Every point is unrolled into the kernel, so these are the budget for its size. */
enum { MOST_SHAPES = 8, MOST_SHAPE_POINTS = 64, MOST_STENCIL_POINTS = 96 };

struct shape {
  int points;
  int32_t offset[MOST_SHAPE_POINTS]; /* column - row, ascending */
  char value[MOST_SHAPE_POINTS][16]; /* in a constant stencil, the finite value at each offset */
};

struct stencil {
  int shapes;      /* 0 if the matrix has no stencil */
  double coverage; /* the share of slices that lie on one of the shapes */
  struct shape shape[MOST_SHAPES];
};

/* Looks at this many slices, or fewer if the first have no shape. With `constant`, slices must also
 * agree on their values. */
enum { MOST_STENCIL_SAMPLES = 192 };
spmv_status find_stencil(struct stencil *stencil, const spmv_matrix *A, bool constant, int samples);

/* The point of `shape` with this offset, or -1. */
int shape_point(const struct shape *shape, int64_t offset);

/* A hash table that answers the same question without a search. Its hash has no collisions. */
enum { POINT_INDEX_BITS = 10 };
struct point_index {
  uint32_t multiplier;
  uint8_t point[1 << POINT_INDEX_BITS];
};

void index_points(struct point_index *index, const struct shape *shape);

static inline uint32_t point_hash(const struct point_index *index, int64_t offset) {
  return (uint32_t)offset * index->multiplier >> (32 - POINT_INDEX_BITS);
}

static inline int indexed_point(const struct point_index *index, const struct shape *shape,
                                int64_t offset) {
  const int point = index->point[point_hash(index, offset)];
  return shape->offset[point] == offset ? point : -1;
}

/* Whether `matched` of a slice's `entries`, in a shape with `slots` places, are worth having there:
 * few are left to go elsewhere, and not much of the shape is wasted. */
static inline bool shape_suits(int64_t matched, int64_t entries, int64_t slots) {
  return 4 * matched >= 3 * entries && 5 * matched >= 2 * slots;
}

#endif
