#include "runtime/plan/planner.h"

#include "runtime/plan/tuning_cache.h"

#include <inttypes.h>
#include <stdio.h>

/* Set-up is always priced as if the cache were cold, so that its state cannot change a result. */
static const double compile_seconds = 0.25, load_seconds = 0.03;
/* Analysis and packing take about as long as this many built-in products. */
static const double packing_products = 14;
/* Predicted savings are discounted, because to compile in vain is worse than not to compile. */
static const double confidence = 0.7;

static int64_t expected_calls(const struct options *options) {
  return options->calls ? options->calls : MANY_CALLS;
}

bool may_fall_back(const struct options *options) {
  return options->jit != JIT_REQUIRED && backend_of(options)->has_built_in;
}

bool must_specialise(const struct options *options) {
  return !may_fall_back(options) || asks_for_recipe(options) ||
         (options->jit == JIT_CACHED && !options->calls);
}

static bool repays(const struct options *options, double built_in_seconds, double saving,
                   char why_not[MESSAGE_BYTES]) {
  const double setup = (options->jit == JIT_CACHED ? load_seconds : compile_seconds) +
                       packing_products * built_in_seconds;
  const double products = (double)larger(options->vectors, 1) * (double)expected_calls(options);
  if (must_specialise(options) || confidence * saving * products > setup)
    return true;
  snprintf(why_not, MESSAGE_BYTES, "compiling would not repay itself in %" PRId64 " products",
           expected_calls(options));
  return false;
}

bool worth_analysing(const struct problem *problem, char why_not[MESSAGE_BYTES]) {
  if (problem->options->jit == JIT_OFF) {
    snprintf(why_not, MESSAGE_BYTES, "jit=off was asked for");
    return false;
  }
  const double built_in_seconds = built_in_candidate(problem).estimate.seconds;
  return repays(problem->options, built_in_seconds, built_in_seconds, why_not);
}

static bool worth_specialising(const struct analysis *analysis, char why_not[MESSAGE_BYTES]) {
  const struct options *options = analysis->problem.options;
  const double built_in_seconds = built_in_candidate(&analysis->problem).estimate.seconds;
  const double saving = options->vectors > 1
                            ? built_in_seconds / 2
                            : built_in_seconds - analysis->ranking.candidates->estimate.seconds;
  return repays(options, built_in_seconds, saving, why_not);
}

void planner_restart(struct planner *planner, bool recalls) {
  const struct analysis *analysis = planner->analysis;
  const struct options *options = analysis->problem.options;
  planner->searches = options->tune != TUNE_MODEL;
  planner->first = search_start(&planner->search, analysis);
  if (recalls && planner->searches &&
      tuning_cache_read(analysis, analysis->problem.target.simd, &planner->first)) {
    planner->searches = false;
    planner->how = "it was the fastest when last measured";
  } else if (planner->searches && options->candidates == CANDIDATES_CLASSIC) {
    planner->how = "no other classic format has been measured to be faster";
  } else {
    planner->how = asks_for_recipe(options)
                       ? "it is the fastest, by the cost model, of those asked for"
                       : "it is the fastest by the cost model";
  }
}

static spmv_status note_failure(struct planner *planner) {
  snprintf(planner->why_not, MESSAGE_BYTES, "%s", spmv_last_error());
  return spmv_last_status();
}

spmv_status planner_start(struct planner *planner, const struct problem *problem) {
  if (!worth_analysing(problem, planner->why_not))
    return SPMV_OK;
  struct analysis *analysis = analyse_problem(problem);
  if (!analysis)
    return note_failure(planner);
  planner->fingerprint = analysis->profile.fingerprint;
  log_line(problem->options, "matrix %s has %d candidates", planner->fingerprint.text,
           analysis->ranking.count);
  if (!worth_specialising(analysis, planner->why_not)) {
    analysis_free(analysis);
    return SPMV_OK;
  }
  planner->analysis = analysis;
  planner_restart(planner, true);
  return SPMV_OK;
}

