/* Solvers on top of spmv-jit: linear systems, and random walks on graphs.
 *
 *     spmv_solver *solver = spmv_solver_create(A, "tolerance=1e-10");
 *     if (!solver || spmv_solve(solver, b, x) != SPMV_OK)
 *       fprintf(stderr, "%s\n", spmv_last_error());
 *
 * A solver is set up once and used many times, by one thread at a time. It is opaque, and takes its
 * options as words, so that later versions can add to both. Floating-point traps are masked while
 * it works, and callbacks run in the caller's own floating-point environment. */
#ifndef SPMV_JIT_SOLVE_H
#define SPMV_JIT_SOLVE_H

#include "spmv_jit.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct spmv_solver spmv_solver;

/* How the last call ended. The four after SPMV_CONVERGED come with SPMV_ERROR_NO_CONVERGENCE. */
typedef enum spmv_outcome {
  SPMV_UNSOLVED = 0, /* it was not made, or failed for another reason */
  SPMV_CONVERGED = 1,
  SPMV_NOT_CONVERGED = 2, /* out of iterations, or held above the tolerance by rounding */
  SPMV_BREAKDOWN = 3,     /* the matrix looks singular, or does not suit the method */
  SPMV_NOT_FINITE = 4,    /* it met an Inf or NaN */
  SPMV_STOPPED = 5        /* by the progress callback */
} spmv_outcome;

/* Takes the options of spmv_jit_compile_with, and these, defaults first:
 *
 *   method=auto|bicgstab|cg|gmres|minres|direct|d4-bicgstab|d4-direct|walk
 *   tolerance=1e-8           on |b - A x| / |b| (1e-5 for float), or on a walk's change in a step
 *   iterations=N             the most allowed; by default ten for each unknown, or as many as a
 *                            walk's restart and tolerance call for, and at least 1000
 *   preconditioner=auto|none|jacobi|sgs|ilu0|ic0|chebyshev|amg
 *   grid=NxM or NxMxK        for d4, with the first side running fastest; detected by default
 *   restart=30               the iterations of gmres between restarts
 *   restart=0.15             the chance that a walk starts again, at each step
 *
 * auto starts cheaply, and moves on to a stronger preconditioner, another method or sparse LU when
 * the rate of convergence says that it will pay. It never overrules what is named.
 *
 * Returns a solver for the caller to free, or NULL on failure. The matrix is borrowed as by a plan.
 * The d4 methods and walks are for real double matrices. */
spmv_solver *spmv_solver_create(const spmv_matrix *matrix, const char *options);
void spmv_solver_free(spmv_solver *solver);

/* Takes new values from the host, as spmv_update_values does, and factors the solver's own
 * preconditioner again. After a failure, solves are refused until an update succeeds. */
spmv_status spmv_solver_update_values(spmv_solver *solver, const void *values);

/* The same from a matrix, as spmv_update_matrix does. */
spmv_status spmv_solver_update_matrix(spmv_solver *solver, const spmv_matrix *matrix);

/* A preconditioner sets z = M^-1 r, and returns 0 on success. Under device=cuda both are device
 * pointers, and the work goes on the default stream. It replaces the `preconditioner` option of cg,
 * bicgstab and gmres, until it is set to NULL. */
typedef int spmv_preconditioner(void *context, const void *r, void *z);
spmv_status spmv_solver_set_preconditioner(spmv_solver *solver, spmv_preconditioner *apply,
                                           void *context);

/* The same for a plan on the solver's device, such as an inverse or a multigrid cycle. The plan is
 * borrowed, so it must outlive its use, and the caller updates it. */
spmv_status spmv_solver_set_preconditioner_plan(spmv_solver *solver, spmv_plan *plan);

/* A progress callback is called with each residual of the history, and again with the latest while
 * a solve waits for a long factorisation. It stops the solver by returning anything but 0. */
