#include "runtime/plan/analysis.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/pool.h"
#include "base/threads/threads.h"
#include "codegen/packing.h"
#include "matrix/convert.h"
#include "matrix/reorder.h"
#include "matrix/symmetry.h"
#include "runtime/backends/backend.h"
#include "runtime/plan/preparation.h"

spmv_status pose_problem(struct problem *problem, const spmv_matrix *csr,
                         const struct options *options) {
  *problem = (struct problem){csr, options, .vectors = 1, .wanted = options->wanted,
                              .threads = usable_threads(options->threads)};
  TRY(check_options(options));
  if (!*options->target || strcmp(options->target, "host") == 0 ||
      strcmp(options->target, "native") == 0)
    return backend_of(options)->find_target(options, &problem->target);
  TRY(find_target(options->target, &problem->target));
  if (problem->target.device == device_kind_of(options))
    return SPMV_OK;
  return FAIL(SPMV_ERROR_ARGUMENT, "target=%s needs device=%s", options->target,
              device_names[problem->target.device]);
}

spmv_status check_runs_here(const spmv_matrix *given, const struct options *options) {
  struct problem problem;
  struct target here;
  TRY(check_invertible(given, options));
  if (!*options->target)
    return check_options(options);
  TRY(pose_problem(&problem, given, options));
  TRY(backend_of(options)->find_target(options, &here));
  /* A cubin runs on GPUs of its own major version, from its minor version up. */
  if (target_runs(&here, problem.target.simd) &&
      here.capability / 10 == problem.target.capability / 10 &&
      here.capability >= problem.target.capability)
    return SPMV_OK;
  return FAIL(SPMV_ERROR_UNSUPPORTED,
              "this machine (%s) cannot run code for target=%s; that target is for emit, aot and "
              "cache warm",
              here.name, problem.target.name);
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
      options->tune != TUNE_MODEL || asks_for_recipe(options) || !backend_of(options)->has_built_in;
  TRY(profile_measure(profile, problem->matrix, ignore_values, thorough, problem->target.core_cache,
                      problem->threads));
  const spmv_matrix *A = problem->matrix;
  /* A device that refills a layout by itself cannot check the range of the values as it does. */
  const bool may_round = options->storage == STORAGE_FLOAT && options->memory != MEMORY_IN_PLACE &&
                         (!ignore_values || !backend_of(options)->refill);
  profile->values.rounds_to_float =
      may_round && fits_in_floats(A, threads_for_pass(problem->threads, A->entries));
  return SPMV_OK;
}

spmv_status check_assumptions(const struct problem *problem) {
  const spmv_matrix *A = problem->matrix;
  const spmv_status status = problem->options->symmetry == SYMMETRY_ASSUME
                                 ? check_near_symmetry(A, problem->threads)
                                 : SPMV_OK;
  return status == SPMV_ERROR_MATRIX && A->rows == A->cols
             ? FAIL(status, "symmetry=assume does not hold: %s", spmv_last_error())
             : status;
}

/* A proof costs several products, so it is sought only for a matrix that a sample finds symmetric,
 * and whose blocks would gain by it. */
static spmv_status find_symmetry(struct profile *profile, const struct problem *problem) {
  const spmv_matrix *A = problem->matrix;
  profile->symmetric = A->mirrored || problem->options->symmetry == SYMMETRY_ASSUME;
  if (profile->symmetric || profile->values_ignored || !worth_proving_symmetry(problem) ||
      sample_symmetry(A, false) < 0.9)
    return SPMV_OK;
  return prove_symmetry(A, problem->threads, &profile->symmetric);
}

static spmv_status reorder(struct analysis *analysis) {
  const struct problem *given = &analysis->given;
  analysis->reordered = matrix_reordered(given->matrix, rows_of_node(given),
                                         given->options->values == VALUES_CHANGING, given->threads);
  if (!analysis->reordered)
    return SPMV_ERROR_MEMORY;
  analysis->problem.matrix = analysis->reordered;
  analysis->problem.unordered = given->matrix;
  analysis->problem.profile = &analysis->reordered_profile;
  TRY(profile_problem(&analysis->reordered_profile, &analysis->problem));
  analysis->reordered_profile.symmetric = analysis->profile.symmetric;
  return SPMV_OK;
}

struct ranking_task {
  struct analysis *analysis;
  spmv_status status;
};

static void rank_or_touch(void *context, int seat) {
  struct ranking_task *task = context;
  struct analysis *analysis = task->analysis;
  if (seat == 0)
    task->status = rank_candidates(&analysis->ranking, &analysis->problem);
  else
    touch_huge_page(analysis->spare_arena.data, (int64_t)analysis->spare_arena.capacity, 0);
}

/* Clearing a layout's first huge page takes about as long as ranking the candidates, so an idle
 * thread does that meanwhile. */
static spmv_status rank(struct analysis *analysis) {
  struct ranking_task task = {analysis};
  analysis->spare_arena = likely_arena(&analysis->problem);
  analysis->problem.spare_arena = &analysis->spare_arena;
  if (analysis->spare_arena.data)
    pool_run(rank_or_touch, &task, 2);
  else
    rank_or_touch(&task, 0);
  return task.status;
}

static spmv_status analyse(struct analysis *analysis) {
  bool pays = false;
  TRY(profile_problem(&analysis->profile, &analysis->given));
  TRY(find_symmetry(&analysis->profile, &analysis->given));
  TRY(should_reorder(&analysis->given, &pays));
  if (pays)
    TRY(reorder(analysis));
  return rank(analysis);
}

struct analysis *analyse_problem(const struct problem *problem) {
  struct analysis *analysis = allocate(1, sizeof *analysis);
  if (!analysis)
    return NULL;
  /* The last profile is large and seldom used, so its pages are left untouched until it is. */
  memset(analysis, 0, offsetof(struct analysis, reordered_profile));
  analysis->given = *problem;
  analysis->given.profile = &analysis->profile;
  analysis->problem = analysis->given;
  if (!analyse(analysis))
    return analysis;
  analysis_free(analysis);
  return NULL;
}

void analysis_follow(struct analysis *analysis, const spmv_matrix *matrix) {
  analysis->given.matrix = matrix;
  if (!analysis->reordered)
    analysis->problem.matrix = matrix;
  else if (analysis->reordered->origin)
    matrix_refill(analysis->reordered, matrix->values,
                  threads_for_pass(analysis->given.threads, matrix->entries));
}

void analysis_free(struct analysis *analysis) {
  if (!analysis)
    return;
  ranking_free(&analysis->ranking);
  buffer_free(&analysis->spare_arena);
  profile_free(&analysis->profile);
  if (analysis->reordered)
    profile_free(&analysis->reordered_profile);
  spmv_matrix_free(analysis->reordered);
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