/* The other operations come first, because a program that uses only those never times the first. */
bool planner_next(struct planner *planner, struct order *order) {
  if (!planner->analysis)
    return false;
  const struct problem *first = &planner->analysis->problem;
  for (enum operation_id operation = 1; operation < OPERATION_COUNT; operation++) {
    if (planner->ordered[operation])
      continue;
    planner->ordered[operation] = true;
    *order = (struct order){OTHER_OPERATION, problem_for(first, operation)};
    if (order->problem.vectors && !best_candidate(&order->problem, &order->candidate))
      return true;
  }
  *order = (struct order){planner->ordered[0] ? CHALLENGER : FIRST_CHOICE, *first, planner->first};
  planner->ordered[0] = true;
  return order->role == FIRST_CHOICE ||
         (planner->searches &&
          search_next(&planner->search, &planner->champion, &order->candidate));
}

/* A cache may have been warmed on another machine. It then holds that machine's choice for the
 * first operation, and for any other a kernel with its instruction set and its use of prefetch. */
static struct product *make_as_warmed(struct planner *planner, const struct order *order,
                                      enum simd simd) {
  struct order other = *order;
  struct options options = *order->problem.options;
  options.cache = CACHE_READ_ONLY; /* Otherwise each miss would be noted as pending. */
  if (order->role == FIRST_CHOICE)
    return tuning_cache_read(planner->analysis, simd, &other.candidate)
               ? product_compile(&order->problem, &other.candidate, &planner->provenance)
               : NULL;
  struct product *product = NULL;
  other.problem.options = &options;
  recipe_set(&other.candidate.recipe, &simd_parameter, (int)simd);
  for (int prefetch = OFF; prefetch <= ON && !product; prefetch++) {
    recipe_set(&other.candidate.recipe, &prefetch_parameter, prefetch);
    product = product_compile(&other.problem, &other.candidate, &planner->provenance);
  }
  return product;
}

struct product *planner_make(struct planner *planner, const struct order *order) {
  struct product *product =
      product_compile(&order->problem, &order->candidate, &planner->provenance);
  if (product)
    return product;
  const spmv_status status = note_failure(planner);
  const bool looks_further = order->problem.options->jit == JIT_CACHED && order->role != CHALLENGER;
  for (enum simd simd = SIMD_NEON; looks_further && !product && simd >= SIMD_SSE2; simd--)
    if (target_runs(&order->problem.target, simd))
      product = make_as_warmed(planner, order, simd);
  if (!product) {
    record_failure(status, "%s", planner->why_not);
  } else if (order->role == FIRST_CHOICE) {
    planner->how = "it is the one that the cache was warmed with";
    planner->searches = false;
  }
  return product;
}

static void crown(struct planner *planner, struct decision *decision, struct product *product,
                  const char *how) {
  decision_adopt(decision, &planner->analysis->problem, product, how);
  decision_note(decision, &planner->provenance);
  planner->champion = product->choice.recipe;
}

void planner_adopt(struct planner *planner, struct decision *decision, const struct order *order,
                   struct product *product) {
  if (order->role == OTHER_OPERATION)
    decision_adopt_other(decision, order->problem.operation, product, planner->why_not);
  else
    crown(planner, decision, product, planner->how);
}

void planner_judge(struct planner *planner, struct decision *decision, struct product *challenger,
                   const struct paired_timing *timing) {
  struct product *winner = decision->products[0];
  log_timing(planner->analysis->problem.options, timing, &challenger->choice.recipe);
  planner->steadiness += timing_is_steady(timing) ? 1 : -1;
  decision->rounds++;
  if (challenger_wins(timing, &winner->choice, &challenger->choice))
    winner = challenger;
  else
    product_free(challenger);
  if (!product_is_built_in(winner))
    crown(planner, decision, winner,
          planner->steadiness > 0
              ? "it was the fastest when measured"
              : "it was the fastest when measured, or by the cost model where timings scattered");
}

void planner_finish(const struct planner *planner, const struct decision *decision, bool whole) {
  const struct product *product = decision->products[0];
  if (!planner->analysis || !product || product_is_built_in(product))
    return;
  const bool by_model = planner->analysis->problem.options->tune == TUNE_MODEL;
  if (by_model ? recipe_grants(&product->choice.recipe, &planner->first.recipe)
               : planner->steadiness > 0)
    tuning_cache_write(planner->analysis, &product->choice.recipe, product->key, by_model || whole);
}

void planner_free(struct planner *planner) {
  analysis_free(planner->analysis);
  provenance_free(&planner->provenance);
  planner->analysis = NULL;
}
