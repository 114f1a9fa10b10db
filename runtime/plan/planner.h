/* The one planning sequence:
 *
 *   planner_start    analyses the matrix, and judges whether specialising is worth while;
 *   planner_next     says what to make next: an executor for each other operation, then the first
 *                    operation's first choice, and then any challengers to be timed against it;
 *   planner_make     makes that executor;
 *   planner_adopt    gives it to a decision, or planner_judge does if it has won its timing;
 *   planner_finish   remembers the outcome in the cache.
 *
 * The three callers differ only in when and where they take the steps: all at once
 * (synchronous.c), in the background (tune/online.c), or with other ranks
 * (tune/distributed/). */
#ifndef SPMV_RUNTIME_PLAN_PLANNER_H
#define SPMV_RUNTIME_PLAN_PLANNER_H

#include "base/error.h"
#include "runtime/plan/decision.h"
#include "runtime/plan/paired_timing.h"
#include "runtime/plan/payback.h"
#include "runtime/plan/search.h"

/* An assignment describes an executor that is to be made. planner_next writes it, and planner_make
 * carries it out. */
struct assignment {
  enum { OTHER_OPERATION, FIRST_CHOICE, CHALLENGER } role;
  struct problem problem;
  struct candidate candidate;
};

/* The state of one run through the sequence. It starts zeroed, and owns its analysis and its
 * provenance. */
struct planner {
  struct analysis *analysis; /* NULL unless specialising is worth while */
  struct digest fingerprint;
  char why_not[MESSAGE_BYTES]; /* why there is no analysis, or why the last assignment was not made
                                */

  struct candidate first; /* the first choice */
  const char *how;        /* how that was chosen, for the plan's reason */
  bool searches;          /* whether challengers should be timed against it */
  struct search search;

  bool assigned[OPERATION_COUNT]; /* whether each operation's first executor has been assigned */
  struct recipe champion;
  int steadiness; /* the number of timings that were steady, less those that scattered */
  struct provenance provenance;
};

/* The problem must outlive the planner, which the caller frees even on failure. */
spmv_status planner_start(struct planner *planner, const struct problem *problem);

/* Makes the first choice again. The winner of an earlier search is taken from the cache only if
 * `recalls` is set. */
void planner_restart(struct planner *planner, bool recalls);

/* Returns false when nothing more is to be made. */
bool planner_next(struct planner *planner, struct assignment *assignment);

/* Returns an executor that the caller owns; or NULL, with the reason in `why_not`. */
struct executor *planner_make(struct planner *planner, const struct assignment *assignment);

/* Whether planner_make will start the assignment on a prebuilt kernel, and so needs no compiler. */
bool is_made_prebuilt(const struct assignment *assignment);

/* Gives the decision ownership of the executor. For an assignment of OTHER_OPERATION, it may be
 * NULL. */
void planner_adopt(struct planner *planner, struct decision *decision,
                   const struct assignment *assignment, struct executor *executor);

/* Ends a round. The decision takes the challenger if it has won, and otherwise that is freed. */
void planner_judge(struct planner *planner, struct decision *decision, struct executor *challenger,
                   const struct paired_timing *timing);

/* Records the chosen recipe in the cache. `whole` says that no challenger was left out for lack of
 * time. */
void planner_finish(const struct planner *planner, const struct decision *decision, bool whole);

void planner_free(struct planner *planner);

#endif
