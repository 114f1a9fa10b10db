/* The host program's OpenMP runtime, if it has one.
 *
 * The library links none, since merely loading one may bind the calling thread to a single core. It
 * never opens a parallel region either, since OpenMP cannot be asked whether that would start a
 * team. It only follows what the host has told its own runtime. */
#ifndef SPMV_BASE_THREADS_OPENMP_H
#define SPMV_BASE_THREADS_OPENMP_H

#include <sched.h>
#include <stdbool.h>

/* Looks for a runtime among the libraries that have been loaded since the last look. The other
 * functions answer for the one that has been found. */
void openmp_look(void);

/* The threads that the calling thread's next region would have, or 0 if there is no runtime. */
int openmp_threads(void);

bool openmp_in_parallel(void);

/* Adds the cores among which the runtime binds its threads, if it does. */
void openmp_add_cores(cpu_set_t *cores);

#endif
