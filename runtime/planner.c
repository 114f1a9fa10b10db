#include "runtime/planner.h"

#include "base/error.h"
#include "codegen/emit.h"
#include "runtime/memo.h"
#include "runtime/tuner.h"

#include <inttypes.h>

/* Set-up is always priced as if the cache were cold, so that its state cannot change a result. */
static const double compile_seconds = 0.25, load_seconds = 0.03;
/* Analysis and packing, in built-in products. */
static const double packing_products = 14;
/* Predicted savings are discounted, because to compile in vain is worse than not to. */
static const double confidence = 0.7;

static int64_t expected_calls(const struct options *options) {
  return options->calls ? options->calls : MANY_CALLS;
}

/* A GPU has no built-in kernel. */
static bool may_fall_back(const struct options *options) {
  return options->jit != JIT_REQUIRED && !on_gpu(options);
}

static bool must_specialise(const struct options *options) {
  return !may_fall_back(options) || asks_for_recipe(options) ||
         (options->jit == JIT_CACHED && !options->calls);
}

static bool repays(const struct options *options, double built_in_seconds, double saving) {
  double setup = (options->jit == JIT_CACHED ? load_seconds : compile_seconds) +
                 packing_products * built_in_seconds;
  return must_specialise(options) || confidence * saving * (double)larger(options->vectors, 1) *
                                             (double)expected_calls(options) >
                                         setup;
}

static spmv_status use_built_in(struct decision *decision, const struct problem *problem) {
  decision->origin = "built-in";
  decision->saving = 0;
  decision->product = product_built_in(problem);
  return decision->product ? SPMV_OK : SPMV_ERROR_MEMORY;
}

static spmv_status decline_to_compile(struct decision *decision, const struct problem *problem) {
  buffer_print(&decision->reason, "compiling would not repay itself in %" PRId64 " products",
               expected_calls(problem->options));
  return use_built_in(decision, problem);
}

/* A cache that was warmed elsewhere holds that machine's choice, which may not be this one's. */
static struct product *find_warmed(const struct study *study, struct provenance *provenance) {
  char cause[MESSAGE_BYTES];
  memcpy(cause, spmv_last_error(), sizeof cause);
  for (enum simd simd = SIMD_NEON; simd >= SIMD_SSE2; simd--) {
    struct candidate choice;
    struct product *product =
        target_runs(&study->problem.target, simd) && memo_read(study, simd, &choice)
            ? product_compile(&study->problem, &choice, provenance)
            : NULL;
    if (product)
      return product;
  }
  record_failure(SPMV_ERROR_COMPILER, "%s", cause);
  return NULL;
}

static struct product *specialise(const struct study *study, struct provenance *provenance,
                                  const char **how) {
  const struct options *options = study->problem.options;
  struct candidate choice = study->ranking.candidates[0];
  bool remembered =
      options->tune != TUNE_MODEL && memo_read(study, study->problem.target.simd, &choice);
  *how = remembered                 ? "it was the fastest when last measured"
         : asks_for_recipe(options) ? "it is the fastest, by the cost model, of those asked for"
                                    : "it is the fastest by the cost model";
  struct product *product = product_compile(&study->problem, &choice, provenance);
  if (!product && options->jit == JIT_CACHED) {
    *how = "it is the one that the cache was warmed with";
    return find_warmed(study, provenance);
  }
  if (product && options->tune == TUNE_MEASURE && !remembered) {
    *how = "it was the fastest when measured";
    product = tune_by_measuring(study, product, provenance);
  }
  if (product)
    memo_write(study, &product->choice.recipe, product->key);
  return product;
}

static spmv_status decide_from_study(struct decision *decision, const struct study *study,
                                     struct provenance *provenance) {
  const struct problem *problem = &study->problem;
  const struct options *options = problem->options;
  double built_in_seconds = built_in_candidate(problem).estimate.seconds;
  decision->fingerprint = study->profile.fingerprint;
  log_line(options, "matrix %s has %d candidates", decision->fingerprint.text,
           study->ranking.count);
  if (!repays(options, built_in_seconds,
              options->vectors > 1
                  ? built_in_seconds / 2
                  : built_in_seconds - study->ranking.candidates->estimate.seconds))
    return decline_to_compile(decision, problem);
  const char *how = NULL;
  decision->product = specialise(study, provenance, &how);
  if (!decision->product)
    return spmv_last_status();
  const struct candidate *choice = &decision->product->choice;
  buffer_print(&decision->reason, "%s", how);
  if (!on_gpu(options)) {
    decision->saving = built_in_seconds - choice->estimate.seconds;
    buffer_print(&decision->reason, "; predicted %.1f times as fast as the built-in kernel",
                 built_in_seconds / fmax(choice->estimate.seconds, 1e-12));
  }
  emit_source(problem, &choice->recipe, &decision->source);
  if (options->vectors > 1)
    decision->many = product_compile_many(problem, provenance);
  if (decision->many)
    buffer_print(&decision->reason, "; many vectors use %s",
                 decision->many->choice.recipe.strategy);
  if (options->vectors > 1 && !decision->many) {
    if (!may_fall_back(options))
      return spmv_last_status();
    buffer_print(&decision->reason, "; many vectors use the built-in kernel, because %s",
                 spmv_last_error());
  }
  decision->origin = provenance->compiled ? "compiled" : "cache";
  return buffer_status(&decision->source);
}

spmv_status decide(struct decision *decision, const struct problem *problem) {
  const struct options *options = problem->options;
  if (options->jit == JIT_OFF) {
    buffer_print(&decision->reason, "jit=off was asked for");
    return use_built_in(decision, problem);
  }
  double built_in_seconds = built_in_candidate(problem).estimate.seconds;
  if (!repays(options, built_in_seconds, built_in_seconds))
    return decline_to_compile(decision, problem);

  struct provenance provenance = {0};
  struct study *study = study_problem(problem);
  spmv_status status = study ? decide_from_study(decision, study, &provenance) : spmv_last_status();
  study_free(study);
  if ((status == SPMV_ERROR_COMPILER || status == SPMV_ERROR_MEMORY) && may_fall_back(options)) {
    struct digest fingerprint = decision->fingerprint;
    decision_free(decision);
    decision->fingerprint = fingerprint;
    buffer_print(&decision->reason, "%s", spmv_last_error());
    status = use_built_in(decision, problem);
  }
  if (provenance.remarks.size)
    buffer_join(&decision->reason, "; ", buffer_text(&provenance.remarks));
  buffer_free(&provenance.remarks);
  return status;
}

void decision_free(struct decision *decision) {
  product_free(decision->product);
  product_free(decision->many);
  buffer_free(&decision->reason);
  buffer_free(&decision->source);
  *decision = (struct decision){0};
}
