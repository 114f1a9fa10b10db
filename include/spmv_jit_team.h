/* spmv-jit for a team of processes, or ranks, each with a block of its own. This needs only one
 * kind of message, so any transport will do. With MPI, use spmv_jit_mpi.h, which supplies it. */
#ifndef SPMV_JIT_TEAM_H
#define SPMV_JIT_TEAM_H

#include "spmv_jit.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct spmv_team {
  int rank, size;
  int cores; /* the most threads for this rank unless the options give a number; 0 for no limit */

  /* Called by all ranks with the same count. Replaces the bytes by their bitwise OR over all ranks.
   * Returns NULL, or the reason that it could not. */
  const char *(*combine)(void *context, void *bytes, size_t count);
  void *context;
} spmv_team;

/* Both are collective, and are described with their twins in spmv_jit_mpi.h. */
spmv_plan *spmv_team_compile(const spmv_matrix *block, const char *options, const spmv_team *team);
spmv_status spmv_team_tune(spmv_plan *plan, const spmv_team *team);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
