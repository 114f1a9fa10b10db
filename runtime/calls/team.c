/* The public functions of spmv_jit_team.h, with which several ranks plan and tune together. */
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads/threads.h"
#include "codegen/model/ledger.h"
#include "runtime/calls/plan.h"
#include "runtime/operators/wrappers.h"
#include "runtime/plan/payback.h"
#include "runtime/tune/distributed/exchange.h"
#include "runtime/tune/distributed/experiments.h"

#include <fenv.h>

static spmv_status check_team(const spmv_team *team) {
  return team && team->combine && team->rank >= 0 && team->rank < team->size
             ? SPMV_OK
             : FAIL(SPMV_ERROR_ARGUMENT,
                    "a team needs a way to combine, and a rank below its size");
}

/* The product uses the built-in kernel until the first tick, which is one collective turn at
 * tuning. */
static spmv_status open_product(spmv_plan **opened, const spmv_matrix *block,
                                const struct options *options, int ranks) {
  const double start = clock_seconds();
  struct product *product = product_open(block, options);
  if (!product)
    return spmv_last_status();
  struct linop *tuned =
      operator_unless(backend_of(options)->has_built_in
                          ? decision_use_built_in(&product->decision, &product->problem,
                                                  "no faster kernel is ready yet")
                          : SPMV_OK,
                      &product->base);
  if (tuned && options->tune != TUNE_MODEL)
    tuned = (struct linop *)live_timing_create(product, backend_stopwatch);
  spmv_plan *plan = *opened = plan_around(operator_for_host(tuned), block, options, start);
  return plan && (plan->experiments = experiments_create(product, tuned, ranks))
             ? SPMV_OK
             : SPMV_ERROR_MEMORY;
}

/* Opens this rank's plan without sending any message. */
static spmv_status open_block(spmv_plan **opened, const spmv_matrix *block, const char *words,
                              const spmv_team *team) {
  struct options options;
  if (!block) {
    record_missing_matrix();
    return SPMV_ERROR_ARGUMENT;
  }
  TRY(options_read(&options, words));
  if (backend_of(&options)->enqueues && options.tune != TUNE_MODEL)
    return FAIL(SPMV_ERROR_UNSUPPORTED, "ranks time kernels together only on the CPU: use "
                                        "tune=model, or plan each block by itself");
  if (options.inverse)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "ranks do not plan an inverse together; plan each block by itself");
  if (!options.threads && team->cores > 0)
    options.threads = smaller(team->cores, usable_threads(0));
  options.calls = stated_calls(&options);
  return open_product(opened, block, &options, team->size);
}

/* Checks that the ranks agree on the options for tuning. Sets `at_once` if any rank needs its
 * kernel now, so that the first tick cannot wait for spmv_team_tune. */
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

static spmv_status tick(spmv_plan *plan, const spmv_team *team) {
  bool finished = false;
  fenv_t host;
  feholdexcept(&host);
  const spmv_status status = experiments_advance(
      plan->experiments, team, plan->stale ? NULL : wrapped_by(plan->root), &finished);
  fesetenv(&host);
  if (finished)
    experiments_free(atomic_exchange(&plan->experiments, NULL));
  return status;
}

/* tune=measure takes the same ticks as tune=online, but multiplies vectors of its own. A rank that
 * cannot allocate them still takes each tick, and times nothing. */
static spmv_status measure(spmv_plan *plan, const spmv_team *team) {
  const struct linop *A = plan->root;
  void *x = allocate_zeroed(A->cols, value_size(A->type)),
       *y = allocate(A->rows, value_size(A->type));
  spmv_status status = SPMV_OK;
  while (!status && plan->experiments) {
    if (x && y && experiments_are_timing(plan->experiments))
      plan_apply(plan, A->type, &(struct request){{1}, .x = x, .y = y});
    status = tick(plan, team);
  }
  free(x);
  free(y);
  return status;
}

spmv_plan *spmv_team_compile(const spmv_matrix *block, const char *options, const spmv_team *team) {
  spmv_plan *plan = NULL;
  bool at_once = false;
  if (check_team(team) || team_agree(team, open_block(&plan, block, options, team)) || !plan ||
      compare_options(&plan->options, team, &at_once) || (at_once && tick(plan, team)) ||
      (plan->options.tune == TUNE_MEASURE && measure(plan, team))) {
    spmv_plan_free(plan);
    return NULL;
  }
  return plan;
}

spmv_status spmv_team_tune(spmv_plan *plan, const spmv_team *team) {
  if (!plan)
    return FAIL(SPMV_ERROR_ARGUMENT, "the plan is NULL");
  if (!plan->experiments)
    return SPMV_OK;
  TRY(check_team(team));
  return tick(plan, team);
}
