#include "runtime/plan/synchronous.h"

#include "base/clock.h"
#include "base/memory.h"
#include "codegen/model/ledger.h"

/* A batch is long enough for the clock, and for a layout to settle in the cache. */
static const struct paired_timing fresh_timing = {.batch_seconds = 1e-3, .batch_products = 1000};

struct batch {
  struct executor *executor;
  const struct request *request;
  int products;
};

static spmv_status run_batch(void *argument) {
  const struct batch *batch = argument;
  for (int i = 0; i < batch->products; i++)
    TRY(executor_run(batch->executor, batch->request));
  return SPMV_OK;
}

/* Each timed stretch has as many products as the whole batch before it. The stretches thus double,
 * so that a GPU is not timed only a few launches at a time. */
static spmv_status time_pair(struct paired_timing *timing, struct executor *champion,
                             struct executor *challenger, const struct request *request,
                             stopwatch *clock) {
  *timing = fresh_timing;
  while (!timing_is_over(timing)) {
    struct batch batch = {timing->challengers_turn ? challenger : champion, request,
                          (int)larger(timing->products, 2)};
    double seconds = 0;
    TRY(clock(batch.executor, run_batch, &batch, &seconds));
    timing_record(timing, batch.products, seconds);
  }
  return SPMV_OK;
}

/* Times each challenger against the champion, and frees the loser, so that at most two layouts are
 * in memory. A challenger that cannot be made or run is skipped. */
static void measure(struct planner *planner, struct decision *decision, stopwatch *clock) {
  const struct problem *problem = &planner->analysis->problem;
  const struct backend *backend = backend_of(problem->options);
  const spmv_matrix *A = problem->matrix;
  const int64_t size = (int64_t)value_size(A->flags);
  void *zeros = allocate_zeroed(A->cols, (size_t)size), *x = NULL, *y = NULL;
  const bool ready = zeros && !backend->allocate(problem->device, A->cols * size, &x) &&
                     !backend->allocate(problem->device, A->rows * size, &y) &&
                     !backend->copy(problem->device, x, zeros, A->cols * size, TO_DEVICE);
  free(zeros);
  const double deadline =
      clock_seconds() + tuning_seconds(problem->options, planner->first.estimate.seconds);
  const struct request request = {.alpha = {1}, .x = x, .y = y};
  for (struct assignment assignment;
       ready && clock_seconds() < deadline && planner_next(planner, &assignment);) {
    struct paired_timing timing;
    struct executor *challenger = planner_make(planner, &assignment);
    if (challenger && !time_pair(&timing, decision->executors[0], challenger, &request, clock))
      planner_judge(planner, decision, challenger, &timing);
    else
      executor_free(challenger);
  }
  backend->release(problem->device, x);
  backend->release(problem->device, y);
}

/* A product with no rows or no columns runs no kernel, so it would never be timed. */
static bool tunes_online(const struct problem *problem) {
  return problem->options->tune == TUNE_ONLINE && problem->matrix->rows && problem->matrix->cols;
}

static spmv_status specialise(struct planner *planner, struct decision *decision,
                              const struct problem *problem, stopwatch *clock, bool *unfinished) {
  TRY(planner_start(planner, problem));
  for (struct assignment assignment;
       !decision->executors[0] && planner_next(planner, &assignment);) {
    struct executor *executor = planner_make(planner, &assignment);
    if (!executor && (assignment.role == FIRST_CHOICE || !may_fall_back(problem->options)))
      return spmv_last_status();
    planner_adopt(planner, decision, &assignment, executor);
  }
  *unfinished = planner->searches && tunes_online(problem);
  if (planner->searches && !*unfinished)
    measure(planner, decision, clock);
  planner_finish(planner, decision, planner->search.exhausted);
  return SPMV_OK;
}

spmv_status decide_synchronously(struct decision *decision, const struct problem *problem,
                                 stopwatch *clock, bool *unfinished) {
  struct planner planner = {0};
  const bool has_fallback = may_fall_back(problem->options);
  *unfinished = tunes_online(problem) && has_fallback && worth_analysing(problem, planner.why_not);
  if (*unfinished)
    return decision_use_built_in(decision, problem, "no faster kernel is ready yet");
  spmv_status status = specialise(&planner, decision, problem, clock, unfinished);
  const bool recoverable =
      has_fallback && (status == SPMV_ERROR_COMPILER || status == SPMV_ERROR_MEMORY);
  if (!decision->executors[0] && (!status || recoverable))
    status = decision_use_built_in(decision, problem, planner.why_not);
  decision->fingerprint = planner.fingerprint;
  if (!status)
    decision_note(decision, &planner.provenance);
  planner_free(&planner);
  return status;
}
