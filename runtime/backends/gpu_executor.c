#include "runtime/backends/gpu_executor.h"

#include "base/error.h"
#include "base/memory.h"
#include "runtime/backends/workspace.h"
#include "templates/cuda/geometry.h"

enum { PREPARE, MULTIPLY, JOIN, SCALE, REFILL, RENUMBER, FUNCTIONS };
static const char *const function_names[FUNCTIONS + 1] = {"prepare", "multiply", "join",
                                                          "scale",   "refill",   "renumber"};

struct resident {
  void *module, *functions[FUNCTIONS];
  struct layout view;
  void *owned[ARRAY_COUNT], *prepared, *fragments;
  void *ordering,
      *renumbered;    /* if reordered: the ordering with its inverse, and room for x and y */
  int64_t slots;      /* in VALUES, for a refill */
  int64_t most_group; /* the vectors that the scratch has room for */
};

spmv_status gpu_load(struct executor *executor, const struct compilation *compilation,
                     const struct options *options, struct provenance *provenance) {
  struct resident *resident = executor->resident = allocate_zeroed(1, sizeof *resident);
  struct buffer cubin = {0};
  spmv_status status =
      resident ? obtain_object(compilation, options, &cubin, provenance) : SPMV_ERROR_MEMORY;
  if (!status)
    status = driver->load(executor->device, cubin.data, function_names, &resident->module,
                          resident->functions);
  buffer_free(&cubin);
  return status;
}

/* An array that is already there keeps its address. */
static spmv_status upload(struct executor *executor, enum array_name name, struct array array) {
  struct resident *resident = executor->resident;
  if (!array.bytes)
    return SPMV_OK;
  if (!resident->owned[name])
    TRY(driver->allocate(executor->device, array.bytes, &resident->owned[name]));
  resident->view.array[name] = (struct array){resident->owned[name], array.bytes};
  return driver->copy(executor->device, resident->owned[name], array.data, array.bytes, TO_DEVICE);
}

/* Where each slot's value is among the caller's, through the packing and any conversion. */
static spmv_status upload_sources(struct executor *executor, const spmv_matrix *A) {
  const struct host_layout *layout = &executor->layout;
  const int64_t count = executor->resident->slots;
  if (!layout->slots && !A->origin)
    return SPMV_OK;
  int64_t *sources = allocate(count, sizeof *sources);
  if (!sources)
    return SPMV_ERROR_MEMORY;
  for (int64_t slot = 0, part = 0; slot < count; slot++) {
    while (layout->slots && layout->slot_ends[part] <= slot)
      part++;
    const int64_t entry = !layout->slots ? slot
                          : layout->slots[slot] == NO_ENTRY
                              ? -1
                              : slots_count_from(layout, part) + layout->slots[slot];
    sources[slot] = entry < 0 ? NO_SOURCE : A->origin ? A->origin[entry] : entry;
  }
  spmv_status status =
      upload(executor, SOURCES, (struct array){sources, count * (int64_t)sizeof *sources});
  free(sources);
  return status;
}

/* A kernel for one vector takes a group of them at once. The group is only so large that its copies
 * of the vectors are no larger than the matrix, since beyond that there is little to save. */
static spmv_status place_scratch(struct executor *executor) {
  enum { MOST_GROUP = 8 };
  struct resident *resident = executor->resident;
  const struct layout *view = &resident->view;
  const int64_t size = (int64_t)value_size(executor->layout.type);
  const int copies = executor->layout.ordering ? 3 : 1;
  int64_t bytes = 0;
  for (int name = 0; name < ARRAY_COUNT; name++)
    bytes += view->array[name].bytes;
  const int64_t group = resident->most_group =
      executor->vectors > 1 ? executor->vectors
                            : clamp(bytes / larger(copies * view->cols * size, 1), 1, MOST_GROUP);
  if (executor->vectors == 1)
    TRY(driver->allocate(executor->device, group * view->cols * size, &resident->prepared));
  return driver->allocate(executor->device, group * view->fragments * size, &resident->fragments);
}

