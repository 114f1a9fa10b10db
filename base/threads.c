#include "base/threads.h"

#include "base/background.h"

#include <omp.h>
#include <pthread.h>

/* Some 30 microseconds of the lightest pass, which is what waking a sleeping thread costs. */
enum { ITEMS_PER_THREAD = 32768 };

/* libgomp's pool does not survive a fork: a child that used it would wait for ever. */
static bool forked;
static void note_fork(void) { forked = true; }
__attribute__((constructor)) static void watch_for_forks(void) {
  pthread_atfork(NULL, NULL, note_fork);
}

void forget_fork(void) { forked = false; }

int usable_threads(int64_t wanted) {
  if (wanted == 1 || forked || in_background() || omp_in_parallel())
    return 1;
  return wanted ? (int)wanted : omp_get_max_threads();
}

int threads_for_pass(int64_t wanted, int64_t items) {
  return (int)clamp(items / ITEMS_PER_THREAD, 1, usable_threads(wanted));
}
