#include "runtime/plan/payback.h"

#include "codegen/model/ledger.h"
#include "runtime/backends/executor.h"

#include <inttypes.h>
#include <stdio.h>

static const double compile_seconds = 0.25, load_seconds = 0.03;

/* Analysis takes this long, and about as long again as the first number of built-in products. The
 * quickest packer takes the second number, and that for a triangular solve takes the third. */
static const double analysis_seconds = 60e-6, analysis_products = 3, least_packing_products = 5,
                    sweep_packing_products = 14;

bool may_fall_back(const struct options *options) {
  return options->jit != JIT_REQUIRED && backend_of(options)->has_built_in;
}

bool must_specialise(const struct options *options) {
  return !may_fall_back(options) || asks_for_recipe(options) || options->reorder == REORDER_ON ||
         (options->jit == JIT_CACHED && !stated_calls(options));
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

/* What a layout must improve on. A job of unknown length may be long, so it is packed whenever that
 * gains enough over the plain loop, even if the SIMD kernel in place has gained a part of that. */
static struct candidate baseline_of(const struct problem *problem) {
  struct problem plain = *problem;
  plain.options = &(struct options){.jit = JIT_OFF};
  return built_in_candidate(stated_calls(problem->options) ? problem : &plain);
}

static double seconds_to_pack(const struct problem *problem, const struct candidate *candidate) {
  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a ranking is never empty */
  return candidate->strategy->in_place
             ? 0
             : packing_seconds(problem, &candidate->recipe, &candidate->tally);
}

static double job_seconds(const struct problem *problem, const struct candidate *candidate) {
  return (double)credit_of(problem->options, USUAL_JOB) * candidate->estimate.seconds +
         seconds_to_pack(problem, candidate);
}

const struct candidate *best_prebuilt(const struct analysis *analysis) {
  const struct problem *problem = &analysis->problem;
  const struct candidate *best = NULL;
  for (const struct candidate *next = analysis->ranking.candidates,
                              *end = next + analysis->ranking.count;
       next < end; next++)
    if ((!best || (job_seconds(problem, next) < job_seconds(problem, best) &&
                   (stated_calls(problem->options) || !next->strategy->in_place))) &&
        has_prebuilt(problem, next))
      best = next;
  return best;
}

static bool repays_packing(const struct problem *problem, double built_in_seconds,
                           double packing_seconds, double saving, bool compiles) {
  const struct options *options = problem->options;
  const double packing = set_up_seconds(&problem->target, analysis_seconds) +
                         analysis_products * built_in_seconds + packing_seconds,
               kernel = options->jit == JIT_CACHED ? load_seconds : compile_seconds;
  /* With no stated calls, a matrix is packed whenever a long job would gain much by it. That is
   * asked last, since a refusal in the ledger would have the same plan made again. */
  return must_specialise(options) || (!compiles && affords(problem, SHORT_JOB, saving, packing)) ||
         affords(problem, LONG_JOB, saving, packing + kernel);
}

static void explain(const struct options *options, bool compiles, char why_not[MESSAGE_BYTES]) {
  snprintf(why_not, MESSAGE_BYTES, "%s would not repay itself in %" PRId64 " products",
           compiles ? "compiling" : "packing", credit_of(options, compiles ? LONG_JOB : SHORT_JOB));
}

bool worth_packing_sweep(const struct problem *problem) {
  return must_specialise(problem->options) || affords(problem, LONG_JOB, 1, sweep_packing_products);
}

bool worth_analysing(const struct problem *problem, char why_not[MESSAGE_BYTES]) {
  const struct options *options = problem->options;
  if (options->jit == JIT_OFF) {
    snprintf(why_not, MESSAGE_BYTES, "jit=off was asked for");
    return false;
  }
  /* Few matrices gain more than this share of the built-in kernel's time. */
  const double built_in_seconds = baseline_of(problem).estimate.seconds,
               most_gain = stated_calls(options) ? 0.6 : 1;
  if (repays_packing(problem, built_in_seconds, least_packing_products * built_in_seconds,
                     most_gain * built_in_seconds, implies_compiling(options)))
    return true;
  explain(options, implies_compiling(options), why_not);
  return false;
}

/* Whether to wait for the best candidate's kernel, when another could start at once. */
static bool worth_waiting(const struct problem *problem, const struct candidate *best,
                          const struct candidate *other) {
  const double cost =
      compile_seconds + seconds_to_pack(problem, best) - seconds_to_pack(problem, other);
  return affords(problem, USUAL_JOB, other->estimate.seconds - best->estimate.seconds, cost) &&
         (stated_calls(problem->options) || compile_seconds < SHORT_JOB * best->estimate.seconds);
}

/* Enters a candidate that is faster than the chosen one, but slower to pack. */
static void note_passed_over(const struct analysis *analysis, const struct candidate *chosen) {
  const struct problem *problem = &analysis->problem;
  const struct candidate *fastest = fastest_prebuilt(&analysis->ranking, problem);
  affords(problem, USUAL_JOB, chosen->estimate.seconds - fastest->estimate.seconds,
          seconds_to_pack(problem, fastest));
}

const struct candidate *best_for_job(const struct analysis *analysis, char why_not[MESSAGE_BYTES]) {
  const struct options *options = analysis->problem.options;
  const struct candidate built_in = built_in_candidate(&analysis->given);
  const double built_in_seconds = baseline_of(&analysis->given).estimate.seconds;
  const struct candidate *best = analysis->ranking.candidates,
                         *quick = starts_prebuilt(options) ? best_prebuilt(analysis) : NULL;
  const bool compiles = (!quick && implies_compiling(options)) ||
                        ((!quick || worth_waiting(&analysis->problem, best, quick)) &&
                         worth_waiting(&analysis->problem, best, &built_in));
  const struct candidate *choice = compiles ? best : quick;
  if (quick && !compiles && analysis->problem.ledger)
    note_passed_over(analysis, quick);
  if (choice && repays_packing(&analysis->problem, built_in_seconds,
                               seconds_to_pack(&analysis->problem, choice),
                               options->vectors > 1 ? built_in_seconds / 2
                                                    : built_in_seconds - choice->estimate.seconds,
                               compiles))
    return choice;
  explain(options, compiles, why_not);
  return NULL;
}
