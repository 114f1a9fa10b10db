#include "runtime/operators/sweep.h"

#include "base/threads/threads.h"
#include "codegen/formats/in_place.h"
#include "codegen/formats/sweeps/sweeps.h"
#include "runtime/plan/payback.h"

struct sweep {
  struct linop base;
  const struct problem *whole;
  struct decision decision;
};

static struct problem sweep_problem(const struct problem *whole, const struct triangle *T) {
  struct problem problem = problem_for(whole, OPERATION_TRSV);
  problem.matrix = T->strict;
  problem.triangle = T;
  return problem;
}

/* The candidates are ranked for one thread, since the choice must not depend on how many there are.
 */
spmv_status analyse_sweep(struct sweep_analysis *analysis, const struct problem *whole,
                          struct triangle *T) {
  *analysis = (struct sweep_analysis){sweep_problem(whole, T)};
  struct problem *problem = &analysis->problem;
  struct value_classes *values = &analysis->profile.values;
  const int threads = threads_for_pass(whole->threads, T->strict->entries);
  problem->profile = &analysis->profile;
  find_diagonals(T);
  if (whole->options->values == VALUES_FIXED)
    TRY(classify_values(values, T->strict, threads));
  values->rounds_to_float =
      whole->options->storage == STORAGE_FLOAT && fits_in_floats(T->strict, threads);
  problem->threads = 1;
  TRY(rank_candidates(&analysis->ranking, problem));
  problem->threads = whole->threads;
  for (struct candidate *next = analysis->ranking.candidates;
       next < analysis->ranking.candidates + analysis->ranking.count; next++)
    next->estimate = estimate_product(problem, &next->recipe, &next->tally);
  return SPMV_OK;
}

void sweep_analysis_free(struct sweep_analysis *analysis) {
  profile_free(&analysis->profile);
  ranking_free(&analysis->ranking);
}

/* Only a stencil's own kernel differs from the prebuilt one, so only it is worth an upgrade. */
static struct executor *make_sweep(const struct sweep_analysis *analysis,
                                   struct provenance *provenance) {
  const struct problem *problem = &analysis->problem;
  const struct options *options = problem->options;
  const struct candidate *best = analysis->ranking.candidates,
                         *quick = fastest_prebuilt(&analysis->ranking, problem);
  const bool waits = options->jit != JIT_AUTO || options->waits_for_compiler;
  if (!waits && quick)
    return executor_prebuilt(problem, quick, strcmp(quick->strategy->name, "stencil") == 0);
  if (!waits && !asks_for_recipe(options))
    return executor_built_in(problem);
  struct executor *executor = executor_compile(problem, best, provenance);
  if (executor || !may_fall_back(options))
    return executor;
  buffer_join(&provenance->remarks, "; ", spmv_last_error());
  return quick ? executor_prebuilt(problem, quick, false) : executor_built_in(problem);
}

static const char *why_plain(const struct problem *whole) {
  if (whole->options->jit == JIT_OFF)
    return "jit=off was asked for";
  return worth_packing_sweep(whole) ? NULL : "packing would not repay itself in so few solves";
}

static struct executor *plan_sweep(const struct problem *whole, struct triangle *T,
                                   struct provenance *provenance) {
  if (why_plain(whole)) {
    const struct problem problem = sweep_problem(whole, T);
    return executor_built_in(&problem);
  }
  struct sweep_analysis analysis;
  struct executor *executor =
      analyse_sweep(&analysis, whole, T) ? NULL : make_sweep(&analysis, provenance);
  sweep_analysis_free(&analysis);
  return executor;
}

static spmv_status decide(struct decision *decision, const struct problem *whole,
                          struct triangle *T) {
  static const char *const origins[] = {"built-in", "prebuilt", "cache"};
  struct provenance provenance = {0};
  struct executor *executor = decision->executors[0] = plan_sweep(whole, T, &provenance);
  if (executor) {
    decision->origin = origins[executor->source];
    decision_set_reason(decision, why_plain(whole) ? why_plain(whole)
                                                   : "it is the fastest by the cost model");
    decision_note(decision, &provenance);
    log_decision(decision, whole->options);
  }
  provenance_free(&provenance);
  return executor ? SPMV_OK : spmv_last_status();
}

/* ---- Blocks of vectors ---- */

/* The kernel has nothing to gain from being compiled for one triangle. */
bool sweep_prepare_blocks(struct linop *self, const struct triangle *T) {
  enum { LIKELY_VECTORS = 8 };
  struct sweep *sweep = (struct sweep *)self;
  struct problem problem = sweep_problem(sweep->whole, T);
  problem.operation = OPERATION_TRSM;
  struct candidate choice = built_in_candidate(&problem);
  recipe_set(&choice.recipe, &simd_parameter, (int)narrow_simd(&problem));
  choice.estimate.threads =
      threads_for_pass(problem.threads, LIKELY_VECTORS * (T->strict->entries + T->strict->rows));
  struct executor *executor = problem.options->jit != JIT_OFF && has_prebuilt(&problem, &choice)
                                  ? executor_prebuilt(&problem, &choice, false)
                                  : executor_built_in(&problem);
  executor_free(atomic_exchange(&sweep->decision.executors[OPERATION_TRSM], executor));
  return executor;
}

/* ---- The operator ---- */

bool sweep_refill(struct linop *self, const struct triangle *T) {
  struct sweep *sweep = (struct sweep *)self;
  struct executor *executor = sweep->decision.executors[0];
  const struct problem problem = sweep_problem(sweep->whole, T);
  if (!executor_update(executor, &problem))
    return false;
  fill_pivots(&executor->layout, T);
  if (problem.options->values == VALUES_FIXED)
    sweep->decision.fingerprint = (struct digest){0};
  return true;
}

static spmv_status apply(struct linop *self, const struct request *request) {
  struct decision *decision = &((struct sweep *)self)->decision;
  return executor_run(decision->executors[is_row_major(request) ? OPERATION_TRSM : 0], request);
}

static void describe(struct linop *self, struct question *question) {
  decision_answer(&((struct sweep *)self)->decision, ((struct sweep *)self)->whole, question);
}

static void release(struct linop *self) { decision_free(&((struct sweep *)self)->decision); }

static const struct operator_kind sweep_kind = {.apply = apply, .describe = describe, release};

struct linop *sweep_create(const struct problem *whole, struct triangle *T) {
  struct sweep *sweep =
      operator_allocate_for(&sweep_kind, sizeof *sweep, whole->matrix, whole->options);
  if (!sweep)
    return NULL;
  sweep->whole = whole;
  return operator_unless(decide(&sweep->decision, whole, T), &sweep->base);
}
