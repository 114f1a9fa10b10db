/* The attempts that suit a matrix, and what each is expected to cost. Work is counted in iterations
 * of CG with Jacobi's preconditioner. */
#ifndef SPMV_SOLVERS_AUTO_ATTEMPTS_H
#define SPMV_SOLVERS_AUTO_ATTEMPTS_H

#include "solvers/auto/traits.h"
#include "spmv_jit_solve.h"

enum { MOST_ATTEMPTS = 8 };

struct attempt {
  const struct solver_method *method;
  int64_t inverse;

  /* The work of setting it up, and of one solve. That of a last resort is infinite. */
  double set_up, solve;
  bool is_sure; /* The work is seldom far from those. */

  bool ruled_out; /* It cannot be set up for the present values. */
  double forgone; /* the work that it would have saved in the solves with those values */

  /* These are for the solve in progress. `left` is the work that it seemed to have ahead of it when
   * it was left for another, or else 0. */
  bool has_failed;
  double left;
};

/* The first is where to begin. Whatever the caller has named is in all of them, and at least one
 * needs no more than a product and a diagonal. */
struct attempts {
  struct attempt at[MOST_ATTEMPTS];
  int count;
};

struct attempts list_attempts(const spmv_solver *solver, const struct traits *traits);

/* These two are for each of the vectors that the method is now given. */
double work_of_solve(const spmv_solver *solver, const struct attempt *attempt);
double work_of_iteration(const spmv_solver *solver, const struct attempt *attempt);

/* Replaces the guess at the work of the direct method by a prediction, which takes a part of that
 * work. It rules the attempt out if the factors would not fit. */
void predict_factoring(spmv_solver *solver, struct attempt *attempt);

#endif