typedef int spmv_progress(void *context, int64_t iteration, double residual);
spmv_status spmv_solver_set_progress(spmv_solver *solver, spmv_progress *report, void *context);

/* Like spmv_solver_create followed by spmv_solver_set_progress, but the direct methods also call
 * `report` while they factor, with SPMV_SETTING_UP as the iteration and an estimate of the fraction
 * done as the residual.
 * If that stops it, the result is NULL and the status is SPMV_ERROR_NO_CONVERGENCE. */
enum { SPMV_SETTING_UP = -1 };
spmv_solver *spmv_solver_create_with_progress(const spmv_matrix *matrix, const char *options,
                                              spmv_progress *report, void *context);

/* Later solves end once |b - A x| is at most `relative` times |b|, or at most `absolute`. A
 * negative `relative` stands for the option `tolerance`. It fails if both are 0, if `relative` is 1
 * or more, if `absolute` is negative, and for method=walk. */
spmv_status spmv_solver_set_tolerance(spmv_solver *solver, double relative, double absolute);

/* Solves A x = b, starting from the x given. Both are on the host, and of the matrix's type.
 * Success means that the exact residual of x meets the tolerance, and does so too with each row
 * divided by its largest entry; rounding in the heaviest rows is excused from the first test. If
 * the matrix was given a null space, x has no part in it, and any part of b that cannot be met is
 * left out. Without convergence, x is the last iterate. After SPMV_NOT_FINITE or any other error, x
 * is as it was given. */
spmv_status spmv_solve(spmv_solver *solver, const void *b, void *x);

/* The same for each of some right-hand sides, laid out as for spmv_apply_many. On the CPU, five or
 * more are iterated on together, eight at a time, and then each is judged and finished by itself.
 * One that does not converge stops no other, but an error or the callback stops all. The calls
 * below describe the vector that the status is for, or else the last. */
spmv_status spmv_solve_many(spmv_solver *solver, spmv_order order, int64_t vectors, const void *B,
                            int64_t ldb, void *X, int64_t ldx);

/* Ranks a graph's nodes, for a solver with method=walk. Entry (i, j) is the weight of an edge from
 * i to j. Query q restarts at nodes[q], counted from 0, or anywhere if that is -1, which is
 * PageRank. A walk also restarts from a node with no way out. Each query's scores sum to 1, and go
 * to scores[q * rows + node]. Queries run side by side. Without convergence the scores are the last
 * iterates, or NaN for queries that were not begun. */
spmv_status spmv_rank(spmv_solver *solver, int64_t queries, const int64_t *nodes, double *scores);

/* The same for walks that restart at random nodes, as in personalised PageRank. Query q picks a
 * node with a chance in proportion to weights[q * rows + node]. */
spmv_status spmv_rank_personalized(spmv_solver *solver, int64_t queries, const double *weights,
                                   double *scores);

spmv_outcome spmv_solver_outcome(const spmv_solver *solver);

/* The outcome of one vector of the last spmv_solve_many, counted from 0. */
spmv_outcome spmv_solver_outcome_of(const spmv_solver *solver, int64_t vector);

int64_t spmv_solver_iterations(const spmv_solver *solver);

/* The norm of b - A x for the x that was returned, relative to |b|. For a walk, it is the change in
 * the scores at the last step. */
double spmv_solver_residual(const spmv_solver *solver);

/* The method's own estimates of the residual. There are iterations + 1 of them, which belong to the
 * solver and are valid until its next call. */
const double *spmv_solver_history(const spmv_solver *solver, int64_t *count);

/* Describes the solver. The key is "method", "preconditioner", "outcome", or any key of
 * spmv_plan_info, for the plan that does the work. The d4 methods also have "grid", "reduced_rows",
 * "reduced_entries" and "reduced_bytes", and d4-direct has "factored_by". Other keys give NULL. */
const char *spmv_solver_info(const spmv_solver *solver, const char *key);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
