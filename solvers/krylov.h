/* What the Krylov methods share. Each runs until its own estimate of the residual meets the goal,
 * and solve.c then checks the answer. */
#ifndef SPMV_SOLVERS_KRYLOV_H
#define SPMV_SOLVERS_KRYLOV_H

#include "solvers/solver.h"

#include <complex.h>

/* The places in solver->vectors. Z is M^-1 R, and Y is M^-1 P. */
enum { B, X, R, P, Q, Z, SHADOW, T, Y };

#define PARTS(number) {creal(number), cimag(number)}

static inline double complex dot_in(struct sums sums) { return sums.re + sums.im * I; }
static inline double relative(const spmv_solver *solver, struct sums sums) {
  return sqrt(sums.size) / solver->size_of_b;
}

/* Whether the last estimate of the residual meets the goal. */
static inline bool has_arrived(const spmv_solver *solver) {
  return solver->residual <= solver->goal;
}

/* Runs an operation over the whole length of the vectors. */
spmv_status run_op(spmv_solver *solver, struct vector_op op, struct sums *sums);

/* y = A x. If `dot` is given, it receives x . y, which the CPU takes in the same pass. */
spmv_status multiply(spmv_solver *solver, const void *x, void *y, struct sums *dot);

/* Makes the solver's vector in this place, unless it has been made. */
spmv_status need_vector(spmv_solver *solver, int place);

/* A method starts from X and its residual R, with P and Q zero. If it returns before it has reached
 * the goal, it is called again with the true residual. */
typedef spmv_status krylov_iteration(spmv_solver *solver);
spmv_status krylov_solve(spmv_solver *solver, krylov_iteration *iterate, void *b, void *x);

/* The functions of a solver_method for the caller's own matrix. */
spmv_status krylov_set_up_whole(spmv_solver *solver);
spmv_status krylov_update(spmv_solver *solver);

#endif
