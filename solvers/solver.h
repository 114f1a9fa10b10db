/* A solver, and what its methods share.
 *
 * A linear method only has to reduce the residual. system.c scales the system for it. refinement.c
 * checks its answer, and calls it again for a correction if the answer is not yet good enough. */
#ifndef SPMV_SOLVERS_SOLVER_H
#define SPMV_SOLVERS_SOLVER_H

#include "base/error.h"
#include "runtime/calls/plan.h"
#include "solvers/auto/chooser.h"
#include "solvers/null_space.h"
#include "solvers/rows.h"
#include "solvers/traps.h"
#include "spmv_jit_solve.h"

/* One method, such as CG, as a table of functions. */
struct solver_method {
  const char *name;
  spmv_status (*set_up)(spmv_solver *solver);
  /* Improves x until it believes that b - A x, relative to solver->size_of_b, meets solver->goal.
   * Both vectors are on the host. It sets solver->residual to that ratio as computed in the
   * matrix's precision, or to NaN if it has not computed it. A walk has no such function. */
  spmv_status (*solve)(spmv_solver *solver, void *b, void *x);
  /* Frees solver->state. It is called only if set_up made one. */
  void (*release)(spmv_solver *solver);
  /* Follows new values in solver->matrix. A method that has no such function is set up again. */
  spmv_status (*update)(spmv_solver *solver);
  bool is_symmetric; /* It needs a Hermitian matrix, so the rows cannot be scaled for it. */
  bool is_direct;    /* It takes no guess, and has no estimate of its residual. */
};

extern const struct solver_method cg_method, bicgstab_method, gmres_method, minres_method,
    direct_method, d4_bicgstab_method, d4_direct_method, walk_method;

enum { KRYLOV_VECTORS = 15, MOST_FACTS = 5 };

/* The right-hand sides that many.c solves together. A row of so many doubles fills a cache line. */
enum { BATCH_WIDTH = 8 };

/* A callback or a plan from the caller replaces the one that the options name. */
struct preconditioner {
  spmv_preconditioner *callback;
  void *context;
  spmv_plan *borrowed;

  /* Jacobi's method is fused with the passes. Any other is an operator. */
  void *inverse_diagonal; /* on the host */
  struct linop *own;
  bool is_filled;         /* Its matrix was given entries in its empty rows. */
  struct options options; /* of `own` */
  struct linop *shared;   /* the solver's product, if `own` uses that too */
  int32_t *ordering;      /* of the matrix that `own` was made from, if that was reordered */

  /* How many iterations `own` took, and how many digits they gained, before its first update.
   * `excess` counts the iterations since then that it would not have needed at that pace. */
  bool is_updated;
  double fresh_iterations, fresh_digits, excess;
};

/* How one run of a Krylov method stands. */
struct iteration {
  double estimate;   /* of the residual, in the scaled norm if the rows are uneven */
  double shortfall;  /* how many times the goal the residual is, in the norm that is further off */
  double first;      /* the estimate at the start */
  double at_restart; /* the estimate when GMRES last restarted */
  int64_t began, last_halved; /* the iterations at which it began, and last halved `least` */
  double least;
  int64_t patience; /* the iterations that may pass without that, or 0 if it is not yet known */
  enum { NO_TROUBLE, DIVERGES, STAGNATES, LOSES_CONJUGACY, TOO_SLOW } trouble;
};

/* It owns all that it points to, apart from what the caller has lent. */
struct spmv_solver {
  struct options options; /* with the defaults filled in */
  const struct solver_method
      *method; /* This and `inverse` are in use now, as named or as chosen. */
  int64_t inverse;
  struct chooser chooser;
  struct null_space null;
  struct sparse_lu *lu;
  bool names_iterations; /* The limit is the caller's, and not the default. */
  spmv_matrix *given;    /* as the caller made it */
  int64_t op;
  spmv_matrix *matrix; /* op(given) in general CSR, with the latest values */
  bool stale;          /* The last update failed. */
  struct rows rows;    /* of `matrix` */
  struct workspace workspace;
  struct linop *A; /* multiplies by the matrix that the method iterates with */
  struct options options_of_A;
  double setup_seconds; /* of A */
  struct answers answers;
  void *state;                        /* the method's own data */
  const struct row_weights *weights;  /* of A's rows */
  void *vectors[KRYLOV_VECTORS];      /* as krylov.h names them; some may be borrowed */
  void *own_vectors[KRYLOV_VECTORS];  /* those that have been allocated */
  int64_t own_widths[KRYLOV_VECTORS]; /* that they have room for */
  struct buffer basis;                /* pointers to the further vectors of GMRES */
  struct preconditioner preconditioner;
  struct linop *iterated_A, *iterated_M; /* as the solve in progress applies them */
  struct method_fact {
    const char *key;
    char text[64];
  } facts[MOST_FACTS]; /* the method's answers for spmv_solver_info */

