/* One level of a hierarchy, in double precision. It owns all that it points to. */
#ifndef SPMV_MULTIGRID_LEVEL_H
#define SPMV_MULTIGRID_LEVEL_H

#include "multigrid/blocks.h"

enum { LEFT_OUT = -1 };

/* The blocks in a row of a smoothed P. More save hardly an iteration, and make R A P dearer. */
enum { ROW_BLOCKS = 4 };

/* A link is strong at this share of its row's strongest. That is above a quarter, which is the
 * share of the corners in bilinear elements that are stretched far. */
#define STRONG_SHARE 0.3F

struct level {
  struct blocks A, P, R; /* P comes from the next level to this one, and R goes back. */

  /* Each node's block of the near null space, which has `modes` columns. If it is NULL, each block
   * is the identity. */
  void *B;
  int modes;

  /* For each unknown, the size of the terms that its diagonal element was summed from. Whatever is
   * as small as `noise` times that is only their rounding error. */
  double *scales, noise;
  bool measures_itself; /* Its scales are the sizes of its own diagonal elements. */

  /* The survey finds these. A weight is a block's pull on its row, times `unit`, which brings it
   * into the range of floats. */
  void *inverse_diagonal;
  float *weights,
      *strongest; /* for each block; and each node's greatest, or 0 if it needs no coarsening */
  double unit;

  /* Each node's aggregate, or LEFT_OUT. */
  int32_t *aggregate;
  int64_t aggregates;
  bool convects, smoothed; /* whether it is far from Hermitian, and whether P has been smoothed */
};

static inline int64_t unknowns_of(const struct level *level) {
  return level->A.rows * level->A.height;
}

spmv_status survey_level(struct level *level, int threads);
void free_level(struct level *level);

/* These free what only aggregation and smoothing P need; and what only packing the level does. */
void drop_weights(struct level *level);
void drop_values(struct level *level);

/* Gives the next level R A P, in at most so many blocks, and surveys it. */
spmv_status project_level(struct level *level, int64_t most, int threads);

/* Makes the transfers of a level that has its aggregates, and the next level. That may be a little
 * more work than this one, or `spare_work` if that is greater. */
spmv_status add_level(struct level *level, int64_t spare_work, int threads);

/* Sets `aggregate` and `aggregates` from the weights. */
spmv_status aggregate_nodes(struct level *level, bool is_finest, int threads);

/* ---- The arithmetic. The build includes level_of_type.h for real and for complex doubles. ---- */

struct level_functions {
  /* Sets the diagonal's inverse and the weights. */
  void (*survey)(const struct level *level, int threads);

  /* Makes P, and the next level's B. */
  spmv_status (*prolongator)(struct level *level, bool smooths, int threads);

  /* Sets the next level's A to R A P, and its scales. That has its arrays, with room for `most`
   * blocks. If they do not fit, this returns SPMV_ERROR_UNSUPPORTED. */
  spmv_status (*galerkin)(const struct level *level, int64_t most, int threads);
};

extern const struct level_functions *const level_functions[4];

#endif
