/* A hierarchy of levels, built by smoothed aggregation. It does not depend on the number of
 * threads. */
#ifndef SPMV_MULTIGRID_HIERARCHY_H
#define SPMV_MULTIGRID_HIERARCHY_H

#include "multigrid/level.h"

enum { MOST_LEVELS = 64 };

/* It owns all that it points to, and starts zeroed but for `threads`. The caller frees it even on
 * failure. */
struct hierarchy {
  int threads;
  int count;
  struct level levels[MOST_LEVELS];
  spmv_matrix *matrix;  /* the finest */
  spmv_matrix *inverse; /* of the last level; or NULL, if that is large and is only relaxed */
  double asymmetry;
  int64_t loose_nodes; /* of the finest level, when it was built */
};

/* A is square, and general CSR. */
spmv_status hierarchy_build(struct hierarchy *hierarchy, const spmv_matrix *A);

/* Takes new values, and keeps the aggregates and the transfers. Returns SPMV_ERROR_UNSUPPORTED if
 * those no longer suit the matrix. A level's values may have been dropped, but not its transfers'.
 */
spmv_status hierarchy_update(struct hierarchy *hierarchy, const spmv_matrix *A);

/* Whether a cycle in single precision would do as well as one in double. */
bool is_safe_in_floats(const struct hierarchy *hierarchy);

/* The entries of all the levels, over those of the finest. */
double operator_complexity(const struct hierarchy *hierarchy);

void hierarchy_free(struct hierarchy *hierarchy);

/* ---- The parts of building that a given hierarchy needs too ---- */

/* Makes and surveys the finest level, whose nodes have `side` unknowns. */
spmv_status take_finest(struct hierarchy *hierarchy, const spmv_matrix *A, int side);
spmv_status invert_last(struct hierarchy *hierarchy);

#endif
