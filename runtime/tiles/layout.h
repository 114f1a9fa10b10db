/* Tiles: one copy of a matrix that serves A, its transpose, and blocks of vectors for both.
 *
 * The rows are cut into stripes and the columns into panels, and a tile is where one of each meet.
 * Inside a tile, rows and columns have 16-bit numbers. What a row has in a tile is a piece. A
 * tile's pieces are sorted by length, and go eight to a slice, one in each lane. A long piece has a
 * slice to itself. Here is a tile with four lanes:
 *
 *     . a . b      rows      2 0 1 0
 *     . . c .      step 1    d b c 0    columns 1 3 2 0
 *     . d e f      step 2    e a 0 0    columns 2 1 0 0
 *                  step 3    f 0 0 0    columns 3 0 0 0
 *
 * Column 0 of each panel is a blank that stands for none of the matrix's. Padding refers only to
 * it, so an Inf or NaN cannot spread, in either direction. Odd lanes hold their pieces backwards,
 * since neighbouring rows that added to one column in the same step would wait for each other. */
#ifndef SPMV_RUNTIME_TILES_LAYOUT_H
#define SPMV_RUNTIME_TILES_LAYOUT_H

#include "base/digest.h"
#include "matrix/matrix.h"

enum { TILE_LANES = 8 };

/* A kernel may read the columns this many steps beyond its own, to prefetch what they refer to. */
enum { ROW_STEPS_AHEAD = 4 };

/* A slice ends where the next one begins. */
struct tile_slice {
  uint32_t first_step;
  uint16_t rows[TILE_LANES];
};

/* The values of the even lanes and of the odd ones lie apart, because a core fetches two streams
 * from memory about a quarter faster than one. */
struct stripe {
  int64_t first_row, rows;
  uint32_t *first_slice; /* of each panel's tile, and then of none */
  struct tile_slice *slices;
  uint16_t *columns;
  void *values[2];
};

static inline int64_t steps_of(const struct stripe *stripe, int64_t panel) {
  return stripe->slices[stripe->first_slice[panel + 1]].first_step -
         stripe->slices[stripe->first_slice[panel]].first_step;
}

/* Each column has a position, and a panel is a stretch of positions that begins with its blank. */
struct panels {
  int64_t count, positions;
  int32_t *first;    /* the position of each panel's blank, and then `positions` */
  int32_t *position; /* of each column */
  int32_t *column;   /* at each position; a blank has 0 */
};

/* A part of a transposed product: some stripes' tiles in one panel. The first share of a panel adds
 * to the sums at the panel's own positions, and each other share to some that follow all those. */
struct share {
  int32_t panel, first_stripe, end_stripe;
  int64_t sums_at;
};

/* All that a layout depends on besides the matrix. */
struct tiling {
  int threads;
  bool rounds; /* Doubles may be rounded to floats. */
};

struct tiles {
  unsigned type;
  bool narrow; /* The matrix has doubles, which are stored as floats. */
  int64_t rows, cols;
  struct panels panels;

  struct stripe *stripes;
  int64_t stripe_count, tallest;
  char *memory; /* that the stripes point into */
  int64_t bytes;

  struct share *shares; /* in order of panel */
  int64_t share_count, sum_count;

  /* These belong to store.c. */
  struct digest digest;
  const void *source;
  int references;
  struct tiles *next;
};

#endif
