#include "runtime/tune/live_timing.h"

#include "base/memory.h"
#include "runtime/plan/execute.h"

/* Batches are short, since a slow challenger costs the caller's own time. */
static const struct paired_timing fresh_timing = {.batch_seconds = 2e-4, .batch_products = 16};

struct live_timing *live_timing_create(void) {
  struct live_timing *live = allocate_zeroed(1, sizeof *live);
  if (live)
    pthread_mutex_init(&live->timekeeper, NULL);
  return live;
}

void live_timing_free(struct live_timing *live) {
  /* The mutex is held only in a child that was forked during a product. The state may then be half
   * changed, so it is not freed. */
  if (!live || pthread_mutex_trylock(&live->timekeeper) != 0)
    return;
  pthread_mutex_unlock(&live->timekeeper);
  if (live->free_tuner)
    live->free_tuner(live->tuner);
  executor_free(live->challenger);
  pthread_mutex_destroy(&live->timekeeper);
  free(live);
}

void live_timing_challenge(struct live_timing *live, struct executor *challenger) {
  executor_free(live->challenger);
  live->challenger = challenger;
  live->timing = fresh_timing;
}

struct executor *live_timing_end(struct live_timing *live) {
  struct executor *challenger = live->challenger;
  live->challenger = NULL;
  if (challenger && timing_is_over(&live->timing))
    return challenger;
  executor_free(challenger);
  return NULL;
}

struct timed_call {
  spmv_plan *plan;
  const struct request *request;
  struct executor *executors[OPERATION_COUNT];
};

static spmv_status run_call(void *argument) {
  const struct timed_call *call = argument;
  return execute(call->plan, call->request, call->executors);
}

static spmv_status keep_time(spmv_plan *plan, const struct request *request) {
  struct live_timing *live = plan->live;
  live->calls++;
  if (live->advance && !live->over)
    live->advance(plan);
  if (!live_timing_is_busy(live) || !goes_by_columns(request))
    return execute(plan, request, plan->decision.executors);
  struct timed_call call = {
      plan,
      request,
      {live->timing.challengers_turn ? live->challenger : plan->decision.executors[0]}};
  double seconds = 0;
  TRY(plan->stopwatch(call.executors[0], run_call, &call, &seconds));
  timing_record(&live->timing, 1, seconds / (double)larger(request->vectors, 1));
  return SPMV_OK;
}

spmv_status live_timing_execute(spmv_plan *plan, const struct request *request) {
  if (pthread_mutex_trylock(&plan->live->timekeeper) != 0)
    return execute(plan, request, (struct executor *[OPERATION_COUNT]){0});
  const spmv_status status = keep_time(plan, request);
  pthread_mutex_unlock(&plan->live->timekeeper);
  return status;
}
