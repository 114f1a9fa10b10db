/* A solver, and what its methods share. */
#ifndef SPMV_SOLVERS_SOLVER_H
#define SPMV_SOLVERS_SOLVER_H

#include "base/error.h"
#include "runtime/space.h"
#include "spmv_jit_solve.h"

struct settings {
  struct options plan;
  const struct solver_method *method;
  double tolerance, restart;
  int64_t iterations, grid[3];
  bool jacobi;
};

/* Sets one of a solver's own options, or else one of its plan's. */
spmv_status settings_set(struct settings *settings, const char *key, const char *value);

struct solver_method {
  const char *name;
  spmv_status (*set_up)(spmv_solver *solver);
  /* On the host, with b scaled to about 1. NULL for a walk. */
  spmv_status (*solve)(spmv_solver *solver, void *b, void *x);
  void (*release)(spmv_solver *solver);
};

extern const struct solver_method cg_method, bicgstab_method, d4_bicgstab_method, d4_direct_method,
    walk_method;

enum { KRYLOV_VECTORS = 9, MOST_FACTS = 4 };

struct spmv_solver {
  struct settings settings;
  spmv_matrix *matrix; /* general CSR */
  struct space space;
  spmv_plan *plan; /* of the operator that is iterated with */
  void *state;     /* the method's own */
  void *vectors[KRYLOV_VECTORS], *inverse_diagonal;
  struct fact {
    const char *key;
    char text[64];
  } facts[MOST_FACTS];

  spmv_preconditioner *precondition;
  spmv_progress *progress;
  void *precondition_context, *progress_context;

  double size_of_b, residual;
  int64_t
      earlier_iterations; /* of a call's earlier batches, which do not count towards the limit */
  spmv_outcome outcome;
  struct buffer history;
};

spmv_solver *solver_create(const spmv_matrix *matrix, const struct settings *settings);

/* Forgets the last call. */
void start_call(spmv_solver *solver);

/* Ends a call without convergence. */
spmv_status give_up_with(spmv_solver *solver, spmv_outcome outcome, const char *cause);

/* Adds to the history. Fails if the residual is not finite, if the caller says stop, or if it is
 * too large and this was the last iteration allowed. */
spmv_status note_residual(spmv_solver *solver, double residual);

/* ---- krylov.c, for the reduced system too ---- */

/* Plans an operator, and inverts its diagonal if that is the preconditioner. */
spmv_status krylov_set_up(spmv_solver *solver, const spmv_matrix *A, const struct options *options);

/* Solves with that operator, from and to the host. Residuals are relative to solver->size_of_b. */
spmv_status bicgstab_solve(spmv_solver *solver, void *b, void *x);

#endif
