/* A GPU's back end: its table, with the entries for the device, its memory and passes.
 */
#include "base/error.h"
#include "base/memory.h"
#include "runtime/backends/gpu_executor.h"
#include "runtime/backends/workspace.h"
#include "templates/cuda/geometry.h"
#include "templates/cuda/pass_frame.h"

/* ---- The device and its memory ---- */

static spmv_status find_gpu(const struct options *options, struct target *target) {
  struct device_facts facts;
  TRY(start_driver());
  TRY(driver->describe(gpu_ordinal(options), &facts));
  *target = gpu_target(facts.capability);
  return SPMV_OK;
}

static spmv_status open_device(const struct options *options, struct device **device) {
  TRY(start_driver());
  return driver->open(gpu_ordinal(options), device);
}

static void close_device(struct device *device) {
  if (device)
    driver->close(device);
}

static spmv_status wait_for(struct device *device) { return driver->wait(device); }

static spmv_status wait_for_own(struct device *device) { return driver->wait_for_streams(device); }

static spmv_status within(struct device *device, device_work *work, void *argument) {
  return driver->within(device, work, argument);
}

static spmv_status allocate_memory(struct device *device, int64_t bytes, void **memory) {
  return driver->allocate(device, bytes, memory);
}
static void release(struct device *device, void *memory) {
  if (device)
    driver->release(device, memory);
}
static spmv_status copy(struct device *device, void *to, const void *from, int64_t bytes,
                        enum direction direction) {
  return driver->copy(device, to, from, bytes, direction);
}
static spmv_status time_work(struct device *device, spmv_status (*work)(void *), void *argument,
                             double *seconds) {
  return driver->time(device, work, argument, seconds);
}

static spmv_status check_pointer(struct device *device, const void *pointer, void *stream,
                                 const char *name) {
  /* A kernel that followed a host pointer would ruin CUDA for the whole process. */
  const int own = driver->ordinal_of(device);
  int owner = own;
  if (pointer)
    TRY(driver->find_operand(device, pointer, stream, &owner));
  if (owner < 0)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "%s is not in GPU memory; the calls without _device take host pointers", name);
  return owner == own ? SPMV_OK
                      : FAIL(SPMV_ERROR_ARGUMENT, "%s is on cuda:%d, and the plan on cuda:%d", name,
                             owner, own);
}

spmv_status fetch_from_gpu(const void *array, int64_t bytes, void **copy) {
  struct device *device = NULL;
  TRY(start_driver());
  int ordinal = -1;
  TRY(driver->find_owner(array, &ordinal));
  if (ordinal < 0)
    return FAIL(SPMV_ERROR_ARGUMENT, "SPMV_DEVICE was given, but an array is not in GPU memory");
  *copy = allocate(bytes, 1);
  if (!*copy)
    return SPMV_ERROR_MEMORY;
  TRY(driver->open(ordinal, &device));
  spmv_status status = driver->wait(device);
  if (!status)
    status = driver->copy(device, *copy, array, bytes, TO_HOST);
  driver->close(device);
  return status;
}

static void compiler_flags(const struct kernel_description *kernel, struct buffer *flags) {
  nvrtc_flags(kernel->capability, kernel->reproducible, flags);
}

/* ---- Passes ---- */

#define KERNEL_OF_PASS(name, hooks)                                                                \
  "\nKERNEL run_" #name "(const struct " #name " on, const struct pass_frame frame) {\n"           \
  "  run_pass<struct " #name ", " #name "_at, " #hooks "_begin, " #hooks "_end>(on, frame);\n}\n"
#define NAME_OF_KERNEL(name, hooks) "run_" #name,

spmv_status write_passes(struct program *program, const struct options *options,
                         struct target target, unsigned type) {
  static const char *const templates[] = {"cuda/geometry.h",     "cuda/prelude.cuh",
                                          "cuda/arithmetic.cuh", "sums.h",
                                          "cuda/pass_frame.h",   "cuda/passes.cuh"};
  struct kernel_description kernel;
  struct buffer passes = {0};
  describe_start(&kernel,
                 &(struct problem){&(spmv_matrix){.flags = type}, options, .target = target},
                 &(struct recipe){0}, FOR_JIT);
  describe_constant(&kernel, "RESIDENT_BLOCKS", type & SPMV_COMPLEX ? 3 : 4,
                    "blocks that fit on a multiprocessor");
  describe_constant(&kernel, "PASS_BODIES", 1, "the passes' functions are wanted");
  for (int i = 0; i < COUNT_OF(templates); i++)
    describe_template(&kernel, templates[i]);
  buffer_print(&passes, "%s%s", pass_source, FOR_EACH_PASS(KERNEL_OF_PASS));
  program->code.failed = passes.failed;
  const spmv_status status = program_from(program, &kernel, buffer_text(&passes), &gpu_backend);
  buffer_free(&passes);
  return status;
}

static spmv_status open_workspace(struct workspace *workspace, const struct options *options) {
  static const char *const names[] = {FOR_EACH_PASS(NAME_OF_KERNEL) NULL};
  struct program program = {0};
  struct provenance provenance = {0};
  struct buffer cubin = {0};
  struct target target;
  TRY(find_gpu(options, &target));
  spmv_status status = write_passes(&program, options, target, workspace->type);
  const struct compilation compilation = program_compilation(&program);
  if (!status)
    status = obtain_object(&compilation, options, &cubin, &provenance);
  if (!status)
    status = driver->load(workspace->place.device, cubin.data, names, &workspace->module,
                          workspace->kernels);
  program_free(&program);
  provenance_free(&provenance);
  buffer_free(&cubin);
  TRY(status);
  TRY(vector_allocate(workspace, sizeof(struct block_sums), &workspace->block_sums));
  return driver->copy(workspace->place.device,
                      &((struct block_sums *)workspace->block_sums)->arrived, &(unsigned){0},
                      sizeof(unsigned), TO_DEVICE);
}

static void close_workspace(struct workspace *workspace) {
  if (workspace->place.device)
    driver->unload(workspace->place.device, workspace->module);
}

static spmv_status run_pass(struct workspace *workspace, const struct pass *pass) {
  struct device *device = workspace->place.device;
  struct pass_frame frame = {pass->length, pass->sums ? workspace->block_sums : NULL};
  if (pass->sums && !pass->ends_on_device)
    TRY(driver->open_mailbox(device, &frame.mailbox));
  TRY(driver->launch(device, workspace->kernels[pass->code->number],
                     clamp(divide_up(pass->length, BLOCK_THREADS), 1, MOST_VECTOR_BLOCKS),
                     BLOCK_THREADS, (void *[]){(void *)pass->operands, &frame}, workspace->stream));
  return frame.mailbox ? driver->read_mailbox(device, pass->sums, sizeof(struct sums)) : SPMV_OK;
}

const struct backend gpu_backend = {.enqueues = true,
                                    .arranges_vectors = true,
                                    .find_target = find_gpu,
                                    .open = open_device,
                                    .close = close_device,
                                    .wait = wait_for,
                                    .wait_for_own = wait_for_own,
                                    .within = within,
                                    .time = time_work,
                                    .allocate = allocate_memory,
                                    .release = release,
                                    .copy = copy,
                                    .check_pointer = check_pointer,
                                    .compiler_flags = compiler_flags,
                                    .load = gpu_load,
                                    .place = gpu_place,
                                    .place_values = gpu_place_values,
                                    .refill = gpu_refill,
                                    .run = gpu_run,
                                    .unload = gpu_unload,
                                    .open_workspace = open_workspace,
                                    .close_workspace = close_workspace,
                                    .run_pass = run_pass};
