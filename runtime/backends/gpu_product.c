#include "runtime/backends/gpu_product.h"

#include "base/error.h"
#include "base/memory.h"
#include "templates/cuda/geometry.h"

enum { PREPARE, MULTIPLY, JOIN, SCALE, REFILL, RENUMBER, FUNCTIONS };
static const char *const function_names[FUNCTIONS + 1] = {"prepare", "multiply", "join",
                                                          "scale",   "refill",   "renumber"};

struct resident {
  void *module, *functions[FUNCTIONS];
  struct layout view;
  void *owned[ARRAY_COUNT], *prepared, *fragments;
  void *order, *renumbered; /* if reordered: the order with its reverse, and room for x and y */
  int64_t slots;            /* in VALUES, for a refill */
  int64_t most_group;       /* the vectors that the scratch has room for */
};

spmv_status gpu_load(struct product *product, const struct job *job, const struct options *options,
                     struct provenance *provenance) {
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
    const int64_t entry = !layout->slots ? slot
                          : layout->slots[slot] == NO_ENTRY
                              ? -1
                              : slots_count_from(layout, part) + layout->slots[slot];
    sources[slot] = entry < 0 ? NO_SOURCE : A->origin ? A->origin[entry] : entry;
  }
  spmv_status status =
      upload(product, SOURCES, (struct array){sources, count * (int64_t)sizeof *sources});
  free(sources);
  return status;
}

/* A kernel for one vector takes a group of them at once. The group is only so large that its copies
 * of the vectors are no larger than the matrix, since beyond that there is little to save. */
static spmv_status place_scratch(struct product *product) {
  enum { MOST_GROUP = 8 };
  struct resident *resident = product->resident;
  const struct layout *view = &resident->view;
  const int64_t size = (int64_t)value_size(product->layout.type);
  const int copies = product->layout.order ? 3 : 1;
  int64_t bytes = 0;
  for (int name = 0; name < ARRAY_COUNT; name++)
    bytes += view->array[name].bytes;
  const int64_t group = resident->most_group =
      product->vectors > 1 ? product->vectors
                           : clamp(bytes / larger(copies * view->cols * size, 1), 1, MOST_GROUP);
  if (product->vectors == 1)
    TRY(driver->allocate(product->device, group * view->cols * size, &resident->prepared));
  return driver->allocate(product->device, group * view->fragments * size, &resident->fragments);
}

static spmv_status place_order(struct product *product) {
  struct resident *resident = product->resident;
  const int64_t rows = resident->view.rows, size = (int64_t)value_size(product->layout.type),
                bytes = 2 * rows * (int64_t)sizeof *product->layout.order;
  TRY(driver->allocate(product->device, 2 * resident->most_group * rows * size,
                       &resident->renumbered));
  TRY(driver->allocate(product->device, bytes, &resident->order));
  return driver->copy(product->device, resident->order, product->layout.order, bytes, TO_DEVICE);
}

spmv_status gpu_place(struct product *product, const struct problem *problem) {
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
    TRY(upload_sources(product, layout->order ? problem->unordered : problem->matrix));
  /* Nothing but an update will look at the host's copy again. */
  for (enum array_name name = 0; name < ARRAY_COUNT; name++)
    if (layout->owned[name] && !(changing && (name == PARTS || name == VALUES))) {
      free((void *)layout->view.array[name].data);
      layout->view.array[name].data = NULL;
    }
  TRY(place_scratch(product));
  return layout->order ? place_order(product) : SPMV_OK;
}

spmv_status gpu_place_values(struct product *product) {
  TRY(driver->wait(product->device));
  return upload(product, VALUES, product->layout.view.array[VALUES]);
}

/* Launches `threads` threads for each of the call's vectors. An SpMM kernel handles all of its
 * vectors itself, so it gets only `threads`. */
static spmv_status launch(const struct product *product, int function, struct layout *view,
                          struct call *call, int64_t threads, void *stream) {
  const int64_t group = product->vectors > 1 ? 1 : call->vectors;
  return driver->launch(product->device, product->resident->functions[function],
                        group * divide_up(threads, BLOCK_THREADS), BLOCK_THREADS,
                        (void *[]){view, call}, stream);
}

