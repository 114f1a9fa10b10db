/* Every recipe that the options allow for a matrix, fastest first by the cost model. A ranking
 * owns its list. */
#ifndef SPMV_RUNTIME_PLAN_RANKING_H
#define SPMV_RUNTIME_PLAN_RANKING_H

#include "runtime/plan/option_validation.h"

enum { MOST_STRATEGIES = 32 };

struct ranking {
  struct candidate *candidates;
  int count;
  const char *refusal[MOST_STRATEGIES]; /* why each strategy has no candidate, or NULL */
};

/* Fails if nothing is left to rank. The caller frees the ranking even then. */
spmv_status rank_candidates(struct ranking *ranking, const struct problem *problem);
void ranking_free(struct ranking *ranking);

/* The fastest candidate that has a prebuilt kernel, whatever its set-up costs; or NULL. */
const struct candidate *fastest_prebuilt(const struct ranking *ranking,
                                         const struct problem *problem);

/* How many candidates of the same strategy rank above this one. */
int better_of_strategy(const struct ranking *ranking, int index);

#endif
