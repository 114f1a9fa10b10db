#include "base/pool.h"

#include "base/clock.h"
#include "base/common.h"
#include "base/threads.h"

#include <linux/futex.h>
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A thread spins for about as long as waking it would take, and then sleeps. After the first few
 * microseconds of that, it offers its core to any other thread that wants it. */
static const double spin_seconds = 50e-6, selfish_seconds = 5e-6;

/* After a thread could not be started, no other is tried for this long. */
static const double retry_seconds = 1;

/* Tasks need little stack, and a thousand default stacks would exhaust a limited address space. */
enum { STACK_BYTES = 512 << 10 };

/* The caller moves a worker from IDLE to INVITED, and back if it is still so at the end. The worker
 * moves itself to WORKING, and then to IDLE. AWAITED is WORKING, with the caller asleep. */
enum { IDLE, INVITED, WORKING, AWAITED };

struct worker {
  _Alignas(64) atomic_int state;
  atomic_int asleep;
  pool_task *task;
  void *context;
  int seat;

  /* The worker never looks at this, so it lies in another cache line than the one it spins on. */
  _Alignas(64) atomic_bool hired;
  /* Whoever has hired the worker owns these. */
  bool started;
  pthread_t thread;
  int avoided_cpu;
};

static struct worker workers[MOST_THREADS - 1];
static atomic_int workers_started;
static _Atomic double next_start;

/* A forked child has none of the threads, and starts its own when it needs them. */
static void forget_workers(void) {
  memset(workers, 0, sizeof workers);
  workers_started = 0;
}

static void watch_for_forks(void) { pthread_atfork(NULL, NULL, forget_workers); }

static void sleep_while(atomic_int *word, int value) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
}

static void wake(atomic_int *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

/* Returns whether the worker reached the state before the time to spin was up. */
static bool spin_until(const struct worker *worker, int state) {
  enum { SPINS_PER_LOOK = 64 }; /* A look at the clock costs as much as a few spins. */
  double start = 0;
  for (int spins = 1; atomic_load_explicit(&worker->state, memory_order_acquire) != state;
       spins++) {
    relax();
    if (spins % SPINS_PER_LOOK)
      continue;
    if (spins == SPINS_PER_LOOK)
      start = clock_seconds();
    const double spent = clock_seconds() - start;
    if (spent > spin_seconds)
      return false;
    if (spent > selfish_seconds)
      sched_yield();
  }
  return true;
}

static void *serve(void *argument) {
  struct worker *worker = argument;
  pthread_setname_np(pthread_self(), "spmv-jit");
  for (;;) {
    if (!spin_until(worker, INVITED)) {
      worker->asleep = true;
      if (worker->state != INVITED)
        sleep_while(&worker->asleep, true);
      worker->asleep = false;
    }
    if (!atomic_compare_exchange_strong(&worker->state, &(int){INVITED}, WORKING))
      continue;
    worker->task(worker->context, worker->seat);
    if (atomic_exchange(&worker->state, IDLE) == AWAITED)
      wake(&worker->state);
  }
  return NULL;
}

static bool start(struct worker *worker) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_for_forks);
  if (clock_seconds() < next_start)
    return false;
  if (start_thread(&worker->thread, serve, worker, STACK_BYTES) != 0) {
    next_start = clock_seconds() + retry_seconds;
    return false;
  }
  pthread_detach(worker->thread);
  worker->avoided_cpu = -1;
  workers_started++;
  return worker->started = true;
}

/* Linux often wakes a thread on the CPU of the one that woke it, above all in a virtual machine,
 * and moves it only milliseconds later. So a worker may run wherever its caller may, except where
 * the caller now is. */
static void keep_apart(struct worker *worker) {
  const int cpu = sched_getcpu();
  cpu_set_t allowed;
  if (cpu == worker->avoided_cpu || cpu < 0)
    return;
  worker->avoided_cpu = cpu;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return;
  CPU_CLR((size_t)cpu, &allowed);
  if (CPU_COUNT(&allowed) > 0)
    pthread_setaffinity_np(worker->thread, sizeof allowed, &allowed);
}

static void invite(struct worker *worker, pool_task *task, void *context, int seat) {
  keep_apart(worker);
  worker->task = task;
  worker->context = context;
  worker->seat = seat;
  worker->state = INVITED;
  if (worker->asleep && atomic_exchange(&worker->asleep, false))
    wake(&worker->asleep);
}

static void dismiss(struct worker *worker) {
  if (worker->state != IDLE &&
      !atomic_compare_exchange_strong(&worker->state, &(int){INVITED}, IDLE) &&
      !spin_until(worker, IDLE) &&
      atomic_compare_exchange_strong(&worker->state, &(int){WORKING}, AWAITED))
    while (worker->state == AWAITED)
      sleep_while(&worker->state, AWAITED);
  atomic_store_explicit(&worker->hired, false, memory_order_release);
}

/* Callers that overlap share the same few workers, since more would not find more cores. */
void pool_run(pool_task *task, void *context, int seats) {
  const int64_t available = smaller(larger(seats, omp_get_max_threads()) - 1, COUNT_OF(workers));
  struct worker *hired[seats];
  int count = 0;
  for (struct worker *worker = workers; count + 1 < seats && worker < workers + available;
       worker++) {
    if (atomic_exchange(&worker->hired, true))
      continue;
    if (!worker->started && !start(worker)) {
      worker->hired = false;
      break;
    }
    hired[count++] = worker;
    invite(worker, task, context, count);
  }
  task(context, 0);
  for (int i = 0; i < count; i++)
    dismiss(hired[i]);
}

int pool_size(void) { return workers_started; }
