/* Which ranks have blocks so alike that a timing on one holds for the others. */
#ifndef SPMV_RUNTIME_TUNE_DISTRIBUTED_RANK_GROUPS_H
#define SPMV_RUNTIME_TUNE_DISTRIBUTED_RANK_GROUPS_H

#include "runtime/plan/analysis.h"
#include "spmv_jit_team.h"

struct rank_group {
  int *
      followed; /* the leader of each rank that could be like this one, or -1; the caller's array */
  int leader;   /* the first of those that are, or -1 */
  int count;    /* of them, with this one */
  int place;    /* of this one among them */
};

static inline bool in_group(const struct rank_group *like, int rank) {
  return like->leader >= 0 && like->followed[rank] == like->leader;
}

/* Collective. A rank with no study is like none. `first` is what it would time the rest against. */
spmv_status find_rank_group(struct rank_group *like, const spmv_team *team, void *room,
                            const struct analysis *analysis, const struct recipe *first);

#endif
