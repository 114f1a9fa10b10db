/* A triangular solve, or sweep. x and y may be the same vector. */
#ifndef SPMV_RUNTIME_OPERATORS_SWEEP_H
#define SPMV_RUNTIME_OPERATORS_SWEEP_H

#include "runtime/operators/operator.h"
#include "runtime/plan/ranking.h"

/* `whole` is the problem for products with the matrix that T came from, and must outlive the sweep.
 * Returns NULL on failure. */
struct linop *sweep_create(const struct problem *whole, struct triangle *T);

/* Gives it the values of a triangle with the same pattern. Returns false if it must be made again.
 */
bool sweep_refill(struct linop *self, const struct triangle *T);

/* The problem of one sweep, and its candidates. The problem points into this, so it must not be
 * moved. The caller frees it even on failure. */
struct sweep_analysis {
  struct problem problem;
  struct profile profile;
  struct ranking ranking;
};

spmv_status analyse_sweep(struct sweep_analysis *analysis, const struct problem *whole,
                          struct triangle *T);
void sweep_analysis_free(struct sweep_analysis *analysis);

/* Lets the sweep take row-major blocks, with this triangle's values. It must be called again after
 * a refill. Returns false if there is not enough memory. */
bool sweep_prepare_blocks(struct linop *self, const struct triangle *T);

#endif
