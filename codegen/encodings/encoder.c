#include "codegen/encodings/encoder.h"

#include "base/threads/parallel.h"

#include <stdlib.h>

/* A vector load that starts at the last slot must stay inside the array. */
enum { OVERRUN_BYTES = 128, PAGE_BYTES = 4096 };

spmv_status encoder_start(struct host_layout *layout, const struct problem *problem,
                          const struct recipe *recipe, int unit) {
  const struct encoding *encoding = layout->encoding = encoding_of(recipe);
  layout->view.streams = (int)larger(recipe_get(recipe, &streams_parameter), 1);
  layout->slot_unit = unit;
  if (encoding->scales_x && !layout->view.prepared)
    layout->view.prepared = problem->matrix->cols;
  return encoding->add_table
             ? encoding->add_table(layout, problem->matrix, &problem->profile->values)
             : SPMV_OK;
}

static int64_t unit_bytes(const struct host_layout *layout) {
  return layout->slot_unit * (int64_t)slot_bytes(layout->encoding, layout->type);
}

/* The bytes that every stream has, of this many slots. */
static int64_t filled_bytes(const struct host_layout *layout, int64_t slots) {
  return slots / layout->slot_unit / layout->view.streams * unit_bytes(layout);
}

int64_t encoded_bytes(const struct host_layout *layout, int64_t slots) {
  const int64_t streams = layout->view.streams,
                stretch = filled_bytes(layout, slots) + unit_bytes(layout) + OVERRUN_BYTES;
  /* Streams a whole number of pages apart would fight for the same sets of the L1 cache. */
  return streams > 1 ? streams * (round_up(stretch, PAGE_BYTES) + PAGE_BYTES / 4) : stretch;
}

void clear_ends_of_streams(struct host_layout *layout) {
  const struct array values = layout->view.array[VALUES];
  const int64_t filled = filled_bytes(layout, layout->slot_count),
                stretch = values.bytes / layout->view.streams;
  for (int64_t s = 0; s < layout->view.streams; s++)
    memset((char *)values.data + s * stretch + filled, 0, (size_t)(stretch - filled));
}

void encode_part(struct host_layout *layout, int64_t index, const uint32_t *entries, int64_t count,
                 const spmv_matrix *A, const struct value_classes *classes) {
  const struct part *part = layout_parts(layout) + index;
  const int64_t unit = layout->slot_unit, streams = layout->view.streams,
                size = (int64_t)slot_bytes(layout->encoding, layout->type);
  char *values = (char *)layout->view.array[VALUES].data;
  static const double nothing[2]; /* An empty slot may read its part's first value. */
  if (count == 0 || size == 0)
    return;
  struct slot_filling slots = {
      values + part->values_at * size,
      part->first_entry == part->end_entry ? nothing : value_of(A, slots_count_from(layout, index)),
      entries,
      count,
      layout->type,
      classes};
  if (streams == 1) {
    layout->encoding->fill_slots(&slots);
    return;
  }
  const int64_t stretch = layout->view.array[VALUES].bytes / streams,
                shift = bit_length((uint64_t)streams) - 1;
  slots.count = unit;
  for (int64_t n = part->values_at / unit; slots.entries < entries + count;
       slots.entries += unit, n++) {
    slots.to = values + (n & (streams - 1)) * stretch + (n >> shift) * unit * size;
    layout->encoding->fill_slots(&slots);
  }
}

struct refill {
  struct host_layout *layout;
  const spmv_matrix *matrix;
};

static void refill_part(void *context, int64_t i, int thread) {
  const struct refill *on = context;
  (void)thread;
  const int64_t first = layout_parts(on->layout)[i].values_at;
  encode_part(on->layout, i, on->layout->slots + first, on->layout->slot_ends[i] - first,
              on->matrix, NULL);
}

bool layout_update(struct host_layout *layout, const spmv_matrix *A, int threads) {
  if (!layout->owned[VALUES]) {
    /* A converted matrix is made anew, so its other arrays have moved too. */
    if (layout->view.array[OFFSETS].data)
      layout->view.array[OFFSETS].data = A->offsets;
    layout->view.array[COLUMNS].data = A->columns;
    layout->view.array[VALUES].data = A->values;
    return !layout->relies_on_values;
  }
  if (!layout->slots ||
      !(layout->encoding == encodings || (layout->encoding->rounds && fits_in_floats(A, threads))))
    return false;
  parallel_for(layout->view.parts, threads, refill_part, &(struct refill){layout, A});
  return true;
}

spmv_status layout_leave_values(struct host_layout *layout) {
  layout_drop(layout, VALUES);
  if (!layout->slots)
    return SPMV_OK;
  const int64_t count = layout->slot_count + OVERRUN_BYTES / 4;
  int32_t *positions = layout_allocate(layout, VALUES, count, sizeof *positions);
  if (!positions)
    return SPMV_ERROR_MEMORY;
  memset(positions, 0xff, (size_t)count * sizeof *positions);
  for (int64_t i = 0; i < layout->view.parts; i++) {
    const struct part *part = layout_parts(layout) + i;
    for (int64_t slot = part->values_at; slot < layout->slot_ends[i]; slot++)
      if (layout->slots[slot] != NO_ENTRY)
        positions[slot] = (int32_t)(part->first_entry + layout->slots[slot]);
  }
  layout->encoding = &indirect_encoding;
  layout->view.streams = 1;
  return SPMV_OK;
}
