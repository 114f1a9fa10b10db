#include "runtime/inverses/sweeps.h"

#include "base/memory.h"
#include "base/threads/threads.h"
#include "codegen/formats/sweeps/sweeps.h"
#include "matrix/reference.h"
#include "runtime/plan/option_validation.h"

/* Packing takes as long as this many sweeps save. */
enum { FEWEST_CALLS = 20 };

/* The first sweep is in the plan's decision. */
struct sweeps {
  struct inverse inverse;
  struct executor *second;
};

struct executor *nth_sweep(const spmv_plan *plan, int n) {
  return n == 0   ? plan->decision.executors[0]
         : n == 1 ? ((const struct sweeps *)plan->inverse)->second
                  : NULL;
}

static struct problem sweep_problem(const struct problem *first, const struct triangle *T) {
  struct problem problem = problem_for(first, OPERATION_TRSV);
  problem.matrix = T->strict;
  problem.triangle = T;
  return problem;
}

/* The candidates are ranked for one thread, since the choice must not depend on how many there are.
 */
spmv_status analyse_sweep(struct sweep_analysis *analysis, const struct problem *first,
                          struct triangle *T) {
  *analysis = (struct sweep_analysis){sweep_problem(first, T)};
  struct problem *problem = &analysis->problem;
  struct value_classes *values = &analysis->profile.values;
  const int threads = threads_for_pass(first->threads, T->strict->entries);
  problem->profile = &analysis->profile;
  find_diagonals(T);
  if (first->options->values == VALUES_FIXED)
    TRY(classify_values(values, T->strict, threads));
  values->rounds_to_float =
      first->options->storage == STORAGE_FLOAT && fits_in_floats(T->strict, threads);
  problem->threads = 1;
  TRY(rank_candidates(&analysis->ranking, problem));
  problem->threads = first->threads;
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

static const char *why_plain(const struct options *options) {
  if (options->jit == JIT_OFF)
    return "jit=off was asked for";
  return options->calls && options->calls < FEWEST_CALLS && !must_specialise(options)
             ? "packing would not repay itself in so few solves"
             : NULL;
}

static struct executor *plan_sweep(const struct problem *first, struct triangle *T,
                                   struct provenance *provenance) {
  if (why_plain(first->options)) {
    const struct problem problem = sweep_problem(first, T);
    return executor_built_in(&problem);
  }
  struct sweep_analysis analysis;
  struct executor *executor =
      analyse_sweep(&analysis, first, T) ? NULL : make_sweep(&analysis, provenance);
  sweep_analysis_free(&analysis);
  return executor;
}

static spmv_status plan_sweeps(spmv_plan *plan, struct factors *factors) {
  static const char *const origins[] = {"built-in", "prebuilt", "cache"};
  struct sweeps *sweeps = (struct sweeps *)plan->inverse;
  struct provenance provenance = {0};
  struct executor *first = plan_sweep(&plan->problem, factors->triangle, &provenance),
                  *second = first && factors->count > 1
                                ? plan_sweep(&plan->problem, factors->triangle + 1, &provenance)
                                : NULL;
  const bool failed = !first || (factors->count > 1 && !second);
  if (failed) {
    executor_free(first);
  } else {
    decision_free(&plan->decision);
    executor_free(sweeps->second);
    plan->decision = (struct decision){{first}, origins[first->source]};
    sweeps->second = second;
    sweeps->inverse.bytes = second ? layout_bytes_owned(&second->layout) : 0;
    decision_set_reason(&plan->decision, why_plain(&plan->options)
                                             ? why_plain(&plan->options)
                                             : "it is the fastest by the cost model");
    decision_note(&plan->decision, &provenance);
    log_decision(&plan->decision, &plan->options);
    plan->decisions++;
  }
  provenance_free(&provenance);
  return failed ? spmv_last_status() : SPMV_OK;
}

/* Returns false if a layout has to be packed anew. */
static bool refill(spmv_plan *plan, const struct factors *factors) {
  for (int n = 0; n < factors->count; n++) {
    const struct problem problem = sweep_problem(&plan->problem, &factors->triangle[n]);
    struct executor *executor = nth_sweep(plan, n);
    if (!executor || !executor_update(executor, &problem))
      return false;
    fill_pivots(&executor->layout, problem.triangle);
  }
  return true;
}

/* As with a product, values that have changed once are expected to change again. */
static spmv_status refresh(spmv_plan *plan) {
  struct factors factors;
  spmv_status status = factors_of(&factors, plan->matrix, &plan->options, plan->problem.threads);
  if (!status && !refill(plan, &factors)) {
    if (plan->decisions)
      plan_expect_changes(plan);
    status = plan_sweeps(plan, &factors);
  }
  buffer_free(&plan->inverse->summary);
  if (!status && factors.shift > 0)
    buffer_print(&plan->inverse->summary,
                 "ic0 shifted the diagonal by %g times itself, to keep the pivots positive",
                 factors.shift);
  factors_free(&factors);
  return status;
}

static spmv_status apply(spmv_plan *plan, const struct application *on) {
  TRY(executor_run(nth_sweep(plan, 0),
                   &(struct call){{on->alpha[0], on->alpha[1]}, .x = on->x, .y = on->y}, NULL,
                   NULL));
  struct executor *second = nth_sweep(plan, 1);
  return second ? executor_run(second, &(struct call){{1}, .x = on->y, .y = on->y}, NULL, NULL)
                : SPMV_OK;
}

static void release(struct inverse *inverse) { executor_free(((struct sweeps *)inverse)->second); }

const struct inverse_method sweeps_method = {false, sizeof(struct sweeps), refresh, apply, release};

spmv_status check_sweeps(spmv_plan *plan, const void *x, double *error, int64_t *row) {
  const int64_t bytes = vector_bytes(plan->matrix);
  struct claim allowance = {0};
  struct factors factors;
  spmv_status status = factors_of(&factors, plan->matrix, &plan->options, plan->problem.threads);
  char *y = status ? NULL : allocate(MOST_FACTORS, (size_t)bytes);
  if (!status && !y)
    status = SPMV_ERROR_MEMORY;
  allow_for_options(&allowance, plan->matrix, &(struct options){.storage = plan->options.storage});
  *error = 0;
  for (int n = 0; !status && n < factors.count && *error <= 1; x = y + bytes * n++) {
    status = executor_run(nth_sweep(plan, n), &(struct call){{1}, .x = x, .y = y + bytes * n}, NULL,
                          NULL);
    *error = fmax(
        *error, worst_residual(&factors.triangle[n], x, y + bytes * n, allowance.value_error, row));
  }
  free(y);
  factors_free(&factors);
  return status;
}
