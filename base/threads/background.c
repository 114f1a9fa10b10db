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

/* This guards the list of jobs. No job ever locks it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct background *jobs;
static bool exiting;
static atomic_int running;

static _Thread_local struct background *own_job;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

static void orphan_jobs(void) {
  for (; jobs; jobs = jobs->next)
    jobs->orphaned = true;
  running = 0;
  unlock();
}

/* This runs at exit, so that no job is inside LLVM when that is torn down, and no cache entry is
 * left half written. */
static void stop_jobs(void) {
  lock();
  exiting = true;
  for (struct background *job = jobs; job; job = job->next)
    job->cancelled = true;
  for (struct background *job = jobs; job; job = job->next)
    while (!job->done)
      poll(NULL, 0, 1);
  unlock();
}

void background_stop_first(void) { atexit(stop_jobs); }

/* glibc's hook for the destructors of thread_local objects in C++. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *library);

static void stop_jobs_of_main(void *unused) {
  (void)unused;
  stop_jobs();
}

/* A job may be loading LLVM when the program exits, and LLVM's exit handlers would then run before
 * this file's. The exiting thread's own destructors run before any handler, so the main thread is
 * given one. Another thread may end without the process doing so, and gets none. */
static void watch_main_thread(void) {
  static _Thread_local bool watched;
  if (!watched && gettid() == getpid())
    watched = __cxa_thread_atexit_impl(stop_jobs_of_main, NULL, &jobs) == 0;
}

__attribute__((constructor)) static void watch_the_process(void) {
  pthread_atfork(lock, unlock, orphan_jobs);
  background_stop_first();
  watch_main_thread();
}

static void *run(void *job) {
  own_job = job;
  set_float_mode(without_traps(float_mode()));
  own_job->work(own_job->argument);
  running--;
  own_job->done = true;
  return NULL;
}

spmv_status background_start(struct background *job, void (*work)(void *), void *argument) {
  watch_main_thread();
  lock();
  *job = (struct background){work, argument, .cancelled = exiting, .next = jobs};
  running++;
  int error = start_thread(&job->thread, run, job, STACK_BYTES);
  if (error)
    running--;
  else
    jobs = job;
  unlock();
  return error ? FAIL(SPMV_ERROR_MEMORY, "cannot start a thread: %s", strerror(error)) : SPMV_OK;
}

bool background_wait(struct background *job, bool cancel) {
  if (job->orphaned)
    return false;
  if (cancel)
    job->cancelled = true;
  pthread_join(job->thread, NULL);
  lock();
  struct background **link = &jobs;
  while (*link != job)
    link = &(*link)->next;
  *link = job->next;
  unlock();
  return true;
}

bool in_background(void) { return own_job; }

bool background_is_cancelled(void) { return own_job && own_job->cancelled; }

int background_threads(void) { return running; }
