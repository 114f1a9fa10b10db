/* Lists the candidates that are worth timing, in the order in which to time them. All the tuners
 * use this. */
#ifndef SPMV_RUNTIME_PLAN_SEARCH_H
#define SPMV_RUNTIME_PLAN_SEARCH_H

#include "runtime/plan/analysis.h"

/* No search yields more candidates than this. */
enum { LONGEST_SEARCH = 24 };

/* The position that a search has reached. It borrows the analysis. */
struct search {
  const struct analysis *analysis;
  int position, yielded, parameter;
  bool exhausted;
};

/* Starts a search, and returns the first candidate, which the others are timed against. */
struct candidate search_start(struct search *search, const struct analysis *analysis);

/* Gives the next candidate, or returns false when there are no more. The last few are the champion
 * with one parameter changed. */
bool search_next(struct search *search, const struct recipe *champion, struct candidate *next);

#endif
