/* method=auto and preconditioner=auto. The chooser begins with the first of the attempts, and
 * leaves it for the cheapest other when it fails, or when its rate says that the other would finish
 * sooner. It counts work and never reads a clock, so a run repeats. */
#ifndef SPMV_SOLVERS_AUTO_CHOOSER_H
#define SPMV_SOLVERS_AUTO_CHOOSER_H

#include "base/buffer.h"
#include "solvers/auto/attempts.h"

/* It starts zeroed, and has no attempts if the caller has named both. */
struct chooser {
  struct traits sampled, traits; /* The second has what the iterations have shown too. */
  struct attempts attempts;
  int current, remembered; /* The second is where the next solve starts. */
  bool ready;              /* The current one has been set up. */
  bool looks_singular;     /* LU has found the matrix singular. */
  bool has_failed;         /* A solve has failed since the last update. */
  int64_t began;           /* the iteration at which the current one began */
  double spent_before;     /* on this solve, up to then */
  struct buffer story;     /* for `reason` */
};

/* Lists the attempts for the solver's matrix, and sets up the first if the caller has named its
 * preconditioner. Otherwise that waits for a solve, since the caller may yet give one. */
spmv_status chooser_set_up(spmv_solver *solver);

/* Follows new values, or a new preconditioner from the caller. */
spmv_status chooser_update(spmv_solver *solver);
spmv_status chooser_reconsider(spmv_solver *solver);

/* These come before and after each solve. */
spmv_status chooser_begin(spmv_solver *solver);
void chooser_end(spmv_solver *solver, spmv_status status);

/* Whether the attempt should be left now, judged from the history. */
bool chooser_is_impatient(spmv_solver *solver);

/* After an attempt has ended with `*status`, this sets up another and returns true, if that could
 * do better. */
bool chooser_moves_on(spmv_solver *solver, spmv_status *status);

#endif
