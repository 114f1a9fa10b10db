#include "base/threads/pool.h"

#include "base/clock.h"
#include "base/common.h"
#include "base/threads/openmp.h"
#include "base/threads/threads.h"

#include <linux/futex.h>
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

/* Each thread invites this many others, so that 128 are at work after four rounds of waking. */
enum { GUESTS = 4 };

/* An offer of the core that lasts this long was taken by a thread that keeps it for a whole time
 * slice, as one of OpenMP's does while it spins. A worker that has yielded to it cannot be woken,
 * whereas one that sleeps gets the core back as soon as it is invited. So it then sleeps without
 * spinning, for the second time. */
static const double lost_core_seconds = 500e-6, crowded_seconds = 0.1;

/* A host that has finished its own share stays awake for about a time slice while a guest works. */
static const double watch_seconds = 4e-3;

/* One call of pool_run. */
struct meeting {
  pool_task *task;
  void *context;
  int seats, workers; /* Only that many of the first workers may be hired. */
  int cpu;            /* where the caller is, or -1 */
  const cpu_set_t *other_cores;
};

/* The host of a worker is the thread that invites it. The host moves it from IDLE to INVITED, and
 * back if it is still so at the end. The worker moves itself to WORKING, and then to IDLE. AWAITED
 * is WORKING, with the host asleep. An invitation to no task tells it to end. */
enum { IDLE, INVITED, WORKING, AWAITED };

struct worker {
  _Alignas(64) atomic_int state;
  atomic_int asleep;
  struct meeting meeting;
  int seat;

  /* The worker never looks at this, so it lies in another cache line than the one it spins on. */
  _Alignas(64) atomic_bool hired;
  _Atomic clockid_t clock; /* of its processor time, or 0 if there is none */
  /* Whoever has hired the worker owns these. */
  bool started;
  pthread_t thread;
  int avoided_cpu;
};

static struct worker workers[MOST_THREADS - 1];
static _Atomic double next_start;

/* The most workers that any one call has wanted. Callers that overlap share those, since more would
 * not find more cores. */
static atomic_int most_wanted;

/* The living threads that have used the pool. Each has a value for the key. */
static atomic_int callers;
static pthread_key_t caller_key;
static _Thread_local bool is_counted;

static void sleep_while(atomic_int *word, int value) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
}

