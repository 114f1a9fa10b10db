/* Runs the method, and decides whether its answer is a solution.
 *
 * An answer is a solution if its residual meets the tolerance in both of the norms of rows.h. If
 * the rows are uneven, rounding in the heavy ones may put the plain norm out of reach. Only what is
 * in excess of that rounding then counts.
 *
 * A residual computed in the matrix's precision can be small, or even zero, only through rounding.
 * So it is trusted only if it meets the tolerance with the largest possible error added. Otherwise
 * it is computed accurately. If that is too large, the method solves A d = r for a correction to x,
 * which is iterative refinement. */
#ifndef SPMV_SOLVERS_REFINEMENT_H
#define SPMV_SOLVERS_REFINEMENT_H

#include "solvers/system.h"

/* The solver has taken the system up. If it `has_head_start`, a direct method has already solved
 * for x. */
spmv_status solve_and_refine(spmv_solver *solver, const struct system *system, bool has_head_start);

#endif
