#include "base/threads/lock.h"

/* A thread that holds any lock is a reader of this gate, and a fork is its writer. The writer is
 * preferred, or busy threads could put a fork off for ever. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local int locks_held;

void lock_acquire(struct lock *lock) {
  if (locks_held++ == 0)
    pthread_rwlock_rdlock(&gate);
  pthread_mutex_lock(&lock->mutex);
}

void lock_release(struct lock *lock) {
  pthread_mutex_unlock(&lock->mutex);
  if (--locks_held == 0)
    pthread_rwlock_unlock(&gate);
}

/* A fork from under a lock, such as one by a driver that is starting, cannot wait for itself. */
static void close_gate(void) {
  if (locks_held == 0)
    pthread_rwlock_wrlock(&gate);
}

static void open_gate(void) {
  if (locks_held == 0)
    pthread_rwlock_unlock(&gate);
}

/* The gate may count waiting threads that the child does not have, so the child gets a new one. */
static void renew_gate(void) {
  gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  if (locks_held > 0)
    pthread_rwlock_rdlock(&gate);
}

__attribute__((constructor)) static void watch_for_forks(void) {
  pthread_atfork(close_gate, open_gate, renew_gate);
}
