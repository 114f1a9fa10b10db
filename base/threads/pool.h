/* The library's own worker threads. Workers are invited to a task, and none has to come: the caller
 * does the task too, and afterwards withdraws the invitations that were not taken up. So a caller
 * never waits for a thread that has not started, as it would at OpenMP's barrier. */
#ifndef SPMV_BASE_THREADS_POOL_H
#define SPMV_BASE_THREADS_POOL_H

/* The caller's seat is 0. A task must be complete once that seat, and each other that has begun,
 * has returned. */
typedef void pool_task(void *context, int seat);

/* Invites a worker to each of the seats from 1 to `seats` - 1, as far as workers are free or can be
 * started, and takes seat 0. Workers pass the invitations on, so the caller makes only a few
 * itself. Any number of threads may call this at once. */
void pool_run(pool_task *task, void *context, int seats);

/* Tells the core that this is one turn of a loop that only waits. */
static inline void relax(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("yield");
#endif
}

#endif
