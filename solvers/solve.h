/* What spmv_solve and spmv_solve_many share. */
#ifndef SPMV_SOLVERS_SOLVE_H
#define SPMV_SOLVERS_SOLVE_H

#include "solvers/system.h"

/* These come before and after the work of a call, which has so many right-hand sides. The second
 * follows only a success of the first. */
spmv_status solving_begin(spmv_solver *solver, int64_t sides);
void solving_end(spmv_solver *solver);

/* Whether the attempt that has just failed or been left has made x a better start than the guess.
 */
bool has_gained(const spmv_solver *solver);

/* Solves a system that was opened with this status, closes it, and sets the outcome. If it
 * `has_head_start`, x is what the method has already made of it, and not the guess. */
spmv_status finish_system(spmv_solver *solver, struct system *system, spmv_status opened,
                          bool has_head_start);

#endif
