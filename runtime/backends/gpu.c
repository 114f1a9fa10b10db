/* A GPU's back end: a kernel is a module, and a layout is copied to the device array by array. */
#include "base/error.h"
#include "base/memory.h"
#include "runtime/backends/product.h"
#include "runtime/backends/vector_ops.h"
#include "templates/cuda/geometry.h"

enum { PREPARE, MULTIPLY, JOIN, SCALE, REFILL, FUNCTIONS };
static const char *const function_names[FUNCTIONS + 1] = {"prepare", "multiply", "join", "scale",
                                                          "refill"};

struct resident {
  void *module, *functions[FUNCTIONS];
  struct layout view;
  void *owned[ARRAY_COUNT], *prepared, *fragments;
  int64_t slots; /* in VALUES, for a refill */
};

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

static spmv_status check_pointer(struct device *device, const void *pointer, const char *name) {
  /* A kernel that followed a host pointer would ruin CUDA for the whole process. */
  const int own = driver->ordinal_of(device), owner = pointer ? driver->owner_of(pointer) : own;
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
  int ordinal = driver->owner_of(array);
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

/* ---- Products ---- */

static void compiler_flags(const struct kernel_description *kernel, struct buffer *flags) {
  nvrtc_flags(kernel->capability, kernel->reproducible, flags);
}

static spmv_status load(struct product *product, const struct job *job,
                        const struct options *options, struct provenance *provenance) {
  struct resident *resident = product->resident = allocate_zeroed(1, sizeof *resident);
  struct buffer cubin = {0};
  spmv_status status =
      resident ? obtain_object(job, options, &cubin, provenance) : SPMV_ERROR_MEMORY;
  if (!status)
    status = driver->load(product->device, cubin.data, function_names, &resident->module,
                          resident->functions);
  buffer_free(&cubin);
  return status;
}

/* An array that is already there keeps its address. */
static spmv_status upload(struct product *product, enum array_name name, struct array array) {
  struct resident *resident = product->resident;
  if (!array.bytes)
    return SPMV_OK;
  if (!resident->owned[name])
    TRY(driver->allocate(product->device, array.bytes, &resident->owned[name]));
  resident->view.array[name] = (struct array){resident->owned[name], array.bytes};
  return driver->copy(product->device, resident->owned[name], array.data, array.bytes, TO_DEVICE);
}

/* Where each slot's value is among the caller's, through the packing and any conversion. */
static spmv_status upload_sources(struct product *product, const spmv_matrix *A) {
  const struct host_layout *layout = &product->layout;
  const int64_t count = product->resident->slots;
  if (!layout->slots && !A->origin)
    return SPMV_OK;
  int64_t *sources = allocate(count, sizeof *sources);
  if (!sources)
    return SPMV_ERROR_MEMORY;
  for (int64_t slot = 0, part = 0; slot < count; slot++) {
    while (layout->slots && end_slot(layout, part) <= slot)
      part++;
    int64_t entry = !layout->slots ? slot
                    : layout->slots[slot] == NO_ENTRY
                        ? -1
                        : layout_parts(layout)[part].first_entry + layout->slots[slot];
    sources[slot] = entry < 0 ? NO_SOURCE : A->origin ? A->origin[entry] : entry;
  }
  spmv_status status =
      upload(product, SOURCES, (struct array){sources, count * (int64_t)sizeof *sources});
  free(sources);
  return status;
}

static spmv_status place(struct product *product, const struct problem *problem) {
  struct resident *resident = product->resident;
  struct host_layout *layout = &product->layout;
  const bool changing = problem->options->values == VALUES_CHANGING;
  resident->view = layout->view;
  for (enum array_name name = 0; name < ARRAY_COUNT; name++) {
    const void *twin = problem->options->memory == MEMORY_IN_PLACE
                           ? matrix_on_device(problem->matrix, layout->view.array[name].data)
                           : NULL;
    if (twin && layout->view.array[name].bytes &&
        driver->owner_of(twin) != driver->ordinal_of(product->device))
      return FAIL(SPMV_ERROR_ARGUMENT, "memory=in-place needs the arrays on the plan's own GPU");
    resident->view.array[name].data = twin;
    if (!twin)
      TRY(upload(product, name, layout->view.array[name]));
  }
  resident->slots = layout->slots ? layout->slot_count : problem->matrix->entries;
  if (changing)
    TRY(upload_sources(product, problem->matrix));
  /* Nothing but an update will look at the host's copy again. */
  for (enum array_name name = 0; name < ARRAY_COUNT; name++)
    if (layout->owned[name] && !(changing && (name == PARTS || name == VALUES))) {
      free((void *)layout->view.array[name].data);
      layout->view.array[name].data = NULL;
    }
  int64_t size = (int64_t)value_size(layout->type);
  if (product->vectors == 1)
    TRY(driver->allocate(product->device, layout->view.cols * size, &resident->prepared));
  return driver->allocate(product->device, layout->view.fragments * product->vectors * size,
                          &resident->fragments);
}

static spmv_status place_values(struct product *product) {
  TRY(driver->wait(product->device));
  return upload(product, VALUES, product->layout.view.array[VALUES]);
}

static spmv_status launch(const struct product *product, int function, int64_t threads,
                          struct call *call, void *stream) {
  struct resident *resident = product->resident;
  return driver->launch(product->device, resident->functions[function],
                        divide_up(threads, BLOCK_THREADS), BLOCK_THREADS,
                        (void *[]){&resident->view, call}, stream);
}

/* For one vector, ldx and ldy are strides, and 0 means 1. */
static spmv_status run(struct product *product, const struct call *given,
                       const struct epilogue *epilogue, void *stream) {
  (void)epilogue;
  const struct layout *view = &product->resident->view;
  struct call call = *given;
  call.ldx = larger(call.ldx, 1);
  call.ldy = larger(call.ldy, 1);
  call.prepared = product->resident->prepared;
  call.fragments = product->resident->fragments;
  if ((call.alpha[0] == 0 && call.alpha[1] == 0) || view->cols == 0)
    return launch(product, SCALE, view->rows, &call, stream);
  if (product->vectors == 1 && (view->prepared || call.ldx > 1)) {
    TRY(launch(product, PREPARE, view->cols, &call, stream));
    call.x = call.prepared;
  }
  TRY(launch(product, MULTIPLY, view->blocks * BLOCK_THREADS, &call, stream));
  return launch(product, JOIN,
                view->array[SPLIT_ROWS].bytes / (int64_t)sizeof(struct split_row) *
                    product->vectors,
                &call, stream);
}

static spmv_status refill(struct product *product, const void *values, void *stream) {
  struct resident *resident = product->resident;
  if (resident->owned[VALUES])
    return launch(
        product, REFILL, resident->slots,
        &(struct call){.x = values, .y = resident->owned[VALUES], .vectors = resident->slots},
        stream);
  resident->view.array[VALUES].data = values; /* under memory=in-place */
  return SPMV_OK;
}

static void unload(struct product *product) {
  struct resident *resident = product->resident;
  if (!resident)
    return;
  /* The caller's last product may still be running. */
  if (resident->module)
    driver->wait(product->device);
  for (int name = 0; name < ARRAY_COUNT; name++)
    driver->release(product->device, resident->owned[name]);
  driver->release(product->device, resident->prepared);
  driver->release(product->device, resident->fragments);
  driver->unload(product->device, resident->module);
  free(resident);
}

/* ---- Vector operations ---- */

enum { MOST_BLOCKS = 1024 }; /* These are enough to fill the largest GPU. */

spmv_status write_vector_ops(struct program *program, const struct options *options,
                             struct target target, unsigned type) {
  static const char *const templates[] = {"vector_op.h",      "cuda/geometry.h",
                                          "cuda/prelude.cuh", "cuda/vector_ops_prelude.cuh",
                                          "vector_ops.h",     "cuda/vector_ops.cuh"};
  struct kernel_description kernel;
  describe_start(&kernel,
                 &(struct problem){&(spmv_matrix){.flags = type}, options, .target = target},
                 &(struct recipe){0}, FOR_JIT);
  for (int i = 0; i < COUNT_OF(templates); i++)
    describe_template(&kernel, templates[i]);
  return program_from(program, &kernel, &gpu_backend);
}

static spmv_status open_ops(struct vector_ops *ops, const struct options *options) {
  struct program program = {0};
  struct provenance provenance = {0};
  struct buffer cubin = {0};
  struct target target;
  TRY(find_gpu(options, &target));
  spmv_status status = write_vector_ops(&program, options, target, ops->type);
  const struct job job = program_job(&program);
  if (!status)
    status = obtain_object(&job, options, &cubin, &provenance);
  if (!status)
    status = driver->load(ops->device, cubin.data, (const char *[]){"run_vector_op", NULL},
                          &ops->module, &ops->kernel);
  program_free(&program);
  provenance_free(&provenance);
  buffer_free(&cubin);
  return status ? status
                : vector_allocate(ops, sizeof(struct sums) * MOST_BLOCKS * BLOCK_WARPS,
                                  &ops->device_sums);
}

static void close_ops(struct vector_ops *ops) {
  if (ops->device)
    driver->unload(ops->device, ops->module);
}

static spmv_status run_op(struct vector_ops *ops, struct vector_op *op, bool wants_sums) {
  const int64_t blocks = smaller(divide_up(op->length, BLOCK_THREADS), MOST_BLOCKS),
                bytes = blocks * BLOCK_WARPS * (int64_t)sizeof(struct sums);
  TRY(driver->launch(ops->device, ops->kernel, blocks, BLOCK_THREADS,
                     (void *[]){op, &ops->device_sums}, NULL));
  if (!wants_sums)
    return SPMV_OK;
  void *partial = buffer_extend(&ops->partial_sums, (size_t)bytes);
  return partial ? driver->copy(ops->device, partial, ops->device_sums, bytes, TO_HOST)
                 : buffer_status(&ops->partial_sums);
}

const struct backend gpu_backend = {.find_target = find_gpu,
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
                                    .refill = refill,
                                    .run = run,
                                    .unload = unload,
                                    .open_ops = open_ops,
                                    .close_ops = close_ops,
                                    .run_op = run_op};
