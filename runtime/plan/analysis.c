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

struct study *study_problem(const struct problem *problem) {
  struct study *study = allocate_zeroed(1, sizeof *study);
  if (!study)
    return NULL;
  study->problem = *problem;
  study->problem.profile = &study->profile;
  if (!profile_problem(&study->profile, problem) &&
      !rank_candidates(&study->ranking, &study->problem))
    return study;
  study_free(study);
  return NULL;
}

void study_free(struct study *study) {
  if (!study)
    return;
  ranking_free(&study->ranking);
  profile_free(&study->profile);
  free(study);
}

spmv_status study_recipe(const struct study *study, const struct recipe *recipe,
                         struct candidate *candidate) {
  if (!recipe_grants(recipe, &study->problem.options->wanted))
    return FAIL(SPMV_ERROR_UNSUPPORTED, "the options rule that recipe out");
  struct options options = *study->problem.options;
  struct problem problem = study->problem;
  struct ranking ranking;
  options.wanted = *recipe;
  problem.options = &options;
  spmv_status status = rank_candidates(&ranking, &problem);
  if (!status)
    *candidate = ranking.candidates[0];
  ranking_free(&ranking);
  return status;
}
