#include "base/threads/governor.h"

#include "base/common.h"
#include "base/threads/background.h"
#include "base/threads/threads.h"

#include <math.h>

#define READ(field) atomic_load_explicit(&governor->field, memory_order_relaxed)
#define WRITE(field, value) atomic_store_explicit(&governor->field, value, memory_order_relaxed)

/* Threads must save a tenth of the time, since the cores that they take have other uses. */
static const double least_saving = 0.1;

/* A trial may lose about as much as it costs to start or wake threads and to fill their caches. */
static const double overdraft_seconds = 200e-6;

/* Savings are kept up to about one of the scheduler's time slices, and a few runs. So threads that
 * have been paying survive one interruption, but not a series. */
static const double most_savings_seconds = 5e-3, most_savings_runs = 4;

/* A rest lasts 4 times the loss that caused it, and that factor doubles with each further loss. */
enum { FIRST_REST = 4, MOST_DOUBLINGS = 6 };
static const double longest_rest_seconds = 1;

int governed_threads(const struct governor *governor, int threads) {
  threads = usable_threads(larger(threads, 1));
  if (!governor || threads == 1)
    return threads;
  if (governor->follows_host)
    threads = (int)smaller(threads, host_thread_limit());
  return (int)larger(threads >> READ(halvings), 1);
}

/* A small move toward each sample finds their median, which an interrupted run cannot drag away. */
static double follow_median(double median, double sample) {
  const double factor = 1.06;
  if (median == 0 || sample < median / 2)
    return sample; /* The first run has cold caches, and no interruption makes a run shorter. */
  return sample > median ? median * factor : median / factor;
}

static void pass_time(struct governor *governor, double seconds) {
  const int halvings = READ(halvings);
  if (halvings == 0)
    return;
  const double left = READ(rest_left) - seconds;
  WRITE(rest_left, left);
  if (left > 0)
    return;
  WRITE(halvings, halvings - 1);
  WRITE(balance, 0);
  WRITE(rest_left,
        most_savings_seconds); /* This is how long the trial lasts, if more can follow. */
}

/* A compile in the background takes a core too, but ends so soon that a long rest would outlast it.
 */
static void start_rest(struct governor *governor, double loss) {
  const int failures = background_threads() ? 0 : READ(failures);
  WRITE(rest_left, fmin(loss * (FIRST_REST << failures), longest_rest_seconds));
  WRITE(failures, (int)smaller(failures + 1, MOST_DOUBLINGS));
  WRITE(halvings, (int)smaller(READ(halvings) + 1, bit_length(MOST_THREADS)));
  WRITE(balance, 0);
}

void governor_note_shared_run(struct governor *governor, double seconds, double alone) {
  alone = alone > 0 ? follow_median(READ(alone), alone) : READ(alone);
  if (alone == 0)
    return;
  const double most = most_savings_seconds + most_savings_runs * alone,
               balance = READ(balance) + (1 - least_saving) * alone - seconds;
  WRITE(alone, alone);
  if (balance < -overdraft_seconds) {
    start_rest(governor, -balance);
    return;
  }
  WRITE(balance, fmin(balance, most));
  if (balance >= most && READ(halvings) == 0)
    WRITE(failures, 0);
  pass_time(governor, seconds);
}

void governor_note_lone_run(struct governor *governor) { pass_time(governor, READ(alone)); }

void governor_restart(struct governor *governor) {
  WRITE(halvings, 0);
  WRITE(failures, 0);
  WRITE(alone, 0);
  WRITE(balance, 0);
}
