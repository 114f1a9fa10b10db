/* A decision is the outcome of planning: a table of executors for one matrix, and the facts about
 * them that a plan reports. It owns the executors. */
#ifndef SPMV_RUNTIME_PLAN_DECISION_H
#define SPMV_RUNTIME_PLAN_DECISION_H

#include "base/threads/lock.h"
#include "runtime/backends/executor.h"

/* Wider blocks share the executor for this width, on its prebuilt kernel. */
enum { MOST_WIDTH = 65, FIRST_UNPERMUTED = OPERATION_COUNT + MOST_WIDTH + 1 };

/* It starts zeroed. */
struct decision {
  /* The first are by operation. SpMV always has one, and any other only if the options asked for
   * it. The rest are by the width of a block, and each is made when that is first met. If the
   * one for SpMV is reordered, a second set of those keeps the caller's numbering. */
  _Atomic(struct executor *) executors[FIRST_UNPERMUTED + MOST_WIDTH + 1];

  /* It guards the making of those, and all below while a tuner may change the decision. */
  struct lock lock;

  bool has_widths; /* Something has been made for a block. */

  /* The executors for blocks are made from these. */
  struct profile *profiles[2]; /* for each set */
  spmv_matrix *reordered;      /* the copy that they read, if the one for SpMV has been reordered */
  /* The time of the built-in SpMV kernel, by that profile. Its own estimate counts no cache misses.
   */
  _Atomic double built_in_seconds;

  /* These describe the executor for SpMV. */
  const char *origin;
  struct buffer reason, remarks;
  struct digest fingerprint; /* empty if the matrix was not analysed */
  double saving;        /* the seconds that a product is predicted to save over the built-in one */
  double later_seconds; /* that a tuner has spent since the first decision */
  int rounds;           /* the number of rounds of timing so far */
};

/* Gives the built-in kernel to a decision that has no executor for SpMV yet. */
spmv_status decision_use_built_in(struct decision *decision, const struct problem *problem,
                                  const char *reason);

/* The decision takes ownership of a specialised executor for SpMV, and frees the one that it had.
 * `how` says how the new one was chosen. */
void decision_adopt(struct decision *decision, const struct problem *problem,
                    struct executor *executor, const char *how);

/* The decision takes ownership of an executor for another operation. If `executor` is NULL, it
 * records `cause` as the reason for having none. */
void decision_adopt_other(struct decision *decision, enum operation_id operation,
                          struct executor *executor, const char *cause);

/* Notes whether a compiler ran, and any trouble with the cache. */
void decision_note(struct decision *decision, const struct provenance *provenance);

void decision_set_reason(struct decision *decision, const char *reason);
void log_decision(const struct decision *decision, const struct options *options);

/* Frees the executors that were made for the widths that have been met. */
void decision_forget_widths(struct decision *decision);
void decision_free(struct decision *decision);

#endif