static spmv_status place_ordering(struct executor *executor) {
  struct resident *resident = executor->resident;
  const int64_t rows = resident->view.rows, size = (int64_t)value_size(executor->layout.type),
                bytes = 2 * rows * (int64_t)sizeof *executor->layout.ordering;
  TRY(driver->allocate(executor->device, 2 * resident->most_group * rows * size,
                       &resident->renumbered));
  TRY(driver->allocate(executor->device, bytes, &resident->ordering));
  return driver->copy(executor->device, resident->ordering, executor->layout.ordering, bytes,
                      TO_DEVICE);
}

spmv_status gpu_place(struct executor *executor, const struct problem *problem) {
  struct resident *resident = executor->resident;
  struct host_layout *layout = &executor->layout;
  const bool changing = problem->options->values == VALUES_CHANGING;
  resident->view = layout->view;
  for (enum array_name name = 0; name < ARRAY_COUNT; name++) {
    const void *twin = problem->options->memory == MEMORY_IN_PLACE
                           ? matrix_on_device(problem->matrix, layout->view.array[name].data)
                           : NULL;
    int owner = driver->ordinal_of(executor->device);
    if (twin && layout->view.array[name].bytes)
      TRY(driver->find_owner(twin, &owner));
    if (owner != driver->ordinal_of(executor->device))
      return FAIL(SPMV_ERROR_ARGUMENT, "memory=in-place needs the arrays on the plan's own GPU");
    resident->view.array[name].data = twin;
    if (!twin)
      TRY(upload(executor, name, layout->view.array[name]));
  }
  resident->slots = layout->slots ? layout->slot_count : problem->matrix->entries;
  if (changing)
    TRY(upload_sources(executor, layout->ordering ? problem->unordered : problem->matrix));
  /* Nothing but an update will look at the host's copy again. */
  for (enum array_name name = 0; name < ARRAY_COUNT; name++)
    if (layout->owned[name] && !(changing && (name == PARTS || name == VALUES))) {
      const int64_t bytes = layout->view.array[name].bytes;
      layout_drop(layout, name);
      layout->view.array[name].bytes = bytes;
    }
  TRY(place_scratch(executor));
  return layout->ordering ? place_ordering(executor) : SPMV_OK;
}

spmv_status gpu_place_values(struct executor *executor) {
  TRY(driver->wait(executor->device));
  return upload(executor, VALUES, executor->layout.view.array[VALUES]);
}

/* Launches `threads` threads for each of the call's vectors. An SpMM kernel handles all of its
 * vectors itself, so it gets only `threads`. */
static spmv_status launch(const struct executor *executor, int function, struct layout *view,
                          struct call *call, int64_t threads, void *stream) {
  const int64_t group = executor->vectors > 1 ? 1 : call->vectors;
  return driver->launch(executor->device, executor->resident->functions[function],
                        group * divide_up(threads, BLOCK_THREADS), BLOCK_THREADS,
                        (void *[]){view, call}, stream);
}

static spmv_status run_phases(const struct executor *executor, struct call call, void *stream) {
  struct layout *view = &executor->resident->view;
  const bool is_aligned = (uintptr_t)call.x % value_size(executor->layout.type) == 0;
  if (executor->vectors == 1 && (view->prepared || call.ldx > 1 || !is_aligned)) {
    TRY(launch(executor, PREPARE, view, &call, view->cols, stream));
    call.x = call.prepared;
    call.next_x = view->cols;
  }
  TRY(launch(executor, MULTIPLY, view, &call, view->blocks * BLOCK_THREADS, stream));
  const int64_t splits = view->array[SPLIT_ROWS].bytes / (int64_t)sizeof(struct split_row);
  return launch(executor, JOIN, view, &call, splits * executor->vectors, stream);
}

/* Copies x into the layout's numbering, multiplies, and adds the result to beta y in the caller's.
 */
