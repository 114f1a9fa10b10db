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
  int64_t slots;      /* in VALUES, for a refill */
  int64_t most_group; /* the vectors that the scratch has room for */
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

static spmv_status wait_for_own(struct device *device) { return driver->wait_for_mark(device); }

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
  const int own = driver->ordinal_of(device);
  int owner = own;
  if (pointer)
    TRY(driver->find_owner(pointer, &owner));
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

/* A kernel for one vector takes a group of them at once. The group is only so large that its copies
 * of x are no larger than the matrix, since beyond that there is little to save. */
static spmv_status place_scratch(struct product *product) {
  enum { MOST_GROUP = 8 };
  struct resident *resident = product->resident;
  const struct layout *view = &resident->view;
  const int64_t size = (int64_t)value_size(product->layout.type);
  int64_t bytes = 0, room = product->vectors;
  for (int name = 0; name < ARRAY_COUNT; name++)
    bytes += view->array[name].bytes;
  if (product->vectors == 1) {
    room = resident->most_group =
        larger(1, smaller(MOST_GROUP, bytes / larger(view->cols * size, 1)));
    TRY(driver->allocate(product->device, room * view->cols * size, &resident->prepared));
  }
  return driver->allocate(product->device, room * view->fragments * size, &resident->fragments);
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
    int owner = driver->ordinal_of(product->device);
    if (twin && layout->view.array[name].bytes)
      TRY(driver->find_owner(twin, &owner));
    if (owner != driver->ordinal_of(product->device))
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
  return place_scratch(product);
}

static spmv_status place_values(struct product *product) {
  TRY(driver->wait(product->device));
  return upload(product, VALUES, product->layout.view.array[VALUES]);
}

/* Launches `threads` for each of `group` vectors. */
static spmv_status launch(const struct product *product, int function, int64_t threads,
                          int64_t group, struct call *call, void *stream) {
  struct resident *resident = product->resident;
  return driver->launch(product->device, resident->functions[function],
                        group * divide_up(threads, BLOCK_THREADS), BLOCK_THREADS,
                        (void *[]){&resident->view, call}, stream);
}

static spmv_status run_phases(const struct product *product, struct call call, int64_t group,
                              void *stream) {
  const struct layout *view = &product->resident->view;
  const bool is_aligned = (uintptr_t)call.x % value_size(product->layout.type) == 0;
  if ((call.alpha[0] == 0 && call.alpha[1] == 0) || view->cols == 0)
    return launch(product, SCALE, view->rows, group, &call, stream);
  if (product->vectors == 1 && (view->prepared || call.ldx > 1 || !is_aligned)) {
    TRY(launch(product, PREPARE, view->cols, group, &call, stream));
    call.x = call.prepared;
    call.next_x = view->cols;
  }
  TRY(launch(product, MULTIPLY, view->blocks * BLOCK_THREADS, group, &call, stream));
  const int64_t splits = view->array[SPLIT_ROWS].bytes / (int64_t)sizeof(struct split_row);
  return launch(product, JOIN, splits * product->vectors, group, &call, stream);
}

/* For a kernel of one vector, ldx and ldy are the strides of elements, and 0 means 1. */
static spmv_status run(struct product *product, const struct call *given,
                       const struct epilogue *epilogue, void *stream) {
  (void)epilogue;
  const struct resident *resident = product->resident;
  const int64_t size = (int64_t)value_size(product->layout.type), count = larger(given->vectors, 1);
  struct call call = *given;
  call.ldx = larger(call.ldx, 1);
  call.ldy = larger(call.ldy, 1);
  call.prepared = resident->prepared;
  call.fragments = resident->fragments;
  if (product->vectors > 1)
    TRY(run_phases(product, call, 1, stream));
  for (int64_t first = 0; product->vectors == 1 && first < count; first += call.vectors) {
    call.vectors = smaller(resident->most_group, count - first);
    call.x = given->x ? (const char *)given->x + first * call.next_x * size : NULL;
    call.y = (char *)given->y + first * call.next_y * size;
    TRY(run_phases(product, call, call.vectors, stream));
  }
  return driver->mark(product->device, stream);
}

static spmv_status refill(struct product *product, const void *values, void *stream) {
  struct resident *resident = product->resident;
  struct call call = {.x = values, .y = resident->owned[VALUES], .vectors = resident->slots};
  if (resident->owned[VALUES])
    TRY(launch(product, REFILL, resident->slots, 1, &call, stream));
  else
    resident->view.array[VALUES].data = values; /* under memory=in-place */
  return driver->mark(product->device, stream);
}

static void unload(struct product *product) {
  struct resident *resident = product->resident;
  if (!resident)
    return;
  for (int name = 0; name < ARRAY_COUNT; name++)
    driver->release(product->device, resident->owned[name]);
  driver->release(product->device, resident->prepared);
  driver->release(product->device, resident->fragments);
  driver->unload(product->device, resident->module);
  free(resident);
}

/* ---- Vector operations ---- */

enum { RUN_VECTOR_OP, ADD_BLOCKS };

spmv_status write_vector_ops(struct program *program, const struct options *options,
                             struct target target, unsigned type) {
  static const char *const templates[] = {"vector_op.h",      "cuda/geometry.h",
                                          "cuda/prelude.cuh", "cuda/vector_ops_prelude.cuh",
                                          "vector_ops.h",     "cuda/vector_ops.cuh"};
  struct kernel_description kernel;
  describe_start(&kernel,
                 &(struct problem){&(spmv_matrix){.flags = type}, options, .target = target},
                 &(struct recipe){0}, FOR_JIT);
  describe_constant(&kernel, "RESIDENT_BLOCKS", 4, "blocks that fit on a multiprocessor");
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
    status =
        driver->load(ops->device, cubin.data, (const char *[]){"run_vector_op", "add_blocks", NULL},
                     &ops->module, ops->kernels);
  program_free(&program);
  provenance_free(&provenance);
  buffer_free(&cubin);
  return status ? status
                : vector_allocate(ops, sizeof(struct sums) * MOST_VECTOR_BLOCKS, &ops->device_sums);
}

static void close_ops(struct vector_ops *ops) {
  if (ops->device)
    driver->unload(ops->device, ops->module);
}

static spmv_status run_op(struct vector_ops *ops, struct vector_op *op, bool wants_sums) {
  int64_t blocks = smaller(divide_up(op->length, BLOCK_THREADS), MOST_VECTOR_BLOCKS);
  void *sums = wants_sums ? ops->device_sums : NULL;
  TRY(driver->launch(ops->device, ops->kernels[RUN_VECTOR_OP], blocks, BLOCK_THREADS,
                     (void *[]){op, &sums}, NULL));
  if (!wants_sums)
    return driver->mark(ops->device, NULL);
  if (blocks != 1)
    TRY(driver->launch(ops->device, ops->kernels[ADD_BLOCKS], 1, BLOCK_THREADS,
                       (void *[]){&sums, &blocks}, NULL));
  void *total = buffer_extend(&ops->partial_sums, sizeof(struct sums));
  return total ? driver->copy(ops->device, total, sums, sizeof(struct sums), TO_HOST)
               : buffer_status(&ops->partial_sums);
}

const struct backend gpu_backend = {.takes_groups = true,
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
                                    .load = load,
                                    .place = place,
                                    .place_values = place_values,
                                    .refill = refill,
                                    .run = run,
                                    .unload = unload,
                                    .open_ops = open_ops,
                                    .close_ops = close_ops,
                                    .run_op = run_op};
