/* One right-hand side and its solution, on the host. Squares of a very large or small b would
 * overflow or vanish, so b and x are scaled while the methods work. */
#ifndef SPMV_SOLVERS_SYSTEM_H
#define SPMV_SOLVERS_SYSTEM_H

#include "solvers/solver.h"

struct system {
  unsigned type;
  int64_t reals; /* in each vector; a complex element has two */
  size_t bytes;
  void *x;                   /* This and b are borrowed. */
  void *b;                   /* It is NULL if there is nothing to iterate on. */
  void *guess;               /* as it was given, or NULL if it was zero */
  double scale, guess_scale; /* The second is 0 if the guess is of no use. */

  /* These are lent to the solver's fields of the same names. */
  struct norms size_of_b;
  double tolerance, imbalance;
};

/* Checks b and the guess in x, and scales b into `room`, which may be b itself. If b is zero, this
 * solves the system. The caller closes it even on failure. */
spmv_status system_open(spmv_solver *solver, struct system *system, const void *b, void *room,
                        void *x);

/* Makes this the system that the solver judges, with nothing yet known of it. */
void system_take_up(spmv_solver *solver, const struct system *system);

/* Sets x to the scaled guess. */
void system_restart(const spmv_solver *solver, struct system *system);

/* Leaves x unscaled; or as it was given, unless it `has_iterate`. */
void system_close(struct system *system, bool has_iterate);

/* The largest magnitude in one of its vectors, or infinity if there is an Inf or NaN. */
double largest_in(const struct system *system, const void *vector);

/* to += scale from */
void add_scaled(const struct system *system, void *to, const void *from, double scale);

#endif
