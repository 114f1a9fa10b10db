#include "runtime/product.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"
#include "codegen/emit.h"
#include "codegen/in_place.h"
#include "runtime/built_in.h"
#include "templates/cpu/schedule.h"

spmv_status program_write(struct program *program, const struct problem *problem,
                          const struct recipe *recipe, int64_t vectors) {
  if (vectors)
    emit_many(problem, recipe, vectors, &program->code);
  else
    emit_code(problem, recipe, &program->code);
  clang_flags((enum simd)recipe->simd, problem->options->reproducible, &program->flags);
  TRY(buffer_status(&program->code));
  return buffer_status(&program->flags);
}

void program_free(struct program *program) {
  buffer_free(&program->code);
  buffer_free(&program->flags);
}

struct candidate built_in_candidate(const struct problem *problem) {
  struct recipe recipe = {"csr", .simd = problem->target.simd == SIMD_NEON ? SIMD_NEON : SIMD_SSE2};
  struct tally tally = tally_in_place(problem, PLAIN_ROWS);
  return (struct candidate){recipe, estimate_product(problem, &recipe, &tally), tally};
}

static spmv_status load_kernel(struct product *product, const struct problem *problem,
                               int64_t vectors, struct provenance *provenance) {
  struct program program = {0};
  spmv_status status = program_write(&program, problem, &product->choice.recipe, vectors);
  struct job job = program_job(&program);
  if (!status)
    status = kernel_acquire(&job, problem->options, &product->kernel, provenance);
  if (!status)
    product->function = (kernel_function *)product->kernel->address;
  program_free(&program);
  return status;
}

/* Without a provenance to fill in, the kernel is a built-in one. */
static struct product *make_product(const struct problem *problem, const struct candidate *choice,
                                    int64_t vectors, struct provenance *provenance) {
  struct product *product = allocate_zeroed(1, sizeof *product);
  if (!product)
    return NULL;
  product->choice = *choice;
  product->value_size = value_size(problem->matrix->flags);
  product->function =
      (vectors ? built_in_many : built_in_rows)[problem->matrix->flags & BUILT_IN_FLAGS];
  struct problem sized = *problem;
  sized.threads = choice->estimate.threads;
  spmv_status status = provenance ? load_kernel(product, problem, vectors, provenance) : SPMV_OK;
  if (!status && vectors)
    status = pack_in_place(&sized, PLAIN_ROWS, false, &product->layout);
  else if (!status)
    status =
        find_strategy(choice->recipe.strategy)->pack(&sized, &choice->recipe, &product->layout);
  if (!status)
    return product;
  product_free(product);
  return NULL;
}

struct product *product_compile(const struct problem *problem, const struct candidate *choice,
                                struct provenance *provenance) {
  return make_product(problem, choice, 0, provenance);
}

struct product *product_built_in(const struct problem *problem) {
  struct candidate choice = built_in_candidate(problem);
  return make_product(problem, &choice, 0, NULL);
}

struct product *product_compile_many(const struct problem *problem, int64_t vectors,
                                     struct provenance *provenance) {
  struct candidate choice = built_in_candidate(problem);
  choice.recipe.simd =
      problem->options->wanted.simd ? problem->options->wanted.simd : problem->target.simd;
  choice.estimate.threads =
      (int)smaller(problem->threads, choice.estimate.threads * vectors * problem->matrix->entries /
                                             larger(problem->matrix->entries, 4096) +
                                         1);
  return make_product(problem, &choice, vectors, provenance);
}

struct product *product_built_in_many(const struct problem *problem) {
  struct candidate choice = built_in_candidate(problem);
  return make_product(problem, &choice, 1, NULL);
}

static void run(struct product *product, const struct call *call) {
  /* Not an exchange: if two calls overlap, it does not matter which way either goes. */
  bool backward = atomic_load_explicit(&product->backward, memory_order_relaxed);
  atomic_store_explicit(&product->backward, !backward, memory_order_relaxed);
  run_product(product->function, &product->layout.view, call,
              usable_threads(product->choice.estimate.threads), backward);
}

spmv_status product_run(struct product *product, struct call *call, double dot[2]) {
  const struct layout *layout = &product->layout.view;
  if (!dot && !layout->prepared && !layout->fragments) {
    run(product, call);
    return SPMV_OK;
  }
  size_t prepared = (size_t)round_up(layout->prepared * (int64_t)product->value_size, 64);
  size_t dots = (size_t)(layout->parts + 1) * sizeof *call->dots;
  char *scratch = atomic_exchange(&product->scratch, NULL);
  if (!scratch)
    scratch =
        allocate((int64_t)(prepared + dots + (size_t)layout->fragments * product->value_size), 1);
  if (!scratch)
    return SPMV_ERROR_MEMORY;
  call->prepared = scratch;
  call->dots = dot ? memset(scratch + prepared, 0, dots) : NULL;
  call->fragments = scratch + prepared + dots;
  run(product, call);
  for (int c = 0; dot && c < 2; c++) {
    dot[c] = 0;
    for (int64_t part = 0; part <= layout->parts; part++)
      dot[c] += call->dots[part][c];
  }
  free(atomic_exchange(&product->scratch, scratch));
  return SPMV_OK;
}

void product_free(struct product *product) {
  if (!product)
    return;
  kernel_release(product->kernel);
  layout_free(&product->layout);
  free(product->scratch);
  free(product);
}
