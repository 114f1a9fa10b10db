/* The transition matrix W of a random walk.
 *
 * W is the graph's transpose, with each column scaled to sum to 1. It has one extra row, which sums
 * the scores of the nodes that have no way out, since those walks restart too. Nodes are renumbered
 * with the busiest first, so that most loads of the scores hit the cache. */
#ifndef SPMV_SOLVERS_WALK_TRANSITION_H
#define SPMV_SOLVERS_WALK_TRANSITION_H

#include "matrix/matrix.h"

/* Sets the `position` of each node in W's numbering. Returns NULL on failure. */
spmv_matrix *transition_of(const spmv_matrix *graph, int32_t *position, int64_t threads);

#endif
