/* Works out why a linear system was not solved, and what the caller can do about it. */
#ifndef SPMV_SOLVERS_DIAGNOSIS_H
#define SPMV_SOLVERS_DIAGNOSIS_H

#include "solvers/residual.h"

/* Whether x is so large that much of b is lost in the rounding of A x. Changing the last bits of A
 * would then change the answer entirely, so x is no solution however small its residual is. */
bool looks_singular(const struct residual *residual);

/* Ends the call with the likeliest cause and its cure. solver->outcome is how the method gave up,
 * or SPMV_UNSOLVED if it did not but its corrections have stopped helping. `residual` is that of
 * the last iterate. */
spmv_status explain_failure(spmv_solver *solver, const struct residual *residual);

#endif
