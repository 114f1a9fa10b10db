/* The host program's OpenMP runtime, if it has one.
 *
 * The library links none, since merely loading one may bind the calling thread to a single core.
 * OpenMP cannot be asked whether a parallel region would start a team, so it opens one only if the
 * environment has SPMV_JIT_THREADS=openmp. Otherwise it only follows what the host has told its own
 * runtime. */
#ifndef SPMV_BASE_THREADS_OPENMP_H
#define SPMV_BASE_THREADS_OPENMP_H

#include "base/threads/pool.h"

#include <sched.h>
#include <stdbool.h>

/* Looks for a runtime among the libraries that have been loaded since the last look. The other
 * functions answer for the one that has been found. */
void openmp_look(void);

/* The threads that the calling thread's next region would have, or 0 if there is no runtime. */
int openmp_threads(void);

bool openmp_in_parallel(void);

/* Does what pool_run does on the host's team, if that has been asked for. Otherwise it returns
 * false. */
bool openmp_run(pool_task *task, void *context, int seats);

/* Adds the cores among which the runtime binds its threads, if it does. */
void openmp_add_cores(cpu_set_t *cores);

#endif
