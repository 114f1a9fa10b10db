/* spmv-jit for a team of processes, or ranks, each with its own block of a distributed matrix. This
 * needs only one kind of message, so any transport will do. With MPI, use spmv_jit_mpi.h, which
 * supplies it. */
#ifndef SPMV_JIT_TEAM_H
#define SPMV_JIT_TEAM_H

#include "spmv_jit.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* This rank's place in the team, and its way to communicate. The caller owns it, and the library
 * uses it only during a call. */
typedef struct spmv_team {
  int rank, size;
  int cores; /* the most threads for this rank unless the options give a number; 0 for no limit */

  /* All ranks call this with the same count. It replaces the bytes by their bitwise OR over all
   * ranks. Returns NULL, or the reason that it could not. */
  const char *(*combine)(void *context, void *bytes, size_t count);
  void *context;
} spmv_team;

/* Both are collective. They behave as spmv_mpi_compile and spmv_mpi_tune do; see spmv_jit_mpi.h. */
spmv_plan *spmv_team_compile(const spmv_matrix *block, const char *options, const spmv_team *team);
spmv_status spmv_team_tune(spmv_plan *plan, const spmv_team *team);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