static spmv_status run_renumbered(const struct executor *executor, struct call call, void *stream) {
  const struct resident *resident = executor->resident;
  const int64_t rows = resident->view.rows;
  struct layout index = resident->view;
  struct call inner = call, gather = call, scatter = call;
  inner.x = gather.y = resident->renumbered;
  scatter.x = inner.y = (char *)resident->renumbered +
                        call.vectors * rows * (int64_t)value_size(executor->layout.type);
  gather.ldy = inner.ldx = inner.ldy = scatter.ldx = 1;
  gather.next_y = inner.next_x = inner.next_y = scatter.next_x = rows;
  gather.beta[0] = gather.beta[1] = inner.beta[0] = inner.beta[1] = 0;

  index.array[ORDERING].data = resident->ordering;
  TRY(launch(executor, RENUMBER, &index, &gather, rows, stream));
  TRY(run_phases(executor, inner, stream));
  index.array[ORDERING].data = (const int32_t *)resident->ordering + rows;
  return launch(executor, RENUMBER, &index, &scatter, rows, stream);
}

static spmv_status run_group(const struct executor *executor, struct call call, void *stream) {
  struct resident *resident = executor->resident;
  if ((call.alpha[0] == 0 && call.alpha[1] == 0) || resident->view.cols == 0)
    return launch(executor, SCALE, &resident->view, &call, resident->view.rows, stream);
  return resident->ordering ? run_renumbered(executor, call, stream)
                            : run_phases(executor, call, stream);
}

struct running {
  const struct executor *executor;
  const struct request *request;
};

/* A kernel for one vector takes ldx and ldy as the strides between a vector's elements. */
static spmv_status run_groups(void *argument) {
  const struct executor *executor = ((struct running *)argument)->executor;
  const struct request *given = ((struct running *)argument)->request;
  const struct resident *resident = executor->resident;
  const unsigned type = executor->layout.type;
  const int64_t size = (int64_t)value_size(type), count = larger(given->vectors, 1);
  const struct strided x = vectors_from(given, type, given->x, given->ldx, 0),
                       y = vectors_from(given, type, given->y, given->ldy, 0);
  void *stream = given->workspace ? given->workspace->stream : given->stream;
  driver->note_stream(given->workspace ? given->workspace->place.device : executor->device, stream);
  struct call call = call_of(given);
  call.ldx = larger(x.row_stride, 1);
  call.ldy = larger(y.row_stride, 1);
  call.next_x = x.vector_stride;
  call.next_y = y.vector_stride;
  call.prepared = resident->prepared;
  call.fragments = resident->fragments;
  for (int64_t first = 0; first < count; first += call.vectors) {
    call.vectors = smaller(resident->most_group, count - first);
    call.x = reads_x(given) && resident->view.cols
                 ? (const char *)given->x + first * call.next_x * size
                 : NULL;
    call.y = (char *)given->y + first * call.next_y * size;
    TRY(run_group(executor, call, stream));
  }
  return SPMV_OK;
}

spmv_status gpu_run(struct executor *executor, const struct request *given) {
  return driver->within(executor->device, run_groups, &(struct running){executor, given});
}

spmv_status gpu_refill(struct executor *executor, const void *values, void *stream) {
  struct resident *resident = executor->resident;
  struct call call = {
      .x = values, .y = resident->owned[VALUES], .vectors = 1, .ldy = resident->slots};
  driver->note_stream(executor->device, stream);
  if (resident->owned[VALUES])
    return launch(executor, REFILL, &resident->view, &call, resident->slots, stream);
  resident->view.array[VALUES].data = values; /* under memory=in-place */
  return SPMV_OK;
}

/* The memory goes first, since freeing that waits for the kernels that use it. */
void gpu_unload(struct executor *executor) {
  struct resident *resident = executor->resident;
  if (!resident)
    return;
  for (int name = 0; name < ARRAY_COUNT; name++)
    driver->release(executor->device, resident->owned[name]);
  driver->release(executor->device, resident->prepared);
  driver->release(executor->device, resident->fragments);
  driver->release(executor->device, resident->ordering);
  driver->release(executor->device, resident->renumbered);
  driver->unload(executor->device, resident->module);
  free(resident);
}
