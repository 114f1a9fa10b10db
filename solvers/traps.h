/* Keeps a solver's arithmetic from raising SIGFPE in a program that has unmasked floating-point
 * traps. A solver must be free to overflow or divide by zero: it finds the Inf or NaN afterwards,
 * and reports it. */
#ifndef SPMV_SOLVERS_TRAPS_H
#define SPMV_SOLVERS_TRAPS_H

#include <fenv.h>
#include <stdbool.h>

/* The caller's floating-point environment, kept while the solver works. */
struct traps {
  fenv_t environment;
  bool unmasked; /* whether the caller had any trap on */
};

/* Masks all traps on this thread. The threads of a parallel loop follow it. */
void traps_mask(struct traps *traps);

/* Gives the caller its environment back, without the exception flags that the solver raised.
 * It is called before returning to the caller, and before each callback. */
void traps_restore(const struct traps *traps);

#endif
