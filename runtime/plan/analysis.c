#include "runtime/plan/analysis.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"
#include "runtime/backends/backend.h"

spmv_status pose_problem(struct problem *problem, const spmv_matrix *csr,
                         const struct options *options) {
  *problem = (struct problem){csr, options, .vectors = 1, .wanted = options->wanted,
                              .threads = usable_threads(options->threads)};
  TRY(check_options(options));
  if (!*options->target || strcmp(options->target, "host") == 0 ||
      strcmp(options->target, "native") == 0)
    return backend_of(options)->find_target(options, &problem->target);
  TRY(find_target(options->target, &problem->target));
  if ((problem->target.simd == SIMD_CUDA) == on_gpu(options))
    return SPMV_OK;
  return FAIL(SPMV_ERROR_ARGUMENT, "target=%s needs device=%s", options->target,
              on_gpu(options) ? "cpu" : "cuda");
}

struct problem problem_for(const struct problem *first, enum operation_id operation) {
  struct problem problem = *first;
  if (operation == first->operation)
    return problem;
  const struct strategy *named =
      *first->wanted.strategy ? find_strategy(first->wanted.strategy, first->options) : NULL;
  problem.operation = operation;
  problem.vectors = operations[operation]->planned_vectors(first->options);
  problem.wanted = named && named->methods[operation].propose ? blank_candidate(named).recipe
                                                              : (struct recipe){0};
  for (const struct parameter *const *kept = operations[operation]->follows; *kept; kept++)
    recipe_set(&problem.wanted, *kept, recipe_get(&first->wanted, *kept));
  return problem;
}

spmv_status profile_problem(struct profile *profile, const struct problem *problem) {
  const struct options *options = problem->options;
  const bool ignore_values =
      options->values == VALUES_CHANGING || options->memory == MEMORY_IN_PLACE;
  const bool thorough =
      options->tune != TUNE_MODEL || asks_for_recipe(options) || !backend_of(options)->on_host;
  return profile_measure(profile, problem->matrix, ignore_values, thorough,
                         problem->target.core_cache, problem->threads);
}

struct analysis *analyse_problem(const struct problem *problem) {
  struct analysis *analysis = allocate_zeroed(1, sizeof *analysis);
  if (!analysis)
    return NULL;
  analysis->problem = *problem;
  analysis->problem.profile = &analysis->profile;
  if (!profile_problem(&analysis->profile, problem) &&
      !rank_candidates(&analysis->ranking, &analysis->problem))
    return analysis;
  analysis_free(analysis);
  return NULL;
}

void analysis_free(struct analysis *analysis) {
  if (!analysis)
    return;
  ranking_free(&analysis->ranking);
  profile_free(&analysis->profile);
  free(analysis);
}

spmv_status best_candidate(const struct problem *problem, struct candidate *candidate) {
  struct ranking ranking;
  const spmv_status status = rank_candidates(&ranking, problem);
  if (!status)
    *candidate = ranking.candidates[0];
  ranking_free(&ranking);
  return status;
}

spmv_status find_candidate(const struct problem *problem, const struct recipe *recipe,
                           struct candidate *candidate) {
  struct problem narrowed = *problem;
  if (!recipe_grants(recipe, &problem->wanted))
    return FAIL(SPMV_ERROR_UNSUPPORTED, "the options rule that recipe out");
  narrowed.wanted = *recipe;
  return best_candidate(&narrowed, candidate);
}
