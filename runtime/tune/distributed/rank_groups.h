/* Groups ranks whose matrices are so similar that a timing on one holds for the others. */
#ifndef SPMV_RUNTIME_TUNE_DISTRIBUTED_RANK_GROUPS_H
#define SPMV_RUNTIME_TUNE_DISTRIBUTED_RANK_GROUPS_H

#include "runtime/plan/analysis.h"
#include "spmv_jit_team.h"

/* The group that this rank is in. */
struct rank_group {
  int *followed; /* each rank's leader, or -1 if it cannot be in this group; the caller owns this */
  int leader;    /* the first rank of this group, or -1 */
  int count;     /* the ranks in the group */
  int place;     /* this rank's position among them */
};

static inline bool in_group(const struct rank_group *group, int rank) {
  return group->leader >= 0 && group->followed[rank] == group->leader;
}

/* This is collective. A rank with no analysis is in no group. `first` is the recipe that this rank
 * would time the others against, which must be the same throughout a group. */
spmv_status find_rank_group(struct rank_group *group, const spmv_team *team, void *room,
                            const struct analysis *analysis, const struct recipe *first);

#endif
