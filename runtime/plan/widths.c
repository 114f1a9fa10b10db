#include "runtime/plan/widths.h"

#include "base/memory.h"
#include "base/threads/threads.h"
#include "matrix/convert.h"
#include "matrix/reorder.h"
#include "runtime/plan/analysis.h"

#include <fenv.h>

/* No format for blocks compresses the values, so the profile leaves them out. */
static spmv_status measure(struct widths *widths, const struct problem *problem) {
  struct profile *profile = allocate(1, sizeof *profile);
  if (!profile)
    return SPMV_ERROR_MEMORY;
  const spmv_status status = profile_measure(profile, problem->matrix, true, false,
                                             problem->target.core_cache, problem->threads);
  if (status) {
    free(profile);
    return status;
  }
  struct problem one = problem_for(problem, OPERATION_SPMV);
  one.profile = widths->profile = profile;
  widths->built_in_seconds = built_in_candidate(&one).estimate.seconds;
  return SPMV_OK;
}

static struct executor *make(struct widths *widths, const struct problem *first,
                             const int32_t *order, int64_t width) {
  struct problem problem = problem_for(first, OPERATION_SPMM);
  struct ranking ranking = {0};
  problem.vectors = width;
  if (order && !widths->profile && !widths->reordered &&
      !(widths->reordered = matrix_permuted(
            first->matrix, order, first->options->values == VALUES_CHANGING, first->threads)))
    return NULL;
  if (widths->reordered)
    problem.matrix = widths->reordered;
  if (!widths->profile && measure(widths, &problem))
    return NULL;
  problem.profile = widths->profile;
  const struct candidate *choice = NULL;
  if (problem.options->jit != JIT_OFF && !rank_candidates(&ranking, &problem))
    choice = fastest_prebuilt(&ranking, &problem);
  struct executor *executor = choice ? executor_prebuilt(&problem, choice, width < MOST_WIDTH)
                                     : executor_built_in(&problem);
  /* The built-in kernel is priced for one vector, and every two cost it about as much again. */
  if (executor && !choice)
    executor->choice.estimate.seconds *= 1 + (double)width / 2;
  ranking_free(&ranking);
  return executor;
}

struct executor *executor_for_width(struct widths *widths, const struct problem *problem,
                                    const int32_t *order, int64_t width) {
  width = smaller(width, MOST_WIDTH);
  if (widths->executors[width])
    return widths->executors[width];
  /* The choice must not depend on how the caller rounds. */
  fenv_t host;
  fegetenv(&host);
  fesetenv(FE_DFL_ENV);
  lock_acquire(&widths->lock);
  if (!widths->executors[width])
    widths->executors[width] = make(widths, problem, order, width);
  lock_release(&widths->lock);
  fesetenv(&host);
  return widths->executors[width];
}

void widths_update(struct widths *widths, const struct problem *given) {
  struct problem own = *given, *problem = &own;
  if (widths->reordered && !widths->reordered->origin)
    widths_free(widths);
  if (widths->reordered) {
    matrix_refill(widths->reordered, given->matrix->values,
                  threads_for_pass(given->threads, given->matrix->entries));
    own.matrix = widths->reordered;
  }
  for (int width = 0; width <= MOST_WIDTH; width++)
    if (widths->executors[width] && !executor_update(widths->executors[width], problem))
      executor_free(atomic_exchange(&widths->executors[width], NULL));
}

void widths_free(struct widths *widths) {
  for (int width = 0; width <= MOST_WIDTH; width++)
    executor_free(atomic_exchange(&widths->executors[width], NULL));
  free(widths->profile);
  spmv_matrix_free(widths->reordered);
  widths->profile = NULL;
  widths->reordered = NULL;
}
