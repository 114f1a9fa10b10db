#include "runtime/backends/upgrade.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads/background.h"
#include "codegen/model/ledger.h"

#include <math.h>
#include <stdio.h>

/* A compile in the background takes about this much from the caller's products. A kernel with a
 * matrix's own offsets in it saves the first share of their time. Any other only sheds code that it
 * never runs, and saves the second. */
static const double compile_seconds = 0.05, gain_if_particular = 0.24, gain_otherwise = 0.048;

/* Loading a kernel that is in the cache takes this share of that, so it is tried sooner. */
static const double loading_share = 0.125;

/* A new kernel and the old one then take turns for this many runs, a few at a time. The old one is
 * kept if its best run takes less than this share of the other's. They give the same bits, so the
 * clock changes only the speed. */
enum { TRIAL_RUNS = 48, TURN_RUNS = 4 };
static const double clearly_quicker = 0.98;

/* Whoever moves the stage to CHANGING owns the errand until it moves the stage on. */
enum stage { COUNTING, CHANGING, COMPILING, TRYING, ENDED };

struct upgrade {
  atomic_int stage;
  _Atomic int64_t runs_left;
  int64_t runs_at_first, runs_after_looking;
  double run_seconds;
  upgrade_work *work;
  void *subject;
  struct options options;
  struct background errand;

  /* The errand writes these, and then sets `has_outcome`. */
  struct provenance provenance;
  char failure[MESSAGE_BYTES];
  atomic_bool has_outcome;

  /* Calls that overlap may lose a time, which matters little. */
  atomic_int trial_runs;
  _Atomic double least_seconds[2]; /* of a run of the new kernel, and of the old */
  atomic_bool keeps_old;
};

struct upgrade *upgrade_create(upgrade_work *work, void *subject, const struct options *options,
                               double run_seconds, bool particular) {
  struct upgrade *upgrade = allocate_zeroed(1, sizeof *upgrade);
  if (!upgrade)
    return NULL;
  upgrade->run_seconds = fmax(run_seconds, 1e-7);
  const double runs = break_even_calls(
      (particular ? gain_if_particular : gain_otherwise) * upgrade->run_seconds, compile_seconds);
  upgrade->work = work;
  upgrade->subject = subject;
  upgrade->options = *options;
  upgrade->options.only_loads = options->cache != CACHE_OFF;
  upgrade->runs_left = upgrade->runs_at_first =
      (int64_t)(upgrade->options.only_loads ? loading_share * runs : runs);
  upgrade->runs_after_looking = (int64_t)runs - upgrade->runs_at_first;
  upgrade->least_seconds[0] = upgrade->least_seconds[1] = INFINITY;
  return upgrade;
}

static void compile(void *argument) {
  struct upgrade *upgrade = argument;
  if (upgrade->work(upgrade->subject, &upgrade->options, &upgrade->provenance)) {
    if (upgrade->options.only_loads)
      return;
    snprintf(upgrade->failure, MESSAGE_BYTES, "%s", spmv_last_error());
    log_line(&upgrade->options, "staying on the prebuilt kernel: %s", upgrade->failure);
  }
  upgrade->has_outcome = true;
}

/* Plans take turns, so that a program with many of them never runs many compilers at once. A thread
 * that cannot be started is tried again later. */
static enum stage start(struct upgrade *upgrade) {
  if (background_threads() == 0 && background_start(&upgrade->errand, compile, upgrade) == SPMV_OK)
    return COMPILING;
  upgrade->runs_left = 1 + (int64_t)(0.05 / upgrade->run_seconds);
  return COUNTING;
}

/* A forked child has the errand half done and no thread to end it, so it starts afresh. */
static enum stage end(struct upgrade *upgrade) {
  const bool finished = background_wait(&upgrade->errand, false);
  if (upgrade->has_outcome)
    return *upgrade->failure ? ENDED : TRYING;
  if (finished) {
    provenance_free(&upgrade->provenance);
    upgrade->options.only_loads = false;
    upgrade->runs_left = upgrade->runs_after_looking;
  }
  upgrade->provenance = (struct provenance){0};
  return COUNTING;
}

static void count_run(struct upgrade *upgrade, int stage) {
  if (stage == COUNTING) {
    /* Calls that overlap may lose a count, which is cheaper than an atomic decrement. */
    const int64_t left = atomic_load_explicit(&upgrade->runs_left, memory_order_relaxed);
    atomic_store_explicit(&upgrade->runs_left, left - 1, memory_order_relaxed);
    if (left > 0)
      return;
  } else if (stage != COMPILING || !background_is_over(&upgrade->errand)) {
    return;
  }
  if (atomic_compare_exchange_strong(&upgrade->stage, &stage, CHANGING))
    upgrade->stage = (int)(stage == COUNTING ? start(upgrade) : end(upgrade));
}

struct turn upgrade_begin_run(struct upgrade *upgrade) {
  const int stage = atomic_load_explicit(&upgrade->stage, memory_order_acquire);
  if (stage == TRYING)
    return (struct turn){upgrade->trial_runs / TURN_RUNS % 2, clock_seconds()};
  count_run(upgrade, stage);
  return (struct turn){atomic_load_explicit(&upgrade->keeps_old, memory_order_relaxed)};
}

void upgrade_end_run(struct upgrade *upgrade, struct turn turn) {
  _Atomic double *least = upgrade->least_seconds;
  least[turn.takes_old] = fmin(least[turn.takes_old], clock_seconds() - turn.start);
  if (++upgrade->trial_runs != TRIAL_RUNS)
    return;
  upgrade->keeps_old = least[1] < clearly_quicker * least[0];
  upgrade->stage = ENDED;
}

bool upgrade_is_approaching(const struct upgrade *upgrade) {
  return !upgrade->has_outcome && upgrade->runs_left != upgrade->runs_at_first;
}

const char *upgrade_outcome(const struct upgrade *upgrade, struct buffer *remarks) {
  if (!upgrade->has_outcome)
    return NULL;
  if (*upgrade->failure)
    buffer_print(remarks, "; it stays on the prebuilt kernel, because %s", upgrade->failure);
  if (upgrade->keeps_old)
    buffer_print(remarks, "; it went back to the prebuilt kernel, which was quicker");
  if (upgrade->provenance.remarks.size)
    buffer_print(remarks, "; %.*s", (int)upgrade->provenance.remarks.size,
                 upgrade->provenance.remarks.data);
  return *upgrade->failure ? NULL : upgrade->provenance.compiled ? "compiled" : "cache";
}

const char *upgrade_failure(const struct upgrade *upgrade) {
  return upgrade->has_outcome && *upgrade->failure ? upgrade->failure : NULL;
}

void upgrade_free(struct upgrade *upgrade) {
  if (!upgrade)
    return;
  if (upgrade->stage != COMPILING || background_wait(&upgrade->errand, true))
    provenance_free(&upgrade->provenance);
  free(upgrade);
}
