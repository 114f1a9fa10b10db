#include "runtime/plan/planner.h"

#include "runtime/plan/tuning_cache.h"

#include <stdio.h>

void planner_restart(struct planner *planner, bool recalls) {
  const struct analysis *analysis = planner->analysis;
  const struct options *options = analysis->problem.options;
  planner->searches = options->tune != TUNE_MODEL;
  const struct candidate start = search_start(&planner->search, analysis);
  if (planner->searches)
    planner->first = start;
  if (recalls && planner->searches &&
      tuning_cache_read(analysis, analysis->problem.target.simd, &planner->first)) {
    planner->searches = false;
    planner->how = "it was the fastest when last measured";
  } else if (planner->searches && options->candidates == CANDIDATES_CLASSIC) {
    planner->how = "no other classic format has been measured to be faster";
  } else if (!recipe_grants(&planner->first.recipe, &start.recipe)) {
    planner->how =
        "it is the fastest by the cost model, once the time to pack and compile is counted";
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
  log_line(problem->options, "the matrix has %d candidates", analysis->ranking.count);
  const struct candidate *choice = best_for_job(analysis, planner->why_not);
  /* Only the cache needs a fingerprint, and a plan that starts prebuilt leaves the cache alone. */
  const bool uses_cache =
      choice && !(starts_prebuilt(problem->options) && has_prebuilt(&analysis->problem, choice));
  const spmv_status status =
      uses_cache ? take_fingerprint(&analysis->profile, problem->matrix, problem->threads)
                 : SPMV_OK;
  if (!choice || status) {
    analysis_free(analysis);
    return status ? note_failure(planner) : SPMV_OK;
  }
  planner->fingerprint = analysis->profile.fingerprint;
  planner->first = *choice;
  planner->analysis = analysis;
  planner_restart(planner, true);
  return SPMV_OK;
}

/* The other operations come first, because a program that uses only those never times the first.
 * They are planned for the matrix as it was given, so a reordered one has none. */
bool planner_next(struct planner *planner, struct assignment *assignment) {
  if (!planner->analysis)
    return false;
  const struct problem *first = &planner->analysis->problem, *given = &planner->analysis->given;
  for (enum operation_id operation = 1; operation < OPERATION_COUNT; operation++) {
    if (planner->assigned[operation] || planner->analysis->reordered)
      continue;
    planner->assigned[operation] = true;
    *assignment = (struct assignment){OTHER_OPERATION, problem_for(given, operation)};
    if (assignment->problem.vectors &&
        !best_candidate(&assignment->problem, &assignment->candidate))
      return true;
  }
  *assignment =
      (struct assignment){planner->assigned[0] ? CHALLENGER : FIRST_CHOICE, *first, planner->first};
  planner->assigned[0] = true;
  return assignment->role == FIRST_CHOICE ||
         (planner->searches &&
          search_next(&planner->search, &planner->champion, &assignment->candidate));
}

/* A cache may have been warmed on another machine. It then holds that machine's choice for the
 * first operation, and for any other a kernel with its instruction set and its use of prefetch. */
static struct executor *make_as_warmed(struct planner *planner, const struct assignment *assignment,
                                       enum simd simd) {
  struct assignment other = *assignment;
  struct options options = *assignment->problem.options;
  options.cache = CACHE_READ_ONLY; /* Otherwise each miss would be noted as pending. */
  if (assignment->role == FIRST_CHOICE)
    return tuning_cache_read(planner->analysis, simd, &other.candidate)
               ? executor_compile(&assignment->problem, &other.candidate, &planner->provenance)
               : NULL;
  struct executor *executor = NULL;
  other.problem.options = &options;
  recipe_set(&other.candidate.recipe, &simd_parameter, (int)simd);
  for (int prefetch = OFF; prefetch <= ON && !executor; prefetch++) {
    recipe_set(&other.candidate.recipe, &prefetch_parameter, prefetch);
    executor = executor_compile(&other.problem, &other.candidate, &planner->provenance);
  }
  return executor;
}

bool is_made_prebuilt(const struct assignment *assignment) {
  return starts_prebuilt(assignment->problem.options) &&
         has_prebuilt(&assignment->problem, &assignment->candidate);
}

/* A first choice that cannot be compiled gives way to a prebuilt kernel, its own if it has one. */
static struct executor *make_without_compiler(struct planner *planner,
                                              const struct assignment *assignment) {
  const struct candidate *choice = has_prebuilt(&assignment->problem, &assignment->candidate)
                                       ? &assignment->candidate
                                       : best_prebuilt(planner->analysis);
  struct executor *executor =
      choice ? executor_prebuilt(&assignment->problem, choice, false) : NULL;
  if (executor)
    buffer_join(&planner->provenance.remarks, "; ", planner->why_not);
  return executor;
}

struct executor *planner_make(struct planner *planner, const struct assignment *assignment) {
  struct executor *executor =
      is_made_prebuilt(assignment)
          ? executor_prebuilt(&assignment->problem, &assignment->candidate, true)
          : executor_compile(&assignment->problem, &assignment->candidate, &planner->provenance);
  if (executor)
    return executor;
  const spmv_status status = note_failure(planner);
  const bool looks_further =
      assignment->problem.options->jit == JIT_CACHED && assignment->role != CHALLENGER;
  for (enum simd simd = SIMD_NEON; looks_further && !executor && simd >= SIMD_SSE2; simd--)
    if (target_runs(&assignment->problem.target, simd))
      executor = make_as_warmed(planner, assignment, simd);
  if (executor && assignment->role == FIRST_CHOICE) {
    planner->how = "it is the one that the cache was warmed with";
    planner->searches = false;
  }
  if (!executor && assignment->role == FIRST_CHOICE && may_fall_back(assignment->problem.options)) {
    executor = make_without_compiler(planner, assignment);
    planner->searches = false;
  }
  if (!executor)
    record_failure(status, "%s", planner->why_not);
  return executor;
}

static void crown(struct planner *planner, struct decision *decision, struct executor *executor,
                  const char *how) {
  decision_adopt(decision, &planner->analysis->given, executor, how);
  decision_note(decision, &planner->provenance);
  planner->champion = executor->choice.recipe;
}

void planner_adopt(struct planner *planner, struct decision *decision,
                   const struct assignment *assignment, struct executor *executor) {
  if (assignment->role == OTHER_OPERATION)
    decision_adopt_other(decision, assignment->problem.operation, executor, planner->why_not);
  else
    crown(planner, decision, executor, planner->how);
}

void planner_judge(struct planner *planner, struct decision *decision, struct executor *challenger,
                   const struct paired_timing *timing) {
  struct executor *winner = decision->executors[0];
  log_timing(planner->analysis->problem.options, timing, &challenger->choice.recipe);
  planner->steadiness += timing_is_steady(timing) ? 1 : -1;
  decision->rounds++;
  if (challenger_wins(timing, &winner->choice, &challenger->choice))
    winner = challenger;
  else
    executor_free(challenger);
  if (!executor_is_built_in(winner))
    crown(planner, decision, winner,
          planner->steadiness > 0
              ? "it was the fastest when measured"
              : "it was the fastest when measured, or by the cost model where timings scattered");
}

void planner_finish(const struct planner *planner, const struct decision *decision, bool whole) {
  const struct executor *executor = decision->executors[0];
  if (!planner->analysis || !executor || executor->source != COMPILED)
    return;
  const bool by_model = planner->analysis->problem.options->tune == TUNE_MODEL;
  if (by_model ? recipe_grants(&executor->choice.recipe, &planner->first.recipe)
               : planner->steadiness > 0)
    tuning_cache_write(planner->analysis, &executor->choice.recipe, executor->key,
                       by_model || whole);
}

void planner_free(struct planner *planner) {
  analysis_free(planner->analysis);
  provenance_free(&planner->provenance);
  planner->analysis = NULL;
}
