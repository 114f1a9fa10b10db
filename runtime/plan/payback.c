#include "runtime/plan/payback.h"

#include "runtime/backends/executor.h"
#include "runtime/plan/preparation.h"

#include <inttypes.h>
#include <stdio.h>

static const double compile_seconds = 0.25, load_seconds = 0.03;

/* Analysis and packing take this long, and about as long again as this many built-in products. */
static const double analysis_seconds = 60e-6, packing_products = 14;

/* Predicted savings are discounted, because to set up in vain is worse than not to set up. */
static const double confidence = 0.7;

/* A caller who gives no `calls` may stop after a short job, and so waits for nothing that such a
 * job would not repay. But a matrix is packed whenever a long job would gain much by it. */
enum { SHORT_JOB = 100 };

bool may_fall_back(const struct options *options) {
  return options->jit != JIT_REQUIRED && backend_of(options)->has_built_in;
}

bool must_specialise(const struct options *options) {
  return !may_fall_back(options) || asks_for_recipe(options) || options->reorder == REORDER_ON ||
         (options->jit == JIT_CACHED && !options->calls);
}

bool starts_prebuilt(const struct options *options) {
  return options->jit == JIT_AUTO && options->tune == TUNE_MODEL && !options->waits_for_compiler &&
         may_fall_back(options);
}

/* No prebuilt kernel can serve these options, so whoever gives them has chosen to wait. */
static bool implies_compiling(const struct options *options) {
  return !starts_prebuilt(options) || options->reproducible || options->memory == MEMORY_IN_PLACE ||
         asks_for_recipe(options);
}

static double job_seconds(const struct problem *problem, const struct candidate *candidate) {
  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a ranking is never empty */
  return products_expected(problem->options) * candidate->estimate.seconds +
         (candidate->strategy->in_place
              ? 0
              : packing_seconds(problem, &candidate->recipe, &candidate->tally));
}

const struct candidate *best_prebuilt(const struct analysis *analysis) {
  const struct problem *problem = &analysis->problem;
  const struct candidate *best = NULL;
  for (const struct candidate *next = analysis->ranking.candidates,
                              *end = next + analysis->ranking.count;
       next < end; next++)
    if ((!best || job_seconds(problem, next) < job_seconds(problem, best)) &&
        has_prebuilt(problem, next))
      best = next;
  return best;
}

static bool repays(const struct options *options, int64_t calls, double saving, double setup) {
  return confidence * saving * (double)larger(options->vectors, 1) * (double)calls > setup;
}

static bool repays_packing(const struct options *options, double built_in_seconds, double saving,
                           bool compiles) {
  const double packing = analysis_seconds + packing_products * built_in_seconds,
               kernel = options->jit == JIT_CACHED ? load_seconds : compile_seconds;
  if (must_specialise(options))
    return true;
  if (options->calls)
    return repays(options, options->calls, saving, packing + (compiles ? kernel : 0));
  return repays(options, MANY_CALLS, saving, packing + kernel) ||
         (!compiles && repays(options, SHORT_JOB, saving, packing));
}

static void explain(const struct options *options, bool compiles, char why_not[MESSAGE_BYTES]) {
  snprintf(why_not, MESSAGE_BYTES, "%s would not repay itself in %" PRId64 " products",
           compiles ? "compiling" : "packing",
           options->calls ? options->calls
           : compiles     ? MANY_CALLS
                          : SHORT_JOB);
}

bool worth_analysing(const struct problem *problem, char why_not[MESSAGE_BYTES]) {
  const struct options *options = problem->options;
  if (options->jit == JIT_OFF) {
    snprintf(why_not, MESSAGE_BYTES, "jit=off was asked for");
    return false;
  }
  /* Few matrices gain more than this share of the built-in kernel's time. */
  const double built_in_seconds = built_in_candidate(problem).estimate.seconds,
               most_gain = options->calls ? 0.8 : 1;
  if (repays_packing(options, built_in_seconds, most_gain * built_in_seconds,
                     implies_compiling(options)))
    return true;
  explain(options, implies_compiling(options), why_not);
  return false;
}

/* Whether to wait for the best candidate's kernel, when another could start at once. */
static bool worth_waiting(const struct problem *problem, const struct candidate *best,
                          const struct candidate *other) {
  const double saving = job_seconds(problem, other) - job_seconds(problem, best);
  return confidence * saving * (double)larger(problem->options->vectors, 1) > compile_seconds &&
         (problem->options->calls || compile_seconds < SHORT_JOB * best->estimate.seconds);
}

const struct candidate *best_for_job(const struct analysis *analysis, char why_not[MESSAGE_BYTES]) {
  const struct options *options = analysis->problem.options;
  const struct candidate built_in = built_in_candidate(&analysis->given);
  const double built_in_seconds = built_in.estimate.seconds;
  const struct candidate *best = analysis->ranking.candidates,
                         *quick = starts_prebuilt(options) ? best_prebuilt(analysis) : NULL;
  const bool compiles = (!quick && implies_compiling(options)) ||
                        (worth_waiting(&analysis->problem, best, &built_in) &&
                         (!quick || worth_waiting(&analysis->problem, best, quick)));
  const struct candidate *choice = compiles ? best : quick;
  if (choice && repays_packing(options, built_in_seconds,
                               options->vectors > 1 ? built_in_seconds / 2
                                                    : built_in_seconds - choice->estimate.seconds,
                               compiles))
    return choice;
  explain(options, compiles, why_not);
  return NULL;
}
