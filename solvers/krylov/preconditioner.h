/* A Krylov method's preconditioner M, and the numbering in which the method can then work. */
#ifndef SPMV_SOLVERS_KRYLOV_PRECONDITIONER_H
#define SPMV_SOLVERS_KRYLOV_PRECONDITIONER_H

#include "solvers/solver.h"

/* Makes the preconditioner that the options name, or gives it the solver's latest values. */
spmv_status preconditioner_refresh(spmv_solver *solver);
void preconditioner_free(struct preconditioner *M);

const char *inverse_name(int64_t inverse);
const char *preconditioner_name(const spmv_solver *solver);

static inline bool has_callers_preconditioner(const spmv_solver *solver) {
  return solver->preconditioner.callback || solver->preconditioner.borrowed;
}

/* Whether M^-1 takes a call of `precondition`. */
static inline bool applies_preconditioner(const spmv_solver *solver) {
  return has_callers_preconditioner(solver) || solver->preconditioner.own;
}

static inline bool is_preconditioned(const spmv_solver *solver) {
  return applies_preconditioner(solver) || solver->preconditioner.inverse_diagonal;
}

/* A request for y = an operator times x, which are of the method's width. */
static inline struct request request_for(const spmv_solver *solver, const void *x, void *y) {
  const int64_t vectors = solver->width > 1 ? solver->width : 0;
  return (struct request){
      {1}, .x = x, y, vectors, vectors, vectors, SPMV_ROW_MAJOR, .on_device = true};
}

/* z = M^-1 r, where applies_preconditioner holds. */
spmv_status preconditioner_apply(spmv_solver *solver, const void *r, void *z);

/* Learns from the run that has just ended whether the next update should make M again. */
void preconditioner_note_run(spmv_solver *solver);

/* Sets solver->iterated_A and iterated_M, and gives the ordering of the numbering that they both
 * work in, or NULL for the caller's. */
spmv_status choose_numbering(spmv_solver *solver, const int32_t **ordering);

#endif
