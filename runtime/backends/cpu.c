/* The CPU's back end. A kernel is a function, and a layout stays where it was packed. */
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "runtime/backends/dense.h"
#include "runtime/backends/executor.h"
#include "runtime/backends/upgrade.h"
#include "runtime/backends/vector_ops.h"
#include "templates/cpu/schedule.h"

/* ---- The device and its memory ---- */

static spmv_status find_host(const struct options *options, struct target *target) {
  (void)options;
  *target = host_target();
  return SPMV_OK;
}

static spmv_status open_device(const struct options *options, struct device **device) {
  (void)options;
  *device = NULL;
  return SPMV_OK;
}

static void close_device(struct device *device) { (void)device; }

static spmv_status wait_for(struct device *device) {
  (void)device;
  return SPMV_OK;
}

static spmv_status within(struct device *device, device_work *work, void *argument) {
  (void)device;
  return work(argument);
}

static spmv_status time_work(struct device *device, device_work *work, void *argument,
                             double *seconds) {
  const double start = clock_seconds();
  const spmv_status status = within(device, work, argument);
  *seconds = clock_seconds() - start;
  return status;
}

static spmv_status allocate_memory(struct device *device, int64_t bytes, void **memory) {
  (void)device;
  return (*memory = allocate(bytes, 1)) ? SPMV_OK : SPMV_ERROR_MEMORY;
}

static void release(struct device *device, void *memory) {
  (void)device;
  free(memory);
}

static spmv_status copy(struct device *device, void *to, const void *from, int64_t bytes,
                        enum direction direction) {
  (void)device, (void)direction;
  if (bytes)
    memcpy(to, from, (size_t)bytes);
  return SPMV_OK;
}

static spmv_status check_pointer(struct device *device, const void *pointer, const char *name) {
  (void)device, (void)pointer, (void)name;
  return FAIL(SPMV_ERROR_ARGUMENT,
              "the plan is for the CPU; a _device call needs one made with device=cuda");
}

/* ---- Products ---- */

static void compiler_flags(const struct kernel_description *kernel, struct buffer *flags) {
  clang_flags(kernel->simd, flags);
}

static spmv_status load(struct executor *executor, const struct job *job,
                        const struct options *options, struct provenance *provenance) {
  TRY(kernel_acquire(job, options, &executor->kernel, provenance));
  executor->function = (kernel_function *)executor->kernel->address;
  return SPMV_OK;
}

static spmv_status place(struct executor *executor, const struct problem *problem) {
  const int useful = executor->layout.pipeline.useful_threads;
  if (useful && useful < executor->choice.estimate.threads)
    executor->choice.estimate.threads = useful;
  const int threads = executor->choice.estimate.threads;
  executor->governor.follows_host = !problem->options->threads;
  if (!(executor->first_part = allocate(threads + 1, sizeof *executor->first_part)))
    return SPMV_ERROR_MEMORY;
  for (int t = 0; t <= threads; t++)
    executor->first_part[t] = (int32_t)first_part_of_thread(&executor->layout.view, t, threads);
  return SPMV_OK;
}

static spmv_status place_values(struct executor *executor) {
  (void)executor;
  return SPMV_OK;
}

static spmv_status run(struct executor *executor, const struct call *call,
                       const struct epilogue *epilogue, void *stream) {
  const struct operation *operation = operations[executor->operation];
  struct cpu_run run = {.kernel = executor->function,
                        .layout = &executor->layout,
                        .call = *call,
                        .epilogue = epilogue ? *epilogue : (struct epilogue){0},
                        .run_step = vector_op_functions[executor->layout.type],
                        .threads = executor->choice.estimate.threads,
                        .first_part = executor->first_part,
                        .governor = &executor->governor};
  (void)stream;
  if (executor->upgrade)
    upgrade_note_run(executor->upgrade);
  /* This is not an exchange, because it does not matter which way two overlapping calls go. */
  run.backward = atomic_load_explicit(&executor->backward, memory_order_relaxed);
  atomic_store_explicit(&executor->backward, !run.backward, memory_order_relaxed);
  if (operation->scratch_bytes &&
      operation->scratch_bytes(&executor->layout, run.epilogue.dot || run.epilogue.step) &&
      !(run.scratch = atomic_exchange(&executor->scratch, NULL)) &&
      !(run.scratch = allocate(operation->scratch_bytes(&executor->layout, true), 1)))
    return SPMV_ERROR_MEMORY;
  operation->run(&run);
  if (run.scratch)
    free(atomic_exchange(&executor->scratch, run.scratch));
  return SPMV_OK;
}

static void unload(struct executor *executor) {
  kernel_release(executor->kernel);
  free(executor->first_part);
  free(executor->scratch);
  room_free(&executor->copies);
}

/* ---- Vector operations ---- */

static spmv_status open_ops(struct vector_ops *ops, const struct options *options) {
  for (int kind = 0; kind < VECTOR_OP_KINDS; kind++)
    ops->governors[kind].follows_host = !options->threads;
  return SPMV_OK;
}

static void close_ops(struct vector_ops *ops) { (void)ops; }

static spmv_status run_op(struct vector_ops *ops, struct vector_op *op, bool wants_sums) {
  struct sums *partial = buffer_extend(
      &ops->partial_sums, (size_t)divide_up(op->length, DENSE_STRETCH) * sizeof *partial);
  (void)wants_sums;
  TRY(buffer_status(&ops->partial_sums));
  dense_run_summing(op, ops->type, ops->threads, ops->backward ^= true, &ops->governors[op->kind],
                    partial);
  return SPMV_OK;
}

const struct backend cpu_backend = {.on_host = true,
                                    .has_built_in = true,
                                    .find_target = find_host,
                                    .open = open_device,
                                    .close = close_device,
                                    .wait = wait_for,
                                    .within = within,
                                    .time = time_work,
                                    .allocate = allocate_memory,
                                    .release = release,
                                    .copy = copy,
                                    .check_pointer = check_pointer,
                                    .compiler_flags = compiler_flags,
                                    .load = load,
                                    .place = place,
                                    .place_values = place_values,
                                    .run = run,
                                    .unload = unload,
                                    .open_ops = open_ops,
                                    .close_ops = close_ops,
                                    .run_op = run_op};
