/* Locks that are safe across a fork. A fork waits until no other thread holds one of them, so the
 * child never inherits a lock from a thread that it does not have, or data that is half changed.
 *
 * A thread that holds a lock must not wait for another thread that is about to take one. */
#ifndef SPMV_BASE_THREADS_LOCK_H
#define SPMV_BASE_THREADS_LOCK_H

#include <pthread.h>

/* A zeroed lock is free, and a lock needs no cleaning up. */
struct lock {
  pthread_mutex_t mutex;
};

void lock_acquire(struct lock *lock);
void lock_release(struct lock *lock);

#endif
