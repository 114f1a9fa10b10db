/* A hierarchy that the caller has built. */
#ifndef SPMV_MULTIGRID_GIVEN_H
#define SPMV_MULTIGRID_GIVEN_H

#include "multigrid/hierarchy.h"

/* The arguments of spmv_multigrid. */
struct given_levels {
  int levels;
  const spmv_matrix *const *A, *const *P, *const *R;
};

spmv_status check_given_levels(const struct given_levels *given);
bool is_unsymmetric(const struct given_levels *given, int64_t threads);

/* Sets pair[0] and pair[1] to level k's P and R, which a transposed cycle exchanges. The caller
 * frees both. */
spmv_status find_transfers(spmv_matrix *pair[2], const struct given_levels *given, int k,
                           int64_t op, int64_t threads);

/* The scales of the finest level, as level.h describes them, or NULL on failure; and their
 * replacement by those of the next level. */
double *diagonal_sizes(const spmv_matrix *A, int threads);
spmv_status coarsen_scales(double **scales, const spmv_matrix *P, const spmv_matrix *R);

/* Puts the level's number before the message of a failure. */
spmv_status at_level(int k, spmv_status status);

/* The counterpart of hierarchy_build, for op of each level. */
spmv_status hierarchy_adopt(struct hierarchy *hierarchy, const struct given_levels *given,
                            int64_t op);

#endif
