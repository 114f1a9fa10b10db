/* The CPU's back end. A kernel is a function, and a layout stays where it was packed. */
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "runtime/backends/dense.h"
#include "runtime/backends/executor.h"
#include "runtime/backends/upgrade.h"
#include "runtime/backends/workspace.h"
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

static spmv_status check_pointer(struct device *device, const void *pointer, void *stream,
                                 const char *name) {
  (void)device, (void)pointer, (void)stream, (void)name;
  return FAIL(SPMV_ERROR_ARGUMENT,
              "the plan is for the CPU; a _device call needs one made with device=cuda");
}

/* ---- Executors ---- */

static void compiler_flags(const struct kernel_description *kernel, struct buffer *flags) {
  clang_flags(kernel->simd, flags);
}

static spmv_status load(struct executor *executor, const struct compilation *compilation,
                        const struct options *options, struct provenance *provenance) {
  TRY(kernel_acquire(compilation, options, &executor->kernel, provenance));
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

static bool next_direction(struct executor *executor, struct workspace *workspace) {
  if (workspace)
    return workspace->backward ^= true;
  /* This is not an exchange, because it does not matter which way two overlapping calls go. */
  const bool backward = atomic_load_explicit(&executor->backward, memory_order_relaxed);
  atomic_store_explicit(&executor->backward, !backward, memory_order_relaxed);
  return backward;
}

static spmv_status run(struct executor *executor, const struct request *request) {
  const struct operation *operation = operations[executor->operation];
  struct cpu_run run = {.kernel = executor->function,
                        .layout = &executor->layout,
                        .call = call_of(request),
                        .epilogue = request->epilogue,
                        .threads = executor->choice.estimate.threads,
                        .first_part = executor->first_part,
                        .backward = next_direction(executor, request->workspace),
                        .governor = &executor->governor};
  if (operation->scratch_bytes && operation->scratch_bytes(&executor->layout, run.epilogue) &&
      !(run.scratch = atomic_exchange(&executor->scratch, NULL)) &&
      !(run.scratch = allocate(operation->scratch_bytes(&executor->layout, true), 1)))
    return SPMV_ERROR_MEMORY;
  const struct turn turn =
      executor->upgrade ? upgrade_begin_run(executor->upgrade) : (struct turn){0};
  if (turn.takes_old)
    run.kernel = executor->prebuilt;
  operation->run(&run);
  if (turn.start > 0)
    upgrade_end_run(executor->upgrade, turn);
  if (run.scratch)
    free(atomic_exchange(&executor->scratch, run.scratch));
  return SPMV_OK;
}

static void unload(struct executor *executor) {
  kernel_release(executor->kernel);
  free(executor->first_part);
  free(executor->scratch);
}

/* ---- Passes ---- */

static spmv_status open_workspace(struct workspace *workspace, const struct options *options) {
  for (int number = 0; number < PASS_COUNT; number++)
    workspace->governors[number].follows_host = !options->threads;
  return SPMV_OK;
}

static void close_workspace(struct workspace *workspace) { (void)workspace; }

static spmv_status run_pass(struct workspace *workspace, const struct pass *pass) {
  return dense_pass(pass, workspace->type, workspace->threads, workspace->backward ^= true,
                    &workspace->governors[pass->code->number]);
}

const struct backend cpu_backend = {.shares_memory = true,
                                    .has_sweeps = true,
                                    .fuses = true,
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
                                    .open_workspace = open_workspace,
                                    .close_workspace = close_workspace,
                                    .run_pass = run_pass};