static void wake(atomic_int *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

/* Returns whether the worker reached the state before the time to spin was up. */
static bool spin_until(const struct worker *worker, int state) {
  static _Thread_local double crowded_until;
  enum { SPINS_PER_LOOK = 64 }; /* A look at the clock costs as much as a few spins. */
  double start = 0;
  for (int spins = 1; atomic_load_explicit(&worker->state, memory_order_acquire) != state;
       spins++) {
    relax();
    if (spins % SPINS_PER_LOOK)
      continue;
    const double now = clock_seconds();
    if (spins == SPINS_PER_LOOK)
      start = now;
    if (now - start > (now < crowded_until ? selfish_seconds : spin_seconds))
      return false;
    if (now - start <= selfish_seconds)
      continue;
    sched_yield();
    if (clock_seconds() - now > lost_core_seconds)
      crowded_until = clock_seconds() + crowded_seconds;
  }
  return true;
}

static void take_seat(const struct meeting *meeting, int seat);

static void *serve(void *argument) {
  struct worker *worker = argument;
  pthread_setname_np(pthread_self(), "spmv-jit");
  is_counted = true; /* It must not keep the pool alive by a loop of its own. */
  for (;;) {
    if (!spin_until(worker, INVITED)) {
      worker->asleep = true;
      if (worker->state != INVITED)
        sleep_while(&worker->asleep, true);
      worker->asleep = false;
    }
    if (!atomic_compare_exchange_strong(&worker->state, &(int){INVITED}, WORKING))
      continue;
    if (!worker->meeting.task)
      return NULL;
    take_seat(&worker->meeting, worker->seat);
    if (atomic_exchange(&worker->state, IDLE) == AWAITED)
      wake(&worker->state);
  }
}

static bool start(struct worker *worker) {
  if (clock_seconds() < next_start)
    return false;
  if (start_thread(&worker->thread, serve, worker, STACK_BYTES) != 0) {
    next_start = clock_seconds() + retry_seconds;
    return false;
  }
  clockid_t clock = 0;
  pthread_getcpuclockid(worker->thread, &clock);
  worker->clock = clock;
  worker->avoided_cpu = -1;
  return worker->started = true;
}

/* Linux often wakes a thread on the CPU of the one that woke it, above all in a virtual machine,
 * and moves it only milliseconds later. So a worker may run wherever its caller may, except where
 * the caller now is. */
static void keep_apart(struct worker *worker, const struct meeting *meeting) {
  if (meeting->cpu == worker->avoided_cpu || meeting->cpu < 0)
    return;
  worker->avoided_cpu = meeting->cpu;
  if (CPU_COUNT(meeting->other_cores) > 0)
    pthread_setaffinity_np(worker->thread, sizeof *meeting->other_cores, meeting->other_cores);
}

static void invite(struct worker *worker, const struct meeting *meeting, int seat) {
  worker->meeting = *meeting;
  worker->seat = seat;
  worker->state = INVITED;
  if (worker->asleep && atomic_exchange(&worker->asleep, false))
    wake(&worker->asleep);
}

static double seconds_used(const struct worker *worker) {
  const clockid_t clock = worker->clock;
  return clock ? read_clock(clock) : 0;
}

/* Whether some thread of this process is busy besides the caller and the workers. Linux counts a
 * running thread's time only at each tick, so the answer is kept for several of those. */
static bool has_busy_company(void) {
  const double kept_seconds = 20e-3, busy_share = 0.25;
  static _Thread_local double asked_at, used_then;
  static _Thread_local bool answer;
  const double now = clock_seconds();
  if (now - asked_at < kept_seconds)
    return answer;
  double used = -read_clock(CLOCK_THREAD_CPUTIME_ID);
  for (const struct worker *worker = workers; worker < workers + most_wanted; worker++)
    used -= seconds_used(worker);
  used += read_clock(CLOCK_PROCESS_CPUTIME_ID);
  answer = asked_at > 0 && used - used_then > busy_share * (now - asked_at);
  asked_at = now;
  used_then = used;
  return answer;
}

/* The next invitation sends the worker away again. */
static void lend_core(struct worker *worker) {
  const int cpu = sched_getcpu();
  cpu_set_t here;
  if (cpu < 0)
    return;
  CPU_ZERO(&here);
  CPU_SET((size_t)cpu, &here);
  pthread_setaffinity_np(worker->thread, sizeof here, &here);
  worker->avoided_cpu = -1;
}

/* A worker that shares its core with a spinning thread, such as one of OpenBLAS's, may lose it for
 * a time slice in the middle of a part. It is then brought here to finish. If the host only slept,
 * it would wait for that slice, and Linux would move the spinning thread to the host's core.
 *
 * Where the core is another process's, the wait is left to tell the governor to give it up. */
static void watch_over(struct worker *worker) {
  if (!has_busy_company())
    return;
  for (const double end = clock_seconds() + watch_seconds; clock_seconds() < end;) {
    const double before = seconds_used(worker);
    if (spin_until(worker, IDLE))
      return;
    if (seconds_used(worker) == before) {
      lend_core(worker);
      return;
    }
  }
}

static void dismiss(struct worker *worker) {
  if (worker->state != IDLE &&
      !atomic_compare_exchange_strong(&worker->state, &(int){INVITED}, IDLE) &&
      !spin_until(worker, IDLE)) {
    watch_over(worker);
    if (atomic_compare_exchange_strong(&worker->state, &(int){WORKING}, AWAITED))
      while (worker->state == AWAITED)
        sleep_while(&worker->state, AWAITED);
  }
  atomic_store_explicit(&worker->hired, false, memory_order_release);
}

/* A seat has the same worker at every call, unless calls overlap. So its data stays in that core's
 * cache, and near it in memory. Returns NULL if no worker is free, or none can be started. */
static struct worker *hire(const struct meeting *meeting, int seat) {
  for (int i = 0; i < meeting->workers; i++) {
    struct worker *worker = &workers[(seat - 1 + i) % meeting->workers];
    if (atomic_exchange(&worker->hired, true))
      continue;
    if (worker->started || start(worker))
      return worker;
    worker->hired = false;
    break;
  }
  return NULL;
}

/* The seats form a tree. Each thread invites the seats below its own, and waits for them. */
static void take_seat(const struct meeting *meeting, int seat) {
  struct worker *guests[GUESTS];
  int count = 0;
  for (int next = GUESTS * seat + 1;
       count < GUESTS && next < meeting->seats && (guests[count] = hire(meeting, next));
       next++, count++) {
    keep_apart(guests[count], meeting);
    invite(guests[count], meeting, next);
  }
  meeting->task(meeting->context, seat);
  for (int i = 0; i < count; i++)
    dismiss(guests[i]);
}

/* A process lives as long as any of its threads does. So the workers end with their last caller,
 * which may be a `main` that has called pthread_exit. A worker that is hired has a new caller. */
static void forget_caller(void *unused) {
  (void)unused;
  is_counted = false;
  if (--callers > 0)
    return;
  for (struct worker *worker = workers; worker < workers + most_wanted; worker++) {
    if (atomic_exchange(&worker->hired, true))
      continue;
    if (worker->started) {
      invite(worker, &(struct meeting){0}, 0);
      pthread_join(worker->thread, NULL);
    }
    worker->started = false;
    worker->clock = 0;
    worker->state = IDLE;
    worker->hired = false;
  }
}

/* A forked child has none of the threads, and starts its own when it needs them. */
static void forget_workers(void) {
  memset(workers, 0, (size_t)most_wanted * sizeof *workers);
  callers = is_counted;
}

static bool has_key;

static void watch_callers(void) {
  has_key = pthread_key_create(&caller_key, forget_caller) == 0 &&
            pthread_atfork(NULL, NULL, forget_workers) == 0;
}

/* Returns false if the caller's end could not be watched for, so that it must work alone. */
static bool count_caller(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_callers);
  is_counted = has_key && pthread_setspecific(caller_key, &callers) == 0;
  callers += is_counted;
  return is_counted;
}

void pool_run(pool_task *task, void *context, int seats) {
  if (openmp_run(task, context, seats))
    return;
  int available = most_wanted;
  while (available < seats - 1)
    if (atomic_compare_exchange_weak(&most_wanted, &available, seats - 1))
      available = seats - 1;
  if (!is_counted && !count_caller())
    available = 0;
  /* Asking which cores may be used is a system call, so it is done again only after a change. The
   * meeting has a copy, since its task may call this again. */
  static _Thread_local cpu_set_t known_cores;
  static _Thread_local int known_cpu = -1, known_workers;
  const int cpu = sched_getcpu();
  if (cpu >= 0 && (cpu != known_cpu || available > known_workers)) {
    known_cores = usable_cores();
    CPU_CLR((size_t)cpu, &known_cores);
    known_cpu = cpu;
    known_workers = available;
  }
  const cpu_set_t other_cores = known_cores;
  take_seat(&(struct meeting){task, context, seats, available, cpu, &other_cores}, 0);
}
