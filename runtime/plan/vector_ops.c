#include "runtime/plan/vector_ops.h"

#include "base/error.h"
#include "base/parallel.h"
#include "codegen/emit.h"
#include "runtime/backends/built_in.h"
#include "runtime/plan/analysis.h"
#include "runtime/plan/apply.h"
#include "templates/cuda/geometry.h"

enum {
  STRETCH = 8192,    /* elements for one thread at a time */
  MOST_BLOCKS = 1024 /* enough to fill the largest GPU */
};

spmv_status write_passes(struct program *program, const struct options *options, unsigned type) {
  static const char *const files[] = {"vector_op.h",      "cuda/geometry.h",
                                      "cuda/prelude.cuh", "cuda/vector_ops_prelude.cuh",
                                      "vector_ops.h",     "cuda/vector_ops.cuh"};
  struct problem problem;
  const spmv_matrix only_type = {.flags = type};
  TRY(pose_problem(&problem, &only_type, options));
  emit_shared_prelude(&problem, &(struct recipe){0}, &program->code);
  for (int i = 0; i < COUNT_OF(files); i++)
    emit_template(&program->code, files[i]);
  nvrtc_flags(problem.target.capability, options->reproducible, &program->flags);
  TRY(buffer_status(&program->code));
  return buffer_status(&program->flags);
}

static spmv_status load_passes(struct space *space, const struct options *options) {
  struct program program = {0};
  struct provenance provenance = {0};
  struct buffer cubin = {0};
  spmv_status status = write_passes(&program, options, space->type);
  struct job job = program_job(&program);
  if (!status)
    status = obtain_object(&job, options, &cubin, &provenance);
  if (!status)
    status = driver->load(space->device, cubin.data, (const char *[]){"run_pass", NULL},
                          &space->module, &space->kernel);
  program_free(&program);
  provenance_free(&provenance);
  buffer_free(&cubin);
  return status;
}

spmv_status space_open(struct space *space, const struct options *options, unsigned type) {
  *space = (struct space){backend_of(options), NULL, type & TYPE_FLAGS, options->threads};
  if (!on_gpu(options))
    return SPMV_OK;
  TRY(start_driver());
  TRY(driver->open(gpu_ordinal(options), &space->device));
  TRY(load_passes(space, options));
  return space_allocate(space, sizeof(struct sums) * MOST_BLOCKS * BLOCK_WARPS,
                        &space->device_sums);
}

void space_close(struct space *space) {
  for (size_t i = 0; i < space->vectors.size / sizeof(void *); i++)
    space->backend->release(space->device, ((void **)space->vectors.data)[i]);
  if (space->device) {
    driver->unload(space->device, space->module);
    driver->close(space->device);
  }
  buffer_free(&space->vectors);
  buffer_free(&space->partial_sums);
}

spmv_status space_allocate(struct space *space, int64_t bytes, void **vector) {
  /* Large arrays begin on huge pages, where the same element of each would share a set of every
   * cache. So each begins a little later than the one before. */
  const int64_t stagger = (int64_t)(space->vectors.size / sizeof(void *) % 16) * (4096 + 256);
  void **kept = buffer_extend(&space->vectors, sizeof *kept);
  if (!kept)
    return buffer_status(&space->vectors);
  *kept = NULL;
  TRY(space->backend->allocate(space->device, bytes + stagger, kept));
  *vector = (char *)*kept + stagger;
  return SPMV_OK;
}

static spmv_status pass_on_gpu(struct space *space, struct pass *pass, int64_t blocks,
                               struct sums *partial) {
  TRY(driver->launch(space->device, space->kernel, blocks, BLOCK_THREADS,
                     (void *[]){pass, &space->device_sums}, NULL));
  return partial ? driver->copy(space->device, partial, space->device_sums,
                                blocks * BLOCK_WARPS * (int64_t)sizeof *partial, TO_HOST)
                 : SPMV_OK;
}

struct cpu_pass {
  pass_function *function;
  const struct pass *pass;
  struct sums *partial;
};

static void pass_stretch(void *context, int64_t s, int thread) {
  const struct cpu_pass *on = context;
  (void)thread;
  on->partial[s] =
      on->function(on->pass, s * STRETCH, smaller((s + 1) * STRETCH, on->pass->length));
}

static void pass_on_cpu(struct space *space, const struct pass *pass, int64_t stretches,
                        struct sums *partial) {
  parallel_run(&(struct loop){
      pass_stretch, &(struct cpu_pass){built_in_pass[space->type], pass, partial}, stretches,
      threads_for_pass(space->threads, 4 * pass->length * larger(pass->width, 1)), NULL,
      space->backward ^= true});
}

spmv_status space_pass(struct space *space, struct pass pass, struct sums *sums) {
  const int64_t blocks = smaller(divide_up(pass.length, BLOCK_THREADS), MOST_BLOCKS),
                count = space->device ? blocks * BLOCK_WARPS : divide_up(pass.length, STRETCH);
  space->partial_sums.size = 0;
  struct sums *partial = buffer_extend(&space->partial_sums, (size_t)count * sizeof *partial),
              total = {0};
  if (!partial)
    return buffer_status(&space->partial_sums);
  if (space->device)
    TRY(pass_on_gpu(space, &pass, blocks, sums ? partial : NULL));
  else
    pass_on_cpu(space, &pass, count, partial);
  for (int64_t i = 0; sums && i < count; i++)
    total = (struct sums){total.re + partial[i].re, total.im + partial[i].im,
                          total.size + partial[i].size};
  if (sums)
    *sums = total;
  return SPMV_OK;
}

spmv_status space_multiply(struct space *space, spmv_plan *plan, const void *x, void *y,
                           struct sums *dot) {
  double fused[2] = {0};
  /* The product starts where the last pass ended, and the next pass where the product does. */
  if (!space->device)
    atomic_store(&plan->decision.product->backward, space->backward ^= true);
  TRY(plan_apply(plan, &(struct request){space->type,
                                         {1},
                                         .x = x,
                                         .y = y,
                                         .dot = dot && !space->device ? fused : NULL,
                                         .on_device = space->device}));
  if (dot)
    *dot = (struct sums){fused[0], fused[1], 0};
  return dot && space->device
             ? space_pass(space,
                          (struct pass){PASS_DOT, plan->matrix->rows, .p = (void *)x, .q = y}, dot)
             : SPMV_OK;
}
