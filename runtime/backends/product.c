#include "runtime/backends/product.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/threads.h"
#include "codegen/encodings/encoder.h"
#include "codegen/formats/in_place.h"
#include "runtime/backends/prebuilt.h"

static kernel_function *find_prebuilt(const struct kernel_description *kernel) {
  const uint64_t key = description_key(kernel);
  for (const struct prebuilt_kernel *const *next = prebuilt_kernels; *next; next++)
    if ((*next)->key == key)
      return (*next)->function;
  return NULL;
}

static struct product *new_product(const struct problem *problem, const struct candidate *choice,
                                   enum purpose purpose) {
  struct product *product = allocate(1, sizeof *product);
  if (!product)
    return NULL;
  *product = (struct product){problem->operation, problem->vectors, *choice,
                              .backend = backend_of(problem->options), .device = problem->device};
  describe_kernel(&product->description, problem, choice, purpose);
  return product;
}

/* Packs a product whose kernel was found with this status, or frees it. */
static struct product *complete(struct product *product, const struct problem *problem,
                                spmv_status status) {
  if (!status && !pack_layout(&product->layout, problem, &product->choice) &&
      !product->backend->place(product, problem))
    return product;
  product_free(product);
  return NULL;
}

struct candidate built_in_candidate(const struct problem *problem) {
  struct candidate candidate = blank_candidate(strategies[0]);
  recipe_set(&candidate.recipe, &simd_parameter,
             problem->target.simd == SIMD_NEON ? SIMD_NEON : SIMD_SSE2);
  candidate.tally = tally_in_place(problem, PLAIN_ROWS);
  candidate.estimate = estimate_product(problem, &candidate.recipe, &candidate.tally);
  return candidate;
}

struct product *product_built_in(const struct problem *given) {
  struct problem problem = *given;
  problem.options = &(struct options){.reproducible = true, .threads = given->options->threads};
  problem.vectors = 0;
  const struct candidate choice = built_in_candidate(&problem);
  struct product *product = new_product(&problem, &choice, FOR_PREBUILDING);
  if (!product)
    return NULL;
  product->function = find_prebuilt(&product->description);
  return complete(product, &problem, SPMV_OK);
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
static spmv_status load_kernel(struct product *product, const struct options *options,
                               struct provenance *provenance, struct digest *key) {
  struct program program = {0};
  spmv_status status = program_from(&program, &product->description, product->backend);
  const struct job job = program_job(&program);
  *key = job_key(&job);
  if (!status)
    status = product->backend->load(product, &job, options, provenance);
  program_free(&program);
  return status;
}

static spmv_status swap_kernel(void *product, const struct options *options,
                               struct provenance *provenance) {
  struct digest key;
  TRY(load_kernel(product, options, provenance, &key));
  log_line(options, "swapped in kernel %s", key.text);
  return SPMV_OK;
}

struct product *product_prebuilt(const struct problem *problem, const struct candidate *choice,
                                 bool upgrades) {
  struct product *product = new_product(problem, choice, FOR_JIT);
  if (!product)
    return NULL;
  product->source = PREBUILT;
  product->function = prebuilt_for(problem, choice);
  if (upgrades)
    product->upgrade =
        upgrade_create(swap_kernel, product, problem->options, choice->estimate.seconds,
                       product->description.table_count || problem->vectors > 1);
  return complete(product, problem, upgrades && !product->upgrade ? SPMV_ERROR_MEMORY : SPMV_OK);
}

struct product *product_compile(const struct problem *problem, const struct candidate *choice,
                                struct provenance *provenance) {
  struct product *product = new_product(problem, choice, FOR_JIT);
  if (!product)
    return NULL;
  product->source = COMPILED;
  return complete(product, problem,
                  load_kernel(product, problem->options, provenance, &product->key));
}

bool product_update(struct product *product, const struct problem *problem) {
  return layout_update(&product->layout, problem->matrix,
                       threads_for_pass(problem->threads, problem->matrix->entries));
}

void product_free(struct product *product) {
  if (!product)
    return;
  upgrade_free(product->upgrade);
  product->backend->unload(product);
  layout_free(&product->layout);
  free(product);
}
