#include "base/threads/threads.h"

#include "base/system.h"
#include "base/threads/background.h"
#include "base/threads/openmp.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* This is some 30 microseconds of the lightest pass, which is what waking a thread costs. */
enum { ITEMS_PER_THREAD = 32768 };

static _Thread_local int own_limit = MOST_THREADS;

void spmv_set_thread_limit(int threads) {
  own_limit = threads > 0 && threads < MOST_THREADS ? threads : MOST_THREADS;
}

int host_thread_limit(void) {
  const int openmp = openmp_threads();
  return (int)smaller(own_limit, openmp ? openmp : MOST_THREADS);
}

/* The call fails on a machine with more cores than the set can hold. */
cpu_set_t usable_cores(void) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0)
    memset(&cores, 0xff, sizeof cores);
  openmp_add_cores(&cores);
  return cores;
}

/* Whoever sets OMP_NUM_THREADS has chosen, even if there are fewer cores. A runtime has read it
 * already, and may have been told otherwise since. */
int spmv_thread_limit(void) {
  openmp_look();
  const char *variable = getenv("OMP_NUM_THREADS");
  const int64_t chosen = variable ? strtol(variable, NULL, 10) : 0;
  if (chosen > 0)
    return (int)smaller(host_thread_limit(), openmp_threads() ? MOST_THREADS : chosen);
  const cpu_set_t cores = usable_cores();
  return (int)smaller(host_thread_limit(), smaller(CPU_COUNT(&cores), cpu_quota()));
}

/* A program that was linked with OpenMP is followed from its first call. */
__attribute__((constructor)) static void look_for_openmp(void) { openmp_look(); }

int usable_threads(int64_t wanted) {
  if (wanted == 1 || in_background())
    return 1;
  const int threads = wanted ? (int)wanted : spmv_thread_limit();
  return openmp_in_parallel() ? 1 : threads;
}

int threads_for_pass(int64_t wanted, int64_t items) {
  return items < 2 * ITEMS_PER_THREAD
             ? 1
             : (int)smaller(items / ITEMS_PER_THREAD, usable_threads(wanted));
}

/* The program's thread-local storage is carved out of each thread's stack. */
int start_thread(pthread_t *thread, void *(*run)(void *), void *argument, size_t stack_bytes) {
  /* These arise in the thread itself, and a crash handler or a profiler must still see them. */
  static const int own_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF};
  sigset_t blocked, before;
  pthread_attr_t attributes;
  sigfillset(&blocked);
  for (int i = 0; i < COUNT_OF(own_signals); i++)
    sigdelset(&blocked, own_signals[i]);
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes + thread_local_bytes());
  pthread_sigmask(SIG_SETMASK, &blocked, &before); /* The new thread inherits the mask. */
  const int error = pthread_create(thread, &attributes, run, argument);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  return error;
}
