/* A governor decides how many of its threads a loop that runs again and again should use.
 *
 * More threads pay only while they have cores to run on, and that changes as other processes and
 * other libraries' threads come and go. So each run is compared with what the caller alone would
 * have taken, and the gains and losses go into an account. When the account is overdrawn, the loop
 * halves its threads and rests, for several times as long as it lost. Then it tries again.
 *
 * A governor starts zeroed. Runs may overlap; one may then lose another's entry, which is harmless.
 */
#ifndef SPMV_BASE_THREADS_GOVERNOR_H
#define SPMV_BASE_THREADS_GOVERNOR_H

#include <stdatomic.h>
#include <stdbool.h>

struct governor {
  /* Whether to stay within host_thread_limit(), which the program may lower at any time. The owner
   * sets this unless the caller asked for a number of threads. */
  bool follows_host;

  atomic_int halvings;
  atomic_int failures;      /* the number of rests since threads last paid well */
  _Atomic double alone;     /* the median of the seconds that a run would take on one thread */
  _Atomic double balance;   /* the seconds gained since the number of threads changed */
  _Atomic double rest_left; /* the seconds of running until the threads are doubled again */
};

/* How many of `threads` the next run should use. The governor may be NULL. */
int governed_threads(const struct governor *governor, int threads);

/* Enters a run on several threads that took `seconds`. `alone` is how long the caller would have
 * taken for all of it at the pace at which it did its own share, or 0 if it had no share. */
void governor_note_shared_run(struct governor *governor, double seconds, double alone);

/* Enters a run on one thread, which need not be timed. */
void governor_note_lone_run(struct governor *governor);

/* Forgets all the runs so far. */
void governor_restart(struct governor *governor);

#endif
