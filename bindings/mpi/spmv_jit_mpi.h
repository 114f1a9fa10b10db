/* spmv-jit across MPI ranks. Each rank plans its own local block and gets an ordinary plan; halos
 * stay the caller's business.
 *
 *     spmv_plan *plan = spmv_mpi_compile(block, "tune=online", comm);
 *     for (...) {
 *       spmv_apply(plan, 1.0, x, 0.0, y);
 *       spmv_mpi_tune(plan, comm);
 *     }
 *
 * THE TWO CALLS HERE ARE COLLECTIVE over the communicator. Nothing else is: products, updates,
 * spmv_plan_info and spmv_plan_free send no message. */
#ifndef SPMV_JIT_MPI_H
#define SPMV_JIT_MPI_H

#include <mpi.h>
#include <spmv_jit.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* This is collective. Ranks that need the same kernel compile it once. A block may be empty. If any
 * rank fails, even just by giving a NULL block, all return NULL with its error.
 *
 * `tune`, `candidates` and `experiments` must be the same on all ranks. Under tune=measure, the
 * experiments are made before this returns. Unless `threads` or OMP_NUM_THREADS is given, ranks
 * that share cores divide them. */
spmv_plan *spmv_mpi_compile(const spmv_matrix *block, const char *options, MPI_Comm comm);

/* This is collective, and is for tune=online. Call it once an iteration, the same number of times
 * on all ranks. It compiles the next round's candidates when all ranks have timed theirs in their
 * own products. When spmv_plan_info(plan, "tuning") is "done", it returns at once and sends
 * nothing. */
spmv_status spmv_mpi_tune(spmv_plan *plan, MPI_Comm comm);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
