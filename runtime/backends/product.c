#include "runtime/backends/product.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"
#include "codegen/encodings/encoder.h"
#include "codegen/formats/in_place.h"
#include "runtime/backends/built_in.h"

#include <stdio.h>

struct candidate built_in_candidate(const struct problem *problem) {
  struct recipe recipe = {"csr", .simd = problem->target.simd == SIMD_NEON ? SIMD_NEON : SIMD_SSE2};
  struct tally tally = tally_in_place(problem, PLAIN_ROWS);
  return (struct candidate){recipe, estimate_product(problem, &recipe, &tally), tally};
}

struct candidate candidate_for_many(const struct problem *problem) {
  const struct options *options = problem->options;
  struct candidate choice = built_in_candidate(problem);
  snprintf(choice.recipe.strategy, NAME_BYTES, "%s", strategy_for_many(problem)->name);
  choice.recipe.simd = on_gpu(options)        ? 0
                       : options->wanted.simd ? options->wanted.simd
                                              : problem->target.simd;
  if (!on_gpu(options))
    choice.recipe.prefetch = options->wanted.prefetch                     ? options->wanted.prefetch
                             : problem->profile->core_cache.natural > 0.1 ? PREFETCH_ON
                                                                          : PREFETCH_OFF;
  /* Several vectors cost about as much as one for every two of them. */
  choice.tally.count[TERMS] *= (double)larger(options->vectors / 2, 1);
  choice.estimate = estimate_product(problem, &choice.recipe, &choice.tally);
  return choice;
}

spmv_status product_link(struct product *product, const struct problem *problem,
                         struct provenance *provenance) {
  struct program program = {0};
  spmv_status status = program_write(&program, problem, &product->choice.recipe, product->many);
  struct job job = program_job(&program);
  product->key = job_key(&job);
  if (!status)
    status = product->backend->load(product, &job, problem->options, provenance);
  program_free(&program);
  return status;
}

/* Without a provenance to fill in, the kernel is a built-in one. */
static struct product *make_product(const struct problem *problem, struct candidate choice,
                                    bool many, struct provenance *provenance) {
  const struct strategy *strategy = strategy_of(problem, &choice.recipe, many);
  struct product *product = allocate(1, sizeof *product);
  if (!product)
    return NULL;
  *product = (struct product){
      choice,
      strategy,
      .many = many,
      .value_size = value_size(problem->matrix->flags),
      .vectors = many ? problem->options->vectors : 1,
      .backend = backend_of(problem->options),
      .function = (many ? built_in_spmm : built_in_rows)[problem->matrix->flags & BUILT_IN_FLAGS],
      .device = problem->device};
  struct problem sized = *problem;
  sized.threads = choice.estimate.threads;
  if ((!provenance || !product_link(product, problem, provenance)) &&
      !strategy->pack(&sized, &choice.recipe, &product->layout) &&
      !product->backend->place(product, problem))
    return product;
  product_free(product);
  return NULL;
}

struct product *product_compile(const struct problem *problem, const struct candidate *choice,
                                struct provenance *provenance) {
  return make_product(problem, *choice, false, provenance);
}

/* A cache may have been warmed for an older CPU, or for one whose caches differ. */
struct product *product_compile_many(const struct problem *problem, struct provenance *provenance) {
  struct product *product = make_product(problem, candidate_for_many(problem), true, provenance);
  struct options options = *problem->options;
  struct problem other = *problem;
  if (product || options.jit != JIT_CACHED || on_gpu(&options))
    return product;
  options.cache = CACHE_READ_ONLY; /* or each miss would be noted as pending */
  other.options = &options;
  for (options.wanted.simd = SIMD_NEON; options.wanted.simd >= SIMD_SSE2; options.wanted.simd--)
    for (options.wanted.prefetch = PREFETCH_OFF; options.wanted.prefetch <= PREFETCH_ON;
         options.wanted.prefetch++)
      if (!product && target_runs(&problem->target, (enum simd)options.wanted.simd))
        product = make_product(&other, candidate_for_many(&other), true, provenance);
  return product;
}

struct product *product_pack(const struct problem *problem, const struct candidate *choice,
                             bool many) {
  return make_product(problem, *choice, many, NULL);
}
struct product *product_built_in(const struct problem *problem) {
  return make_product(problem, built_in_candidate(problem), false, NULL);
}
struct product *product_built_in_spmm(const struct problem *problem) {
  return make_product(problem, built_in_candidate(problem), true, NULL);
}

bool product_update(struct product *product, const struct problem *problem) {
  return layout_update(&product->layout, problem->matrix, &product->choice.recipe,
                       threads_for_pass(problem->threads, problem->matrix->entries));
}

void product_free(struct product *product) {
  if (!product)
    return;
  product->backend->unload(product);
  layout_free(&product->layout);
  free(product);
}
