/* Choosing kernels across ranks, by parallel experiments (Suda). Ranks with like blocks deal the
 * candidates out, each times its own against a reference that they share, and all try the best. */
#ifndef SPMV_RUNTIME_TUNE_DISTRIBUTED_EXPERIMENTS_H
#define SPMV_RUNTIME_TUNE_DISTRIBUTED_EXPERIMENTS_H

#include "spmv_jit_team.h"

#include <stdbool.h>

struct experiments;

/* NULL on failure. */
struct experiments *experiments_create(int ranks);
void experiments_free(struct experiments *experiments);

/* Collective. The first step analyses the block and gives the plan its first specialised kernel.
 * Each later one, if every rank has done its timing, ends a round and begins the next. The last
 * frees plan->experiments. Whatever befalls one rank, all take the same steps. */
spmv_status experiments_step(spmv_plan *plan, const spmv_team *team);

#endif