  /* These are from spmv_solver_set_tolerance, or else both are 0. */
  double relative_tolerance, absolute_tolerance;

  spmv_progress *progress;
  void *progress_context;

  /* The call in progress, or the last one. */
  int64_t sides_left; /* to solve for, with this one; or 0 between calls, and for a walk */
  int64_t width;      /* the vectors that the method is given, one after another: 1 or a batch */
  struct traps traps;
  double tolerance;                       /* the relative one that holds for its b */
  struct norms size_of_b, goal, residual; /* A walk uses only the plain ones. */
  struct iteration iteration;
  int64_t earlier_iterations; /* of earlier attempts, or batches of walks; they do not count towards
                                 the limit */
  spmv_outcome outcome;
  uint8_t *outcomes; /* of each vector, after spmv_solve_many */
  int64_t outcome_count;
  bool is_hopeless; /* No other method would do better. */
  double imbalance; /* the share of b that was left out, because it lay in a given null space */
  struct buffer history; /* a double for the guess, and one for each iteration */
};

/* NULL for method=auto. */
const struct solver_method *named_method(const struct options *options);

/* Refuses options that do not go together. */
spmv_status check_solver_options(const struct options *options);

/* `report`, which may be NULL, is the progress callback for the set-up and for later calls. */
spmv_solver *solver_create(const spmv_matrix *matrix, const struct options *options,
                           spmv_progress *report, void *context);

/* Whether the method iterates with the caller's own matrix. */
static inline bool is_krylov(const spmv_solver *solver) { return solver->method->update; }

static inline const spmv_matrix *iterated_matrix(const spmv_solver *solver) {
  return operator_numbering(solver->A).inner->matrix;
}

/* Makes solver->A, in the place of any that there was. */
spmv_status solver_build(spmv_solver *solver, const spmv_matrix *matrix,
                         const struct options *options);

static inline double epsilon_of(const spmv_solver *solver) {
  return epsilon_of_type(solver->workspace.type);
}

/* What a message puts before an option's name. */
static inline const char *dashes(const spmv_solver *solver) {
  return solver->options.from_command_line ? "--" : "";
}

/* What follows the advice to use a method that has no grid. */
static inline const char *without_grid(const spmv_solver *solver) {
  return solver->options.grid[0] ? ", with no grid" : "";
}

/* ---- progress.c ---- */

/* Forgets the history and outcome of the last call. Fails if the solver is NULL, or has no values.
 */
spmv_status start_call(spmv_solver *solver);

const char *outcome_name(spmv_outcome outcome);

/* Ends a call without convergence. The formatted text follows the word "because". */
spmv_status give_up_with(spmv_solver *solver, spmv_outcome outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fails with SPMV_NOT_CONVERGED if no more iterations are allowed. */
spmv_status check_iteration_limit(spmv_solver *solver);

/* Adds to the history. Fails if the residual is not finite, if the caller says stop, or if the goal
 * is not `reached` and this was the last iteration allowed. */
spmv_status note_residual(spmv_solver *solver, double residual, bool reached);

/* Tells the caller what fraction of a long set-up is done; or, within a solve, repeats the latest
 * residual. Fails if the caller says stop. */
spmv_status note_set_up(spmv_solver *solver, double fraction);

/* Whether a Krylov method, as it is set up, is quicker with a batch than with its vectors in turn.
 */
bool krylov_takes_batches(const spmv_solver *solver);

/* ---- What the chooser uses, and d4-bicgstab for its reduced system ---- */

/* The first plans the product with A, and the second the preconditioner too. The weights of A's
 * rows are borrowed. */
spmv_status krylov_plan(spmv_solver *solver, const spmv_matrix *A,
                        const struct row_weights *weights, const struct options *options);
spmv_status krylov_set_up(spmv_solver *solver, const spmv_matrix *A,
                          const struct row_weights *weights, const struct options *options);

/* A method's `solve`, for the matrix that was given to krylov_set_up. */
spmv_status bicgstab_solve(spmv_solver *solver, void *b, void *x);

#endif