static spmv_status run_phases(const struct product *product, struct call call, void *stream) {
  struct layout *view = &product->resident->view;
  const bool is_aligned = (uintptr_t)call.x % value_size(product->layout.type) == 0;
  if (product->vectors == 1 && (view->prepared || call.ldx > 1 || !is_aligned)) {
    TRY(launch(product, PREPARE, view, &call, view->cols, stream));
    call.x = call.prepared;
    call.next_x = view->cols;
  }
  TRY(launch(product, MULTIPLY, view, &call, view->blocks * BLOCK_THREADS, stream));
  const int64_t splits = view->array[SPLIT_ROWS].bytes / (int64_t)sizeof(struct split_row);
  return launch(product, JOIN, view, &call, splits * product->vectors, stream);
}

/* Copies x into the layout's numbering, multiplies, and adds the result to beta y in the caller's.
 */
static spmv_status run_renumbered(const struct product *product, struct call call, void *stream) {
  const struct resident *resident = product->resident;
  const int64_t rows = resident->view.rows;
  struct layout index = resident->view;
  struct call inner = call, gather = call, scatter = call;
  inner.x = gather.y = resident->renumbered;
  scatter.x = inner.y = (char *)resident->renumbered +
                        call.vectors * rows * (int64_t)value_size(product->layout.type);
  gather.ldy = inner.ldx = inner.ldy = scatter.ldx = 1;
  gather.next_y = inner.next_x = inner.next_y = scatter.next_x = rows;
  gather.beta[0] = gather.beta[1] = inner.beta[0] = inner.beta[1] = 0;

  index.array[ORDER].data = resident->order;
  TRY(launch(product, RENUMBER, &index, &gather, rows, stream));
  TRY(run_phases(product, inner, stream));
  index.array[ORDER].data = (const int32_t *)resident->order + rows;
  return launch(product, RENUMBER, &index, &scatter, rows, stream);
}

static spmv_status run_group(const struct product *product, struct call call, void *stream) {
  struct resident *resident = product->resident;
  if ((call.alpha[0] == 0 && call.alpha[1] == 0) || resident->view.cols == 0)
    return launch(product, SCALE, &resident->view, &call, resident->view.rows, stream);
  return resident->order ? run_renumbered(product, call, stream)
                         : run_phases(product, call, stream);
}

/* For a kernel of one vector, ldx and ldy are the strides of elements, and 0 means 1. */
spmv_status gpu_run(struct product *product, const struct call *given,
                    const struct epilogue *epilogue, void *stream) {
  (void)epilogue;
  const struct resident *resident = product->resident;
  const int64_t size = (int64_t)value_size(product->layout.type), count = larger(given->vectors, 1);
  struct call call = *given;
  call.ldx = larger(call.ldx, 1);
  call.ldy = larger(call.ldy, 1);
  call.prepared = resident->prepared;
  call.fragments = resident->fragments;
  for (int64_t first = 0; first < count; first += call.vectors) {
    call.vectors = smaller(resident->most_group, count - first);
    call.x = given->x ? (const char *)given->x + first * call.next_x * size : NULL;
    call.y = (char *)given->y + first * call.next_y * size;
    TRY(run_group(product, call, stream));
  }
  return driver->mark(product->device, stream);
}

spmv_status gpu_refill(struct product *product, const void *values, void *stream) {
  struct resident *resident = product->resident;
  struct call call = {
      .x = values, .y = resident->owned[VALUES], .vectors = 1, .ldy = resident->slots};
  if (resident->owned[VALUES])
    TRY(launch(product, REFILL, &resident->view, &call, resident->slots, stream));
  else
    resident->view.array[VALUES].data = values; /* under memory=in-place */
  return driver->mark(product->device, stream);
}

void gpu_unload(struct product *product) {
  struct resident *resident = product->resident;
  if (!resident)
    return;
  for (int name = 0; name < ARRAY_COUNT; name++)
    driver->release(product->device, resident->owned[name]);
  driver->release(product->device, resident->prepared);
  driver->release(product->device, resident->fragments);
  driver->release(product->device, resident->order);
  driver->release(product->device, resident->renumbered);
  driver->unload(product->device, resident->module);
  free(resident);
}
