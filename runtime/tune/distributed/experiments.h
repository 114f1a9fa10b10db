/* Chooses kernels across ranks, by Suda's method of parallel experiments. Ranks with similar
 * matrices form a group, and share the candidates out. Each rank times its own candidate against a
 * reference that is the same for the whole group. At the end, every rank tries the best one. */
#ifndef SPMV_RUNTIME_TUNE_DISTRIBUTED_EXPERIMENTS_H
#define SPMV_RUNTIME_TUNE_DISTRIBUTED_EXPERIMENTS_H

#include "runtime/tune/live_timing.h"
#include "spmv_jit_team.h"

/* One rank's state during the experiments. It belongs to that rank's plan. */
struct experiments;

/* `tuned` is the product itself under tune=model, and otherwise a live timing of it. The
 * experiments keep a reference to that. Returns NULL on failure. */
struct experiments *experiments_create(struct product *product, struct linop *tuned, int ranks);
void experiments_free(struct experiments *experiments);

/* This is collective. The first tick analyses the block and gives the product its first specialised
 * kernel. Each later one, if every rank has done its timing, ends a round and begins the next. All
 * ranks send the same sequence of messages, even if one of them fails. `usable` is the plan's
 * operator, or NULL if it has no values; if that is no longer the one being tuned, this rank only
 * communicates. */
spmv_status experiments_advance(struct experiments *experiments, const spmv_team *team,
                                struct linop *usable, bool *finished);

/* Whether this rank's next products are needed for a timing. */
bool experiments_are_timing(const struct experiments *experiments);

#endif
