#include "runtime/plan/planner.h"

#include "base/error.h"
#include "runtime/plan/tuning_cache.h"
#include "runtime/tune/measure.h"

#include <inttypes.h>
#include <stdio.h>

/* Set-up is always priced as if the cache were cold, so that its state cannot change a result. */
static const double compile_seconds = 0.25, load_seconds = 0.03;
/* Analysis and packing, in built-in products. */
static const double packing_products = 14;
/* Predicted savings are discounted, because to compile in vain is worse than not to. */
static const double confidence = 0.7;

static int64_t expected_calls(const struct options *options) {
  return options->calls ? options->calls : MANY_CALLS;
}

bool must_specialise(const struct options *options) {
  return !may_fall_back(options) || asks_for_recipe(options) ||
         (options->jit == JIT_CACHED && !options->calls);
}

static bool repays(const struct options *options, double built_in_seconds, double saving,
                   char why_not[REASON_BYTES]) {
  double setup = (options->jit == JIT_CACHED ? load_seconds : compile_seconds) +
                 packing_products * built_in_seconds;
  if (must_specialise(options) ||
      confidence * saving * (double)larger(options->vectors, 1) * (double)expected_calls(options) >
          setup)
    return true;
  snprintf(why_not, REASON_BYTES, "compiling would not repay itself in %" PRId64 " products",
           expected_calls(options));
  return false;
}

bool worth_analysing(const struct problem *problem, char why_not[REASON_BYTES]) {
  if (problem->options->jit == JIT_OFF) {
    snprintf(why_not, REASON_BYTES, "jit=off was asked for");
    return false;
  }
  double built_in_seconds = built_in_candidate(problem).estimate.seconds;
  return repays(problem->options, built_in_seconds, built_in_seconds, why_not);
}

bool worth_specialising(const struct analysis *analysis, char why_not[REASON_BYTES]) {
  const struct options *options = analysis->problem.options;
  double built_in_seconds = built_in_candidate(&analysis->problem).estimate.seconds;
  log_line(options, "matrix %s has %d candidates", analysis->profile.fingerprint.text,
           analysis->ranking.count);
  return repays(options, built_in_seconds,
                options->vectors > 1
                    ? built_in_seconds / 2
                    : built_in_seconds - analysis->ranking.candidates->estimate.seconds,
                why_not);
}

const char *why_first(const struct options *options) {
  if (options->tune != TUNE_MODEL && options->candidates == CANDIDATES_CLASSIC)
    return "no other classic format has been measured to be faster";
  return asks_for_recipe(options) ? "it is the fastest, by the cost model, of those asked for"
                                  : "it is the fastest by the cost model";
}

const char *why_measured(const struct search *search) {
  return search->steadiness <= 0
             ? "it was the fastest when measured, or by the cost model where timings scattered"
             : "it was the fastest when measured";
}

const char *first_choice(const struct analysis *analysis, struct search *search,
                         struct candidate *choice, bool *searches) {
  const struct options *options = analysis->problem.options;
  *searches = options->tune != TUNE_MODEL;
  *choice = search_start(search, analysis);
  if (*searches && tuning_cache_read(analysis, analysis->problem.target.simd, choice)) {
    *searches = false;
    return "it was the fastest when last measured";
  }
  return why_first(options);
}

struct product *find_warmed(const struct analysis *analysis, struct provenance *provenance) {
  char cause[MESSAGE_BYTES];
  memcpy(cause, spmv_last_error(), sizeof cause);
  for (enum simd simd = SIMD_NEON; simd >= SIMD_SSE2; simd--) {
    struct candidate choice;
    struct product *product =
        target_runs(&analysis->problem.target, simd) && tuning_cache_read(analysis, simd, &choice)
            ? product_compile(&analysis->problem, &choice, provenance)
            : NULL;
    if (product)
      return product;
  }
  record_failure(SPMV_ERROR_COMPILER, "%s", cause);
  return NULL;
}

/* A product with no rows or no columns runs no kernel, so it would never be timed. */
static bool tunes_online(const struct problem *problem) {
  return problem->options->tune == TUNE_ONLINE && problem->matrix->rows && problem->matrix->cols;
}

static spmv_status specialise(struct decision *decision, const struct analysis *analysis,
                              struct provenance *provenance, bool *unfinished) {
  const struct options *options = analysis->problem.options;
  struct search search;
  struct candidate choice;
  bool searches = false;
  const char *how = first_choice(analysis, &search, &choice, &searches);
  struct product *product = product_compile(&analysis->problem, &choice, provenance);
  if (!product && options->jit == JIT_CACHED) {
    how = "it is the one that the cache was warmed with";
    product = find_warmed(analysis, provenance);
  } else if (product && searches && tunes_online(&analysis->problem)) {
    *unfinished = true;
  } else if (product) {
    if (searches)
      product = tune_by_measuring(&search, product, provenance, &decision->rounds);
    if (decision->rounds)
      how = why_measured(&search);
    if (search.steadiness > 0 || options->tune == TUNE_MODEL)
      tuning_cache_write(analysis, &product->choice.recipe, product->key,
                         !searches || search.exhausted);
  }
  if (!product)
    return spmv_last_status();
  decision_adopt(decision, &analysis->problem, product, how);
  if (options->vectors <= 1)
    return SPMV_OK;
  decision_adopt_many(decision, product_compile_many(&analysis->problem, provenance));
  return decision->many || may_fall_back(options) ? SPMV_OK : spmv_last_status();
}

spmv_status decide(struct decision *decision, const struct problem *problem, bool *unfinished) {
  const struct options *options = problem->options;
  char why_not[REASON_BYTES];
  *unfinished = false;
  if (!worth_analysing(problem, why_not))
    return decision_use_built_in(decision, problem, why_not);
  if (tunes_online(problem) && may_fall_back(options)) {
    *unfinished = true;
    return decision_use_built_in(decision, problem, "no faster kernel is ready yet");
  }
  struct provenance provenance = {0};
  struct analysis *analysis = analyse_problem(problem);
  spmv_status status = !analysis ? spmv_last_status()
                       : worth_specialising(analysis, why_not)
                           ? specialise(decision, analysis, &provenance, unfinished)
                           : decision_use_built_in(decision, problem, why_not);
  if (analysis)
    decision->fingerprint = analysis->profile.fingerprint;
  analysis_free(analysis);
  if ((status == SPMV_ERROR_COMPILER || status == SPMV_ERROR_MEMORY) && may_fall_back(options))
    status = decision_use_built_in(decision, problem, spmv_last_error());
  if (!status)
    decision_note(decision, &provenance);
  provenance_free(&provenance);
  return status;
}
