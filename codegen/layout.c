#include "codegen/layout.h"

#include "base/memory.h"

const char *const array_names[ARRAY_COUNT] = {
    "PARTS",  "SPLIT_ROWS", "OFFSETS",  "COLUMNS",      "LENGTHS", "STEPS",  "MASKS",
    "VALUES", "TABLE",      "ORDERING", "COEFFICIENTS", "TILES",   "SOURCES"};

void layout_start(struct host_layout *layout, const spmv_matrix *A) {
  layout->view = (struct layout){A->rows, A->cols, A->entries, index_base(A->flags)};
  layout->type = A->flags & TYPE_FLAGS;
}

void layout_borrow(struct host_layout *layout, enum array_name name, const void *data,
                   int64_t count, size_t size) {
  layout->view.array[name] = (struct array){data, count * (int64_t)size};
}

/* A smaller layout would waste more than three quarters of a huge page. */
enum { LEAST_ARENA = 512 << 10 };

struct buffer new_arena(int64_t expected, int64_t most) {
  enum { PADDING = 64 << 10 }; /* for aligning the arrays, and for small ones that come later */
  char *data = expected >= LEAST_ARENA ? allocate_scratch(most + PADDING) : NULL;
  return (struct buffer){data, .capacity = data ? (size_t)(most + PADDING) : 0};
}

spmv_status layout_reserve(struct host_layout *layout, struct buffer *spare, int64_t expected,
                           int64_t most) {
  if (expected < LEAST_ARENA || layout->arena.data)
    return SPMV_OK;
  if (spare && (size_t)most < spare->capacity) {
    layout->arena = *spare;
    *spare = (struct buffer){0};
  } else {
    layout->arena = new_arena(expected, most);
  }
  layout->arena_expected = layout->arena.data ? expected : 0;
  return layout->arena.data ? SPMV_OK : SPMV_ERROR_MEMORY;
}

void layout_touch(const struct host_layout *layout, int thread) {
  touch_huge_page(layout->arena.data, layout->arena_expected, thread);
}

void layout_unpack(struct host_layout *layout, struct buffer arena) {
  layout_drop(layout, STEPS);
  layout_drop(layout, MASKS);
  layout_drop(layout, VALUES);
  if (!arena.data)
    free(layout->arena.data);
  layout->arena = arena;
  free(layout->slots);
  free(layout->slot_ends);
  layout->slots = NULL;
  layout->slot_ends = NULL;
}

void *layout_allocate(struct host_layout *layout, enum array_name name, int64_t count,
                      size_t size) {
  struct buffer *arena = &layout->arena;
  const size_t bytes = (size_t)round_up(count * (int64_t)size, 64);
  void *data =
      bytes < arena->capacity - arena->size ? buffer_extend(arena, bytes) : allocate(count, size);
  layout_borrow(layout, name, data, count, size);
  layout->owned[name] = true;
  return data;
}

spmv_status layout_adopt(struct host_layout *layout, enum array_name name, struct buffer *buffer) {
  layout_borrow(layout, name, buffer->data, (int64_t)buffer->size, 1);
  layout->owned[name] = true;
  spmv_status status = buffer_status(buffer);
  *buffer = (struct buffer){0};
  return status;
}

void layout_drop(struct host_layout *layout, enum array_name name) {
  const void *data = layout->view.array[name].data;
  if (layout->owned[name] &&
      (uintptr_t)data - (uintptr_t)layout->arena.data >= layout->arena.capacity)
    free((void *)data);
  layout->view.array[name] = (struct array){0};
}

spmv_status layout_keep_ordering(struct host_layout *layout, const spmv_matrix *reordered) {
  for (int64_t i = 0; layout->slots && i < layout->view.parts; i++) {
    const struct part *part = layout_parts(layout) + i;
    for (int64_t slot = part->values_at; slot < layout->slot_ends[i]; slot++)
      if (layout->slots[slot] != NO_ENTRY)
        layout->slots[slot] = (uint32_t)reordered->origin[part->first_entry + layout->slots[slot]];
  }
  layout->ordering =
      allocate_copy(reordered->ordering, 2 * reordered->rows, sizeof *layout->ordering);
  return layout->ordering ? SPMV_OK : SPMV_ERROR_MEMORY;
}

static int64_t ordering_bytes(const struct host_layout *layout) {
  return layout->ordering ? 2 * layout->view.rows * (int64_t)sizeof *layout->ordering : 0;
}

static int64_t used_bytes(const struct host_layout *layout, int name) {
  return layout->view.array[name].bytes - layout->unused[name];
}

int64_t layout_bytes_read(const struct host_layout *layout) {
  int64_t bytes = ordering_bytes(layout);
  for (int name = 0; name < ARRAY_COUNT; name++)
    bytes += name == MASKS ? 0 : used_bytes(layout, name);
  return bytes;
}

int64_t layout_bytes_owned(const struct host_layout *layout) {
  int64_t bytes = ordering_bytes(layout) +
                  (layout->slots ? layout->slot_count * (int64_t)sizeof *layout->slots : 0);
  for (int name = 0; name < ARRAY_COUNT; name++)
    bytes += layout->owned[name] ? used_bytes(layout, name) : 0;
  return bytes;
}

void layout_free(struct host_layout *layout) {
  for (int name = 0; name < ARRAY_COUNT; name++)
    layout_drop(layout, name);
  buffer_free(&layout->arena);
  free(layout->ordering);
  free(layout->slots);
  free(layout->laps);
  free(layout->slot_ends);
  pipeline_free(&layout->pipeline);
  *layout = (struct host_layout){0};
}
