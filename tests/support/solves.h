/* Checks triangular solves through the public calls. `A` is the whole of op(A) as general CSR, and
 * `upper` says which of its triangles the plan solves. */
#ifndef SPMV_TESTS_SOLVES_H
#define SPMV_TESTS_SOLVES_H

#include "tests/support/products.h"
#include "tests/support/test_matrix.h"

/* Makes a filled matrix square, and gives it pivots that are powers of two and dominate their rows
 * and columns. Some are stored as two entries. */
void add_pivots(struct test_matrix *sample);

/* Checks the promised bound on the residual, with several alphas and betas; and that a NaN in x
 * reaches only the rows that depend on it. */
void check_solves(spmv_plan *plan, const spmv_matrix *A, bool upper, bool unit,
                  const char *context);

/* For a matrix of small integers with such pivots, nothing is rounded. So this multiplies the
 * triangle by some integers, and requires that the plan gives back exactly those. */
void check_exact_solve(spmv_plan *plan, const spmv_matrix *A, bool upper, bool unit,
                       const char *context);

#endif
