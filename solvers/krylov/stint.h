/* CG and BiCGSTAB keep their scalars in the device's memory, where their passes work them out. The
 * host enqueues a stint of several iterations, and only then waits, and notes each one's residual.
 * If the goal is met or the method breaks down, the passes skip the rest of the stint. On the CPU a
 * stint is one iteration. */
#ifndef SPMV_SOLVERS_KRYLOV_STINT_H
#define SPMV_SOLVERS_KRYLOV_STINT_H

#include "solvers/krylov/krylov.h"

struct stints {
  spmv_solver *solver;
  struct krylov_scalars scalars; /* the host's copy, as of the end of the last stint */
  int64_t number;                /* of the stint that the next passes belong to */
  enum halt halt;                /* of the last stint */
};

/* Gives the device the host's scalars, and the solver's goal. */
spmv_status stints_send_scalars(struct stints *stints);

/* Enqueues one iteration, whose last pass has ENDS_ITERATION. */
typedef spmv_status stint_iteration(struct stints *stints, bool is_first);

/* Runs at most so many iterations, and ends each as end_iteration does. If one of them fails there,
 * X may be of a later one. */
spmv_status run_stint(struct stints *stints, stint_iteration *iterate, int64_t most);

static inline bool gives_any(int gives) { return gives != 0; }

/* A pass of steered_passes.h over the whole length of the vectors. The arguments after `gives` are
 * its vectors. */
#define STEERED(stints, name, gives, ...)                                                          \
  (&(const struct pass){                                                                           \
      &name##_code,                                                                                \
      &(const struct name){{(stints)->solver->vectors[SCALARS], (stints)->number, gives},          \
                           __VA_ARGS__},                                                           \
      length_of((stints)->solver), gives_any(gives) ? (double[MOST_SUMS]){0} : NULL,               \
      .ends_on_device = gives_any(gives)})
#define STEER(stints, name, gives, ...)                                                            \
  workspace_run(&(stints)->solver->workspace, STEERED(stints, name, gives, __VA_ARGS__))

#endif
