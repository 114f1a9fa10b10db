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

spmv_status write_vector_ops(struct program *program, const struct options *options,
                             unsigned type) {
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

static spmv_status load_vector_ops(struct vector_ops *ops, const struct options *options) {
  struct program program = {0};
  struct provenance provenance = {0};
  struct buffer cubin = {0};
  spmv_status status = write_vector_ops(&program, options, ops->type);
  struct job job = program_job(&program);
  if (!status)
    status = obtain_object(&job, options, &cubin, &provenance);
  if (!status)
    status = driver->load(ops->device, cubin.data, (const char *[]){"run_pass", NULL}, &ops->module,
                          &ops->kernel);
  program_free(&program);
  provenance_free(&provenance);
  buffer_free(&cubin);
  return status;
}

spmv_status vector_ops_open(struct vector_ops *ops, const struct options *options, unsigned type) {
  *ops = (struct vector_ops){backend_of(options), NULL, type & TYPE_FLAGS, options->threads};
  if (!on_gpu(options))
    return SPMV_OK;
  TRY(start_driver());
  TRY(driver->open(gpu_ordinal(options), &ops->device));
  TRY(load_vector_ops(ops, options));
  return vector_allocate(ops, sizeof(struct sums) * MOST_BLOCKS * BLOCK_WARPS, &ops->device_sums);
}

void vector_ops_close(struct vector_ops *ops) {
  for (size_t i = 0; i < ops->vectors.size / sizeof(void *); i++)
    ops->backend->release(ops->device, ((void **)ops->vectors.data)[i]);
  if (ops->device) {
    driver->unload(ops->device, ops->module);
    driver->close(ops->device);
  }
  buffer_free(&ops->vectors);
  buffer_free(&ops->partial_sums);
}

spmv_status vector_allocate(struct vector_ops *ops, int64_t bytes, void **vector) {
  /* Large arrays begin on huge pages, where the same element of each would share a set of every
   * cache. So each begins a little later than the one before. */
  const int64_t stagger = (int64_t)(ops->vectors.size / sizeof(void *) % 16) * (4096 + 256);
  void **kept = buffer_extend(&ops->vectors, sizeof *kept);
  if (!kept)
    return buffer_status(&ops->vectors);
  *kept = NULL;
  TRY(ops->backend->allocate(ops->device, bytes + stagger, kept));
  *vector = (char *)*kept + stagger;
  return SPMV_OK;
}

static spmv_status pass_on_gpu(struct vector_ops *ops, struct pass *pass, int64_t blocks,
                               struct sums *partial) {
  TRY(driver->launch(ops->device, ops->kernel, blocks, BLOCK_THREADS,
                     (void *[]){pass, &ops->device_sums}, NULL));
  return partial ? driver->copy(ops->device, partial, ops->device_sums,
                                blocks * BLOCK_WARPS * (int64_t)sizeof *partial, TO_HOST)
                 : SPMV_OK;
}

struct cpu_pass {
  vector_op_function *function;
  const struct pass *pass;
  struct sums *partial;
};

static void pass_stretch(void *context, int64_t s, int thread) {
  const struct cpu_pass *on = context;
  (void)thread;
  on->partial[s] =
      on->function(on->pass, s * STRETCH, smaller((s + 1) * STRETCH, on->pass->length));
}

static void pass_on_cpu(struct vector_ops *ops, const struct pass *pass, int64_t stretches,
                        struct sums *partial) {
  parallel_run(&(struct loop){
      pass_stretch, &(struct cpu_pass){built_in_vector_ops[ops->type], pass, partial}, stretches,
      threads_for_pass(ops->threads, 4 * pass->length * larger(pass->width, 1)), NULL,
      ops->backward ^= true});
}

spmv_status vector_ops_run(struct vector_ops *ops, struct pass pass, struct sums *sums) {
  const int64_t blocks = smaller(divide_up(pass.length, BLOCK_THREADS), MOST_BLOCKS),
                count = ops->device ? blocks * BLOCK_WARPS : divide_up(pass.length, STRETCH);
  ops->partial_sums.size = 0;
  struct sums *partial = buffer_extend(&ops->partial_sums, (size_t)count * sizeof *partial),
              total = {0};
  if (!partial)
    return buffer_status(&ops->partial_sums);
  if (ops->device)
    TRY(pass_on_gpu(ops, &pass, blocks, sums ? partial : NULL));
  else
    pass_on_cpu(ops, &pass, count, partial);
  for (int64_t i = 0; sums && i < count; i++)
    total = (struct sums){total.re + partial[i].re, total.im + partial[i].im,
                          total.size + partial[i].size};
  if (sums)
    *sums = total;
  return SPMV_OK;
}

spmv_status vector_multiply(struct vector_ops *ops, spmv_plan *plan, const void *x, void *y,
                            struct sums *dot) {
  double fused[2] = {0};
  /* The product starts where the last pass ended, and the next pass where the product does. */
  if (!ops->device)
    atomic_store(&plan->decision.product->backward, ops->backward ^= true);
  TRY(plan_apply(plan, &(struct request){ops->type,
                                         {1},
                                         .x = x,
                                         .y = y,
                                         .dot = dot && !ops->device ? fused : NULL,
                                         .on_device = ops->device}));
  if (dot)
    *dot = (struct sums){fused[0], fused[1], 0};
  return dot && ops->device
             ? vector_ops_run(
                   ops, (struct pass){PASS_DOT, plan->matrix->rows, .p = (void *)x, .q = y}, dot)
             : SPMV_OK;
}
