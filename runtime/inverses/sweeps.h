/* The inverses that are one or two triangular solves, or sweeps: all but chebyshev. */
#ifndef SPMV_RUNTIME_INVERSES_SWEEPS_H
#define SPMV_RUNTIME_INVERSES_SWEEPS_H

#include "matrix/factors.h"
#include "runtime/inverses/method.h"

extern const struct inverse_method sweeps_method;

/* The problem of one sweep, and its candidates. The problem points into this, so it must not be
 * moved. The caller frees it even on failure. */
struct sweep_analysis {
  struct problem problem;
  struct profile profile;
  struct ranking ranking;
};

/* `first` is the problem for products with the whole matrix. */
spmv_status analyse_sweep(struct sweep_analysis *analysis, const struct problem *first,
                          struct triangle *T);
void sweep_analysis_free(struct sweep_analysis *analysis);

/* The product of the plan's nth sweep, or NULL if it has no more. */
struct executor *nth_sweep(const spmv_plan *plan, int n);

/* Runs each sweep from x, and checks it against its triangle. Sets `error` to the worst residual as
 * a share of its bound, and `row` to where that is. */
spmv_status check_sweeps(spmv_plan *plan, const void *x, double *error, int64_t *row);

#endif
