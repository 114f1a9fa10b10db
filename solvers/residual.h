/* The residual b - A x, computed so that rounding cannot hide it. All vectors are on the host. */
#ifndef SPMV_SOLVERS_RESIDUAL_H
#define SPMV_SOLVERS_RESIDUAL_H

#include "solvers/solver.h"

/* Each of these is a 2-norm, divided by that of b. */
struct residual {
  double size;      /* of b - A x */
  double error;     /* bounds the error in `size` */
  double rounding;  /* of epsilon |A| |x|: how far rounding x or A to their type can move A x */
  double lost_in_b; /* of those elements of b that are no larger than that rounding in their row */
  double excess;    /* of b - A x, less in each row what a few roundings of max |x| would explain */
};

/* The same in each of the two norms of rows.h. */
struct residuals {
  struct residual plain, scaled;
};

/* Sets r = b - A x, summing each row in twice the precision of double. */
struct residuals accurate_residual(const spmv_solver *solver, const void *b, const void *x,
                                   double largest_in_x, void *r);

#endif
