/* The public calls that make and free a plan. Traps are masked while one is made, since the
 * analyser and LLVM may raise exceptions. */
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "codegen/model/ledger.h"
#include "runtime/calls/plan.h"
#include "runtime/operators/cycle.h"
#include "runtime/operators/tiled.h"
#include "runtime/operators/wrappers.h"
#include "runtime/tune/distributed/experiments.h"

#include <fenv.h>

spmv_plan *plan_around(struct linop *root, const spmv_matrix *given, const struct options *options,
                       double start) {
  spmv_plan *plan = root ? allocate(1, sizeof *plan) : NULL;
  if (plan)
    *plan = (spmv_plan){root,
                        *options,
                        given ? matrix_retain(given) : NULL,
                        backend_stopwatch,
                        .setup_seconds = clock_seconds() - start,
                        .latest_values = given ? given->values : NULL,
                        .usual_calls = 2 * calls_to_repay_refill()};
  else
    operator_free(root);
  return plan;
}

/* If there is no room for tiles that nobody asked for, the planner may still find a way. */
static struct linop *build_root(const spmv_matrix *matrix, const struct options *options,
                                stopwatch *clock) {
  if (!chooses_tiles(matrix, options))
    return operator_build(matrix, options, NULL, clock);
  struct linop *tiled = operator_for_host(tiled_create(matrix, options));
  return tiled || *options->wanted.strategy ? tiled : operator_build(matrix, options, NULL, clock);
}

spmv_plan *plan_create_timed_by(const spmv_matrix *matrix, const struct options *options,
                                stopwatch *clock) {
  const double start = clock_seconds();
  fenv_t host;
  feholdexcept(&host);
  spmv_plan *plan = plan_around(build_root(matrix, options, clock), matrix, options, start);
  fesetenv(&host);
  if (plan)
    plan->clock = clock;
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
  if (options_read(&parsed, "storage=float") || options_parse(&parsed, options))
    return NULL;
  fenv_t host;
  feholdexcept(&host);
  spmv_plan *plan =
      plan_around(operator_for_host(cycle_create(&(struct given_levels){levels, A, P, R}, &parsed)),
                  NULL, &parsed, start);
  fesetenv(&host);
  return plan;
}

void spmv_plan_free(spmv_plan *plan) {
  if (!plan)
    return;
  experiments_free(plan->experiments);
  workspace_free(plan->workspace);
  scratch_free(&plan->terms, plan->root->place);
  operator_free(plan->root);
  operator_free(plan->set_aside);
  spmv_matrix_free(plan->given);
  answers_free(&plan->answers);
  free(plan);
}

const char *spmv_version(void) { return SPMV_JIT_VERSION; }
