/* A GPU's back end: a kernel is a module, and a layout is copied to the device array by array. */
#include "base/error.h"
#include "base/memory.h"
#include "runtime/backends/product.h"
#include "templates/cuda/geometry.h"

enum { PREPARE, MULTIPLY, JOIN, SCALE, REFILL, FUNCTIONS };
static const char *const function_names[FUNCTIONS + 1] = {"prepare", "multiply", "join", "scale",
                                                          "refill"};

struct resident {
  void *module, *functions[FUNCTIONS];
  struct layout view;
  void *owned[ARRAY_COUNT], *prepared, *fragments;
  int64_t slots; /* in VALUES, for gpu_refill */
};

static spmv_status allocate_memory(struct device *device, int64_t bytes, void **memory) {
  return driver->allocate(device, bytes, memory);
}
static void release(struct device *device, void *memory) { driver->release(device, memory); }
static spmv_status copy(struct device *device, void *to, const void *from, int64_t bytes,
                        enum direction direction) {
  return driver->copy(device, to, from, bytes, direction);
}
static spmv_status time_work(struct device *device, spmv_status (*work)(void *), void *argument,
                             double *seconds) {
  return driver->time(device, work, argument, seconds);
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
  int64_t size = (int64_t)product->value_size;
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
static spmv_status run(struct product *product, struct call *given, double dot[2], void *stream) {
  (void)dot;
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

spmv_status gpu_refill(struct product *product, const void *values, void *stream) {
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

const struct backend gpu_backend = {allocate_memory, release,      copy, time_work, load,
                                    place,           place_values, run,  unload};
