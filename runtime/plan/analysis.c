#include "runtime/plan/analysis.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"
#include "jit/device.h"

spmv_status find_own_target(const struct options *options, struct target *target) {
  struct device_facts facts;
  *target = host_target();
  if (!on_gpu(options))
    return SPMV_OK;
  TRY(start_driver());
  TRY(driver->describe(gpu_ordinal(options), &facts));
  *target = gpu_target(facts.capability);
  return SPMV_OK;
}

spmv_status pose_problem(struct problem *problem, const spmv_matrix *csr,
                         const struct options *options) {
  *problem = (struct problem){csr, options, .threads = usable_threads(options->threads)};
  TRY(check_options(options));
  if (!*options->target || strcmp(options->target, "host") == 0 ||
      strcmp(options->target, "native") == 0)
    return find_own_target(options, &problem->target);
  TRY(find_target(options->target, &problem->target));
  if ((problem->target.simd == SIMD_CUDA) == on_gpu(options))
    return SPMV_OK;
  return FAIL(SPMV_ERROR_ARGUMENT, "target=%s needs device=%s", options->target,
              on_gpu(options) ? "cpu" : "cuda");
}

spmv_status profile_problem(struct profile *profile, const struct problem *problem) {
  const struct options *options = problem->options;
  const bool ignore_values =
      options->values == VALUES_CHANGING || options->memory == MEMORY_IN_PLACE;
  return profile_measure(profile, problem->matrix, ignore_values, problem->target.core_cache,
                         problem->threads);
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

spmv_status find_candidate(const struct analysis *analysis, const struct recipe *recipe,
                           struct candidate *candidate) {
  if (!recipe_grants(recipe, &analysis->problem.options->wanted))
    return FAIL(SPMV_ERROR_UNSUPPORTED, "the options rule that recipe out");
  struct options options = *analysis->problem.options;
  struct problem problem = analysis->problem;
  struct ranking ranking;
  options.wanted = *recipe;
  problem.options = &options;
  spmv_status status = rank_candidates(&ranking, &problem);
  if (!status)
    *candidate = ranking.candidates[0];
  ranking_free(&ranking);
  return status;
}
