#include "runtime/backends/executor.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/threads.h"
#include "codegen/encodings/encoder.h"
#include "codegen/formats/in_place.h"
#include "runtime/backends/prebuilt.h"

static kernel_function *find_prebuilt(const struct kernel_description *kernel) {
  const uint64_t key = description_key(kernel);
  for (const struct prebuilt_kernel *const *table = prebuilt_tables; *table; table++)
    for (const struct prebuilt_kernel *next = *table; next->function; next++)
      if (next->key == key)
        return next->function;
  return NULL;
}

static struct executor *new_executor(const struct problem *problem, const struct candidate *choice,
                                     enum purpose purpose) {
  struct executor *executor = allocate(1, sizeof *executor);
  if (!executor)
    return NULL;
  *executor = (struct executor){problem->operation, problem->vectors, *choice,
                                .backend = backend_of(problem->options), .device = problem->device};
  describe_kernel(&executor->description, problem, choice, purpose);
  return executor;
}

/* Packs a product whose kernel was found with this status, or frees it. */
static struct executor *complete(struct executor *executor, const struct problem *problem,
                                 spmv_status status) {
  if (!status && !pack_layout(&executor->layout, problem, &executor->choice) &&
      !executor->backend->place(executor, problem))
    return executor;
  executor_free(executor);
  return NULL;
}

static struct candidate plain_candidate(const struct problem *problem) {
  struct candidate candidate = blank_candidate(&csr_strategy);
  recipe_set(&candidate.recipe, &simd_parameter,
             problem->target.simd == SIMD_NEON ? SIMD_NEON : SIMD_SSE2);
  candidate.tally = tally_in_place(problem, PLAIN_ROWS);
  candidate.estimate = estimate_product(problem, &candidate.recipe, &candidate.tally);
  return candidate;
}

/* With two lanes to a register, summing a row in lanes gains nothing. */
struct candidate built_in_candidate(const struct problem *problem) {
  const struct options *options = problem->options;
  if (problem->operation != OPERATION_SPMV || options->reproducible || options->jit == JIT_OFF ||
      !target_runs(&problem->target, SIMD_AVX2) || !csr_simd_beats_plain(problem->matrix))
    return plain_candidate(problem);
  struct candidate candidate = blank_candidate(&csr_simd_strategy);
  recipe_set(&candidate.recipe, &simd_parameter, SIMD_AVX2);
  candidate.tally = tally_csr_simd(problem);
  candidate.estimate = estimate_product(problem, &candidate.recipe, &candidate.tally);
  return candidate;
}

struct executor *executor_built_in(const struct problem *given) {
  struct problem problem = *given;
  problem.vectors = 0;
  const struct candidate choice = built_in_candidate(&problem);
  problem.options = &(struct options){.reproducible = choice.strategy->reproducible,
                                      .threads = given->options->threads};
  struct executor *executor = new_executor(&problem, &choice, FOR_PREBUILDING);
  if (!executor)
    return NULL;
  executor->function = find_prebuilt(&executor->description);
  return complete(executor, &problem, SPMV_OK);
}

static kernel_function *prebuilt_for(const struct problem *problem,
                                     const struct candidate *choice) {
  struct kernel_description general;
  /* The only reproducible kernels that come with the library are the built-in ones. */
  if (!backend_of(problem->options)->has_built_in || problem->options->reproducible)
    return NULL;
  describe_kernel(&general, problem, choice, FOR_PREBUILDING);
  return find_prebuilt(&general);
}

bool has_prebuilt(const struct problem *problem, const struct candidate *choice) {
  return prebuilt_for(problem, choice);
}

/* Gives the product its own kernel, from the cache or the compiler. */
static spmv_status load_kernel(struct executor *executor, const struct options *options,
                               struct provenance *provenance, struct digest *key) {
  struct program program = {0};
  spmv_status status = program_from(&program, &executor->description, NULL, executor->backend);
  const struct compilation compilation = program_compilation(&program);
  *key = compilation_key(&compilation);
  if (!status)
    status = executor->backend->load(executor, &compilation, options, provenance);
  program_free(&program);
  return status;
}

static spmv_status swap_kernel(void *executor, const struct options *options,
                               struct provenance *provenance) {
  struct digest key;
  TRY(load_kernel(executor, options, provenance, &key));
  log_line(options, "swapped in kernel %s", key.text);
  return SPMV_OK;
}

struct executor *executor_prebuilt(const struct problem *problem, const struct candidate *choice,
                                   bool upgrades) {
  struct executor *executor = new_executor(problem, choice, FOR_JIT);
  if (!executor)
    return NULL;
  executor->source = PREBUILT;
  executor->function = executor->prebuilt = prebuilt_for(problem, choice);
  if (upgrades)
    executor->upgrade =
        upgrade_create(swap_kernel, executor, problem->options, choice->estimate.seconds,
                       executor->description.table_count || problem->vectors > 1);
  return complete(executor, problem, upgrades && !executor->upgrade ? SPMV_ERROR_MEMORY : SPMV_OK);
}

struct executor *executor_borrowing(const struct problem *problem, const struct candidate *choice,
                                    const struct executor *lender) {
  struct executor *executor = new_executor(problem, choice, FOR_PREBUILDING);
  if (!executor)
    return NULL;
  executor->source = PREBUILT;
  executor->function = find_prebuilt(&executor->description);
  executor->layout = (struct host_layout){lender->layout.view, .type = lender->layout.type};
  executor->borrows = true;
  if (!executor->backend->place(executor, problem))
    return executor;
  executor_free(executor);
  return NULL;
}

struct executor *executor_compile(const struct problem *problem, const struct candidate *choice,
                                  struct provenance *provenance) {
  struct executor *executor = new_executor(problem, choice, FOR_JIT);
  if (!executor)
    return NULL;
  executor->source = COMPILED;
  return complete(executor, problem,
                  load_kernel(executor, problem->options, provenance, &executor->key));
}

bool executor_update(struct executor *executor, const struct problem *problem) {
  return executor->borrows ||
         layout_update(&executor->layout, problem->matrix,
                       threads_for_pass(problem->threads, problem->matrix->entries));
}

void executor_free(struct executor *executor) {
  if (!executor)
    return;
  upgrade_free(executor->upgrade);
  executor->backend->unload(executor);
  layout_free(&executor->layout);
  free(executor);
}
