/* Which candidates are worth timing, and in what order. All the tuners share this. */
#ifndef SPMV_RUNTIME_PLAN_SEARCH_H
#define SPMV_RUNTIME_PLAN_SEARCH_H

#include "runtime/plan/analysis.h"

/* No search yields more candidates than this. */
enum { LONGEST_SEARCH = 24 };

/* It borrows its analysis. */
struct search {
  const struct analysis *analysis;
  int position, yielded, parameter;
  bool exhausted;
};

/* Starts a search, and returns what to use if nothing beats it. */
struct candidate search_start(struct search *search, const struct analysis *analysis);

/* Returns false when there are no more. The last few are variations on the champion. */
bool search_next(struct search *search, const struct recipe *champion, struct candidate *next);

#endif
