/* A background errand and the caller's thread take turns. The errand makes one executor. The caller
 * then adopts it or times it, so timings are never taken beside a compiler. */
#include "runtime/tune/online.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/threads/background.h"
#include "codegen/model/ledger.h"
#include "runtime/plan/planner.h"

struct online {
  struct background errand;
  bool working;

  /* This is the errand's view of the product. The values are a copy if the caller could change
   * them.
   */
  struct options options;
  struct problem problem;
  spmv_matrix *matrix;

  struct planner planner;
  bool started;

  /* This is what the errand last made. If the executor is NULL, planner.why_not may say why. */
  struct assignment assignment;
  struct executor *executor;
  double seconds;
};

/* ---- In the background ---- */

static void make_next(void *argument) {
  struct online *online = argument;
  const double start = clock_seconds();
  if (!online->started)
    planner_start(&online->planner, &online->problem);
  online->started = true;
  if (!background_is_cancelled() && planner_next(&online->planner, &online->assignment))
    online->executor = planner_make(&online->planner, &online->assignment);
  online->seconds = clock_seconds() - start;
}

/* ---- On the caller's thread ---- */

static void free_online(void *tuner) {
  struct online *online = tuner;
  if (!online || (online->working && !background_wait(&online->errand, true)))
    return;
  executor_free(online->executor);
  planner_free(&online->planner);
  spmv_matrix_free(online->matrix);
  free(online);
}

/* Records the outcome, and frees the tuner. `cause` says why tuning ended early, and is empty if
 * the search ran to its end. */
static void end_tuning(struct live_timing *live, const char *cause) {
  struct online *online = live->tuner;
  struct decision *decision = &live->product->decision;
  const bool trusted = !online->working || background_wait(&online->errand, true);
  live_timing_challenge(live, NULL);
  lock_acquire(&live->product->decision.lock);
  if (executor_is_built_in(decision->executors[0]))
    decision_set_reason(decision, *cause ? cause : "nothing was faster when measured");
  else if (*cause)
    buffer_print(&decision->remarks, "; tuning ended early, because %s", cause);
  log_decision(decision, &live->product->options);
  lock_release(&live->product->decision.lock);
  if (trusted)
    planner_finish(&online->planner, decision, !*cause);
  online->working = !trusted;
  free_online(online);
  live->tuner = NULL;
  live->over = true;
}

/* Gives the errand its own copy of the options and of the problem, which the caller cannot change.
 */
static spmv_status take_view(struct live_timing *live) {
  struct online *online = live->tuner;
  const spmv_matrix *A = live->product->matrix;
  const bool in_place = live->product->options.memory == MEMORY_IN_PLACE;
  online->options = live->product->options;
  if (in_place)
    online->options.values = VALUES_CHANGING; /* The errand then never reads them. */
  online->matrix =
      matrix_with_values(A, A->values, !in_place && (A->origin || !(A->flags & SPMV_COPY)));
  if (online->matrix)
    online->matrix->mirrored = A->mirrored;
  online->problem = live->product->problem;
  online->problem.matrix = online->matrix;
  online->problem.options = &online->options;
  online->planner.champion = live->product->decision.executors[0]->choice.recipe;
  for (int i = 0; i < OPERATION_COUNT; i++)
    online->planner.assigned[i] = live->product->decision.executors[i] &&
                                  !executor_is_built_in(live->product->decision.executors[i]);
  live->has_seen_values = !in_place;
  return online->matrix ? SPMV_OK : SPMV_ERROR_MEMORY;
}

/* Takes what the errand made, and gives it the product's latest values. The first choice is timed
 * against the built-in kernel, as any challenger is. It is adopted untimed only if the options rule
 * the built-in kernel out, or if it won an earlier measurement. */
static void collect(struct live_timing *live) {
  struct online *online = live->tuner;
  struct executor *executor = online->executor;
  const bool settled = !online->planner.searches || must_specialise(&live->product->options);
  online->executor = NULL;
  if (live->product->options.values == VALUES_CHANGING || !executor->layout.owned[VALUES])
    executor_update(executor, &live->product->problem);
  lock_acquire(&live->product->decision.lock);
  live->product->decision.later_seconds += online->seconds;
  if (online->assignment.role == OTHER_OPERATION ||
      (online->assignment.role == FIRST_CHOICE && settled))
    planner_adopt(&online->planner, &live->product->decision, &online->assignment, executor);
  else
    live_timing_challenge(live, executor);
  lock_release(&live->product->decision.lock);
}

/* Returns why tuning should end, or NULL if it should not. */
static const char *take_turn(struct live_timing *live) {
  static const char spent[] = "its share of the expected calls was used up";
  struct online *online = live->tuner;
  if (is_too_late_to_tune(&live->product->options, live->calls, false))
    return spent;
  if (online->working) {
    if (!background_is_over(&online->errand))
      return NULL;
    if (!background_wait(&online->errand, false))
      return "the process was forked";
    online->working = false;
    if (!online->executor)
      return online->planner.why_not;
    *online->planner.why_not = '\0';
    collect(live);
  }
  if (live->calls < 2 || live_timing_is_busy(live))
    return NULL;
  if (live->challenger) {
    lock_acquire(&live->product->decision.lock);
    planner_judge(&online->planner, &live->product->decision, live_timing_end(live), &live->timing);
    lock_release(&live->product->decision.lock);
  }
  if (is_too_late_to_tune(&live->product->options, live->calls, true))
    return spent;
  if ((!online->matrix && take_view(live)) || background_start(&online->errand, make_next, online))
    return spmv_last_error();
  online->working = true;
  return NULL;
}

static void advance(struct live_timing *live) {
  const char *cause = take_turn(live);
  if (cause)
    end_tuning(live, cause);
}

struct linop *tuned_product(const spmv_matrix *given, const struct options *options,
                            stopwatch *clock) {
  struct product *product = product_open(given, options);
  bool unfinished = false;
  if (!product)
    return NULL;
  const spmv_status status = product_decide(product, clock, &unfinished);
  if (status || !unfinished)
    return operator_unless(status, &product->base);
  struct live_timing *live = live_timing_create(product, clock);
  if (!live)
    return NULL;
  live->tuner = allocate_zeroed(1, sizeof(struct online));
  live->advance = advance;
  live->free_tuner = free_online;
  return operator_unless(live->tuner ? SPMV_OK : SPMV_ERROR_MEMORY, &live->base);
}
