/* The residual b - A x, computed so that rounding cannot hide it. All vectors are on the host. */
#ifndef SPMV_SOLVERS_RESIDUAL_H
#define SPMV_SOLVERS_RESIDUAL_H

#include "solvers/solver.h"

/* Each of these is a 2-norm, divided by solver->size_of_b. */
struct residual {
  double size;      /* of b - A x */
  double error;     /* bounds the error in `size` */
  double rounding;  /* of epsilon |A| |x|: how far rounding x or A to their type can move A x */
  double lost_in_b; /* of those elements of b that are no larger than that rounding in their row */
};

/* Sets r = b - A x, summing each row in twice the precision of double. */
struct residual accurate_residual(const spmv_solver *solver, const void *b, const void *x, void *r);

/* A number g such that a product with the solver's matrix, summed in any order, has an error of at
 * most g max|x| in the 2-norm. It usually shows that accurate_residual is not needed. */
double rounding_gain(const spmv_solver *solver);

#endif
