/* Chooses kernels across ranks, by Suda's method of parallel experiments. Ranks with similar
 * matrices form a group, and share the candidates out. Each rank times its own candidate against a
 * reference that is the same for the whole group. At the end, every rank tries the best one. */
#ifndef SPMV_RUNTIME_TUNE_DISTRIBUTED_EXPERIMENTS_H
#define SPMV_RUNTIME_TUNE_DISTRIBUTED_EXPERIMENTS_H

#include "spmv_jit_team.h"

#include <stdbool.h>

/* One rank's state during the experiments. It belongs to that rank's plan. */
struct experiments;

/* Returns NULL on failure. */
struct experiments *experiments_create(int ranks);
void experiments_free(struct experiments *experiments);

/* This is collective. The first step analyses the block and gives the plan its first specialised
 * kernel. Each later one, if every rank has done its timing, ends a round and begins the next. The
 * last frees plan->experiments. All ranks send the same sequence of messages, even if one of them
 * fails. */
spmv_status experiments_step(spmv_plan *plan, const spmv_team *team);

#endif
