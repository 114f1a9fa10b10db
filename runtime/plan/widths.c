#include "runtime/plan/widths.h"

#include "base/memory.h"
#include "base/threads/threads.h"
#include "codegen/formats/slices/block.h"
#include "codegen/model/ledger.h"
#include "matrix/convert.h"
#include "matrix/reorder.h"
#include "runtime/plan/analysis.h"
#include "runtime/plan/payback.h"

#include <fenv.h>

/* Measuring takes as long as about this many products, and a format that suits the matrix saves
 * about this share of each vector's. */
static const double measuring_products = 5, usual_gain = 0.2;

/* No format for blocks compresses the values, so the profile leaves them out. It stays empty if
 * measuring would not be repaid. */
static spmv_status measure(struct decision *decision, const struct problem *problem,
                           bool unpermuted) {
  struct profile *profile = allocate_zeroed(1, sizeof *profile);
  if (!profile)
    return SPMV_ERROR_MEMORY;
  const spmv_status status =
      affords(problem, LONG_JOB, usual_gain * (double)problem->vectors, measuring_products)
          ? profile_measure(profile, problem->matrix, true, false, problem->target.core_cache,
                            problem->threads)
          : SPMV_OK;
  if (status) {
    free(profile);
    return status;
  }
  struct problem one = problem_for(problem, OPERATION_SPMV);
  one.profile = decision->profiles[unpermuted] = profile;
  decision->built_in_seconds = built_in_candidate(&one).estimate.seconds;
  return SPMV_OK;
}

/* Whether a block of the problem's width is best multiplied by the layout for one vector. Whoever
 * waits for a compiler, or has named a recipe, gets the kernel that was planned. */
static bool can_borrow(struct candidate *choice, const struct problem *problem,
                       const struct executor *for_one) {
  return starts_prebuilt(problem->options) && !asks_for_recipe(problem->options) &&
         borrow_slices(choice, problem, &for_one->choice, &for_one->layout) &&
         has_prebuilt(problem, choice);
}

static struct executor *make(struct decision *decision, const struct problem *first, int64_t width,
                             bool unpermuted) {
  const struct executor *for_one = decision->executors[OPERATION_SPMV];
  const int32_t *ordering = unpermuted ? NULL : for_one->layout.ordering;
  struct problem problem = problem_for(first, OPERATION_SPMM);
  struct ranking ranking = {0};
  struct candidate borrowed;
  problem.vectors = width;
  decision->has_widths = true;
  if (!unpermuted && can_borrow(&borrowed, &problem, for_one))
    return executor_borrowing(&problem, &borrowed, for_one);
  if (ordering && !decision->reordered &&
      !(decision->reordered = matrix_permuted(
            first->matrix, ordering, first->options->values == VALUES_CHANGING, first->threads)))
    return NULL;
  if (ordering)
    problem.matrix = decision->reordered;
  if (!decision->profiles[unpermuted] && measure(decision, &problem, unpermuted))
    return NULL;
  problem.profile = decision->profiles[unpermuted];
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

struct executor *executor_for_width(struct decision *decision, const struct problem *problem,
                                    int64_t width, bool unpermuted) {
  struct executor *planned = decision->executors[OPERATION_SPMM],
                  *for_one = decision->executors[OPERATION_SPMV];
  if (planned && planned->vectors == width)
    return planned;
  if (for_one->backend->arranges_vectors)
    return for_one;
  _Atomic(struct executor *) *kept =
      &decision->executors[(unpermuted ? FIRST_UNPERMUTED : OPERATION_COUNT) +
                           smaller(width, MOST_WIDTH)];
  if (*kept)
    return *kept;
  /* The choice must not depend on how the caller rounds. */
  fenv_t host;
  fegetenv(&host);
  fesetenv(FE_DFL_ENV);
  lock_acquire(&decision->lock);
  if (!*kept)
    *kept = make(decision, problem, smaller(width, MOST_WIDTH), unpermuted);
  lock_release(&decision->lock);
  fesetenv(&host);
  return *kept;
}

void widths_update(struct decision *decision, const struct problem *given) {
  struct problem problem = *given;
  if (decision->reordered && !decision->reordered->origin)
    decision_forget_widths(decision);
  if (decision->reordered) {
    matrix_refill(decision->reordered, given->matrix->values,
                  threads_for_pass(given->threads, given->matrix->entries));
    problem.matrix = decision->reordered;
  }
  for (int i = OPERATION_COUNT; decision->has_widths && i < COUNT_OF(decision->executors); i++)
    if (decision->executors[i] &&
        !executor_update(decision->executors[i], i < FIRST_UNPERMUTED ? &problem : given))
      executor_free(atomic_exchange(&decision->executors[i], NULL));
}
