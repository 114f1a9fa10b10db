/* The public functions of spmv_jit_team.h, with which several ranks plan and tune together. */
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads/threads.h"
#include "runtime/calls/calls.h"
#include "runtime/tune/distributed/exchange.h"
#include "runtime/tune/distributed/experiments.h"

#include <fenv.h>

static spmv_status check_team(const spmv_team *team) {
  return team && team->combine && team->rank >= 0 && team->rank < team->size
             ? SPMV_OK
             : FAIL(SPMV_ERROR_ARGUMENT,
                    "a team needs a way to combine, and a rank below its size");
}

/* Opens this rank's plan without sending any message. The plan uses the built-in kernel until the
 * first step of tuning. */
static spmv_status open_block(spmv_plan **opened, const spmv_matrix *block, const char *words,
                              const spmv_team *team) {
  struct options options;
  if (!block) {
    record_missing_matrix();
    return SPMV_ERROR_ARGUMENT;
  }
  TRY(options_read(&options, words));
  if (!backend_of(&options)->on_host && options.tune != TUNE_MODEL)
    return FAIL(SPMV_ERROR_UNSUPPORTED, "ranks time kernels together only on the CPU: use "
                                        "tune=model, or plan each block by itself");
  if (options.inverse)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "ranks do not plan an inverse together; plan each block by itself");
  if (!options.threads && team->cores > 0)
    options.threads = smaller(team->cores, usable_threads(0));
  spmv_plan *plan = *opened = plan_open(block, &options);
  if (!plan)
    return spmv_last_status();
  if (plan->backend->has_built_in)
    TRY(decision_use_built_in(&plan->decision, &plan->problem, "no faster kernel is ready yet"));
  if (options.tune != TUNE_MODEL && !(plan->live = live_timing_create()))
    return SPMV_ERROR_MEMORY;
  plan->ranks = team->size;
  return (plan->experiments = experiments_create(team->size)) ? SPMV_OK : SPMV_ERROR_MEMORY;
}

/* Checks that the ranks agree on the options for tuning. Sets `at_once` if any rank needs its
 * kernel now, so that the first step cannot wait for spmv_team_tune. */
static spmv_status compare_options(const struct options *options, const spmv_team *team,
                                   bool *at_once) {
  const int64_t shared[] = {options->tune & 1, options->tune >> 1, options->candidates,
                            options->experiments};
  for (int i = 0; i < COUNT_OF(shared); i++) {
    bool set = shared[i], clear = !set;
    TRY(team_any(team, &set));
    TRY(team_any(team, &clear));
    if (set && clear)
      return FAIL(SPMV_ERROR_ARGUMENT,
                  "tune, candidates and experiments must be the same on every rank");
  }
  *at_once = options->tune != TUNE_ONLINE || !may_fall_back(options);
  return team_any(team, at_once);
}

static spmv_status step(spmv_plan *plan, const spmv_team *team) {
  struct live_timing *live = plan->live;
  double start = clock_seconds();
  if (live)
    pthread_mutex_lock(&live->timekeeper);
  fenv_t host;
  feholdexcept(&host);
  spmv_status status = experiments_step(plan, team);
  fesetenv(&host);
  lock_acquire(&plan->lock);
  plan->setup_seconds += clock_seconds() - start;
  lock_release(&plan->lock);
  if (live)
    pthread_mutex_unlock(&live->timekeeper);
  return status;
}

/* tune=measure takes the same steps as tune=online, but multiplies vectors of its own. A rank that
 * cannot allocate them still takes each step, and times nothing. */
static spmv_status measure(spmv_plan *plan, const spmv_team *team) {
  const spmv_matrix *A = plan->matrix;
  void *x = allocate_zeroed(A->cols, value_size(A->flags)),
       *y = allocate(A->rows, value_size(A->flags));
  spmv_status status = SPMV_OK;
  while (!status && plan->experiments) {
    if (x && y && live_timing_is_busy(plan->live))
      plan_apply(plan, &(struct request){A->flags & TYPE_FLAGS, {1}, .x = x, .y = y});
    status = step(plan, team);
  }
  free(x);
  free(y);
  return status;
}

spmv_plan *spmv_team_compile(const spmv_matrix *block, const char *options, const spmv_team *team) {
  double start = clock_seconds();
  spmv_plan *plan = NULL;
  bool at_once = false;
  if (check_team(team) || team_agree(team, open_block(&plan, block, options, team)) || !plan ||
      compare_options(&plan->options, team, &at_once) || (at_once && step(plan, team)) ||
      (plan->options.tune == TUNE_MEASURE && measure(plan, team))) {
    spmv_plan_free(plan);
    return NULL;
  }
  plan->setup_seconds = clock_seconds() - start;
  return plan;
}

spmv_status spmv_team_tune(spmv_plan *plan, const spmv_team *team) {
  if (!plan)
    return FAIL(SPMV_ERROR_ARGUMENT, "the plan is NULL");
  if (!plan->experiments)
    return SPMV_OK;
  TRY(check_team(team));
  if (team->size != plan->ranks)
    return FAIL(SPMV_ERROR_ARGUMENT, "the plan was made by %d ranks, not by these %d", plan->ranks,
                team->size);
  return step(plan, team);
}
