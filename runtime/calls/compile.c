/* The public calls that make and free a plan. */
#include "base/clock.h"
#include "runtime/calls/calls.h"
#include "runtime/inverses/inverse.h"
#include "runtime/inverses/multigrid.h"
#include "runtime/plan/synchronous.h"
#include "runtime/tune/distributed/experiments.h"
#include "runtime/tune/online.h"

#include <fenv.h>

/* The old decision is freed last, so that a kernel which the new one shares stays loaded. */
spmv_status plan_decide(spmv_plan *plan) {
  struct decision decision = {0};
  struct live_timing *live = NULL;
  bool unfinished = false;
  spmv_status status =
      decide_synchronously(&decision, &plan->problem, plan->stopwatch, &unfinished);
  if (!status && unfinished && !(live = online_create()))
    status = SPMV_ERROR_MEMORY;
  decision_free(status ? &decision : &plan->decision);
  TRY(status);
  live_timing_free(plan->live);
  plan->live = live;
  plan->decision = decision;
  plan->decisions++;
  log_decision(&plan->decision, &plan->options);
  return SPMV_OK;
}

spmv_plan *plan_create_timed_by(const spmv_matrix *matrix, const struct options *options,
                                stopwatch *clock) {
  const double start = clock_seconds();
  fenv_t host;
  feholdexcept(&host); /* Traps are masked, since the analyser and LLVM may raise exceptions. */
  spmv_plan *plan = plan_open(matrix, options);
  if (plan)
    plan->stopwatch = clock;
  const bool failed = !plan || (options->inverse ? inverse_plan(plan) : plan_decide(plan));
  fesetenv(&host);
  if (failed) {
    spmv_plan_free(plan);
    return NULL;
  }
  plan->setup_seconds = clock_seconds() - start;
  return plan;
}

spmv_plan *plan_create(const spmv_matrix *matrix, const struct options *options) {
  return plan_create_timed_by(matrix, options, backend_stopwatch);
}

/* A NULL matrix usually means that the call which made it failed, so that error is repeated. */
void record_missing_matrix(void) {
  record_failure(SPMV_ERROR_ARGUMENT, "the matrix is NULL%s%s",
                 *spmv_last_error() ? "; the error before was: " : "", spmv_last_error());
}

spmv_plan *spmv_jit_compile_with(const spmv_matrix *matrix, const char *options) {
  struct options parsed;
  if (!matrix)
    record_missing_matrix();
  return !matrix || options_read(&parsed, options) ? NULL : plan_create(matrix, &parsed);
}

spmv_plan *spmv_jit_compile(const spmv_matrix *matrix) {
  return spmv_jit_compile_with(matrix, NULL);
}

/* A cycle's values are rounded to floats unless the caller says otherwise. */
spmv_plan *spmv_multigrid(int levels, const spmv_matrix *const A[], const spmv_matrix *const P[],
                          const spmv_matrix *const R[], const char *options) {
  const double start = clock_seconds();
  struct options parsed;
  if (options_read(&parsed, NULL))
    return NULL;
  parsed.storage = STORAGE_FLOAT;
  if (options_parse(&parsed, options))
    return NULL;
  fenv_t host;
  feholdexcept(&host);
  spmv_plan *plan = multigrid_plan(&(struct hierarchy){levels, A, P, R}, &parsed);
  fesetenv(&host);
  if (plan)
    plan->setup_seconds = clock_seconds() - start;
  return plan;
}

void spmv_plan_free(spmv_plan *plan) {
  if (!plan)
    return;
  live_timing_free(plan->live);
  experiments_free(plan->experiments);
  inverse_free(plan->inverse);
  plan_close(plan);
}

const char *spmv_version(void) { return SPMV_JIT_VERSION; }
