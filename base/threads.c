#include "base/threads.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/pool.h"
#include "base/system.h"

#include <omp.h>
#include <signal.h>
#include <stdlib.h>

/* This is some 30 microseconds of the lightest pass, which is what waking a thread costs. */
enum { ITEMS_PER_THREAD = 32768 };

/* A program may start its OpenMP team at any time, so the question is asked again this often. */
static const double seconds_between_looks = 0.02;

int usable_threads(int64_t wanted) {
  if (wanted == 1 || in_background() || omp_in_parallel())
    return 1;
  if (wanted)
    return (int)wanted;
  const int64_t count = smaller(omp_get_max_threads(), MOST_THREADS);
  return (int)(getenv("OMP_NUM_THREADS")
                   ? count
                   : smaller(count, smaller(omp_get_num_procs(), cpu_quota())));
}

int threads_for_pass(int64_t wanted, int64_t items) {
  return items < 2 * ITEMS_PER_THREAD
             ? 1
             : (int)smaller(items / ITEMS_PER_THREAD, usable_threads(wanted));
}

static atomic_bool team_exists;
static _Atomic double next_look;

/* OpenMP's threads do not survive a fork, and a child that used them would wait for ever. */
static void forget_team(void) {
  team_exists = false;
  next_look = 0;
}

__attribute__((constructor)) static void watch_for_forks(void) {
  pthread_atfork(NULL, NULL, forget_team);
}

/* OpenMP cannot be asked whether it has a team. The evidence is that other code in the process uses
 * it, and that there are enough threads besides this library's. A program that has OpenMP bind its
 * threads to cores has said where they should run, and only OpenMP's own would obey. */
static bool finds_openmp_team(void) {
  const struct process_facts process = describe_process();
  if (process.forked)
    return false;
  return omp_get_proc_bind() != omp_proc_bind_false ||
         (process.threads - pool_size() - background_threads() >= omp_get_max_threads() &&
          others_link_to((void *)omp_get_max_threads));
}

bool shares_openmp_team(int threads) {
  /* OpenMP ends the process if it cannot start a thread, so it is not asked for more than usual. */
  if (threads > omp_get_max_threads())
    return false;
  if (!team_exists && clock_seconds() >= next_look) {
    next_look = clock_seconds() + seconds_between_looks;
    team_exists = finds_openmp_team();
  }
  return team_exists;
}

int start_thread(pthread_t *thread, void *(*run)(void *), void *argument, size_t stack_bytes) {
  /* These arise in the thread itself, and a crash handler or a profiler must still see them. */
  static const int own_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF};
  sigset_t blocked, before;
  pthread_attr_t attributes;
  sigfillset(&blocked);
  for (int i = 0; i < COUNT_OF(own_signals); i++)
    sigdelset(&blocked, own_signals[i]);
  pthread_attr_init(&attributes);
  if (stack_bytes)
    pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_sigmask(SIG_SETMASK, &blocked, &before); /* The new thread inherits the mask. */
  const int error = pthread_create(thread, &attributes, run, argument);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  return error;
}
