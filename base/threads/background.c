#include "base/threads/background.h"

#include "base/error.h"
#include "base/threads/threads.h"
#include "templates/cpu/traps.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* LLVM expects the stack that a program's first thread usually has. */
enum { STACK_BYTES = 8 << 20 };

/* This guards the list of errands. No errand ever locks it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct background *errands;
static bool exiting;
static atomic_int running;

static _Thread_local struct background *own_errand;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

static void orphan_errands(void) {
  for (; errands; errands = errands->next)
    errands->orphaned = true;
  running = 0;
  unlock();
}

/* This runs at exit, so that no errand is inside LLVM when that is torn down, and no cache entry is
 * left half written. */
static void stop_errands(void) {
  lock();
  exiting = true;
  for (struct background *errand = errands; errand; errand = errand->next)
    errand->cancelled = true;
  for (struct background *errand = errands; errand; errand = errand->next)
    while (!errand->done)
      poll(NULL, 0, 1);
  unlock();
}

void background_stop_first(void) { atexit(stop_errands); }

/* glibc's hook for the destructors of thread_local objects in C++. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *library);

static void stop_errands_of_main(void *unused) {
  (void)unused;
  stop_errands();
}

/* An errand may be loading LLVM when the program exits, and LLVM's exit handlers would then run
 * before this file's. The exiting thread's own destructors run before any handler, so the main
 * thread is given one. Another thread may end without the process doing so, and gets none. */
static void watch_main_thread(void) {
  static _Thread_local bool watched;
  if (!watched && gettid() == getpid())
    watched = __cxa_thread_atexit_impl(stop_errands_of_main, NULL, &errands) == 0;
}

__attribute__((constructor)) static void watch_the_process(void) {
  pthread_atfork(lock, unlock, orphan_errands);
  background_stop_first();
  watch_main_thread();
}

static void *run(void *errand) {
  own_errand = errand;
  set_float_mode(without_traps(float_mode()));
  own_errand->work(own_errand->argument);
  running--;
  own_errand->done = true;
  return NULL;
}

spmv_status background_start(struct background *errand, void (*work)(void *), void *argument) {
  watch_main_thread();
  lock();
  *errand = (struct background){work, argument, .cancelled = exiting, .next = errands};
  running++;
  int error = start_thread(&errand->thread, run, errand, STACK_BYTES);
  if (error)
    running--;
  else
    errands = errand;
  unlock();
  return error ? FAIL(SPMV_ERROR_MEMORY, "cannot start a thread: %s", strerror(error)) : SPMV_OK;
}

bool background_wait(struct background *errand, bool cancel) {
  if (errand->orphaned)
    return false;
  if (cancel)
    errand->cancelled = true;
  pthread_join(errand->thread, NULL);
  lock();
  struct background **link = &errands;
  while (*link != errand)
    link = &(*link)->next;
  *link = errand->next;
  unlock();
  return true;
}

bool in_background(void) { return own_errand; }

bool background_is_cancelled(void) { return own_errand && own_errand->cancelled; }

int background_threads(void) { return running; }
