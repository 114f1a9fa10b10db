#include "codegen/encodings/encoder.h"

#include "base/error.h"
#include "base/parallel.h"

#include <stdlib.h>

/* A vector load that starts at the last slot must stay inside the array. */
enum { OVERRUN_BYTES = 128, PAGE_BYTES = 4096 };

/* An idle lane looks up the value of a row that may lie this far past the last. */
enum { IDLE_ROWS = 1025 };

bool encoding_applies(const struct problem *problem, const struct recipe *recipe) {
  const struct value_classes *values = &problem->profile->values;
  /* The last two scale all of x or y, so no value may also come from outside the slots. */
  if (recipe->encoding >= ENCODING_BY_COLUMN && recipe->coefficients > COEFFICIENTS_STORED)
    return false;
  switch (recipe->encoding) {
  case ENCODING_FLOAT: return values->exact_float;
  case ENCODING_BYTE: return values->exact_byte;
  case ENCODING_TABLE: return values->table.size > 0;
  case ENCODING_CONSTANT: return values->constant;
  case ENCODING_BY_COLUMN: return values->by_column;
  case ENCODING_BY_ROW: return values->by_row;
  default: return true;
  }
}

size_t slot_bytes(const spmv_matrix *A, const struct recipe *recipe) {
  switch (recipe->encoding) {
  case ENCODING_FLOAT: return sizeof(float) * (size_t)components(A->flags);
  case ENCODING_BYTE:
  case ENCODING_TABLE: return (size_t)components(A->flags);
  case ENCODING_CONSTANT:
  case ENCODING_BY_COLUMN:
  case ENCODING_BY_ROW: return 0;
  default: return value_size(A->flags);
  }
}

bool table_fits_register(const struct problem *problem, const struct recipe *recipe) {
  int64_t lanes =
      smaller(8, simd_bytes((enum simd)recipe->simd) / (int64_t)value_size(problem->matrix->flags));
  return recipe->encoding == ENCODING_TABLE && !recipe->block &&
         simd_bytes((enum simd)recipe->simd) >= 32 && problem->profile->values.table.size <= lanes;
}

static spmv_status add_table(struct host_layout *layout, const struct problem *problem,
                             int64_t encoding) {
  const spmv_matrix *A = problem->matrix;
  const struct value_classes *values = &problem->profile->values;
  const int32_t *order = layout->view.array[ORDER].data;
  size_t size = value_size(A->flags);
  int64_t count = encoding == ENCODING_CONSTANT    ? 1
                  : encoding == ENCODING_TABLE     ? round_up(values->table.size, 8)
                  : encoding == ENCODING_BY_ROW    ? A->rows + IDLE_ROWS
                  : encoding == ENCODING_BY_COLUMN ? layout->view.prepared
                                                   : 0;
  char *table = layout_allocate(layout, TABLE, count, size);
  if (!table)
    return SPMV_ERROR_MEMORY;
  if (encoding == ENCODING_CONSTANT)
    memcpy(table, A->values, size);
  if (encoding == ENCODING_BY_ROW)
    memset(mempcpy(table, values->by_row, (size_t)A->rows * size), 0, IDLE_ROWS * size);
  for (int64_t i = 0; encoding == ENCODING_TABLE && i < count; i++)
    set_real(table, A->flags, i, values->table.value[i]);
  for (int64_t j = 0; encoding == ENCODING_BY_COLUMN && j < count; j++)
    set_real(table, A->flags, j, real_at(values->by_column, A->flags, order ? order[j] : j));
  return SPMV_OK;
}

/* With several streams, slots are dealt out to them in units of this many. */
static int64_t slot_unit(const struct recipe *recipe) {
  return recipe->block ? block_rows(recipe) * block_cols(recipe) : 8;
}

spmv_status encoder_start(struct host_layout *layout, const struct problem *problem,
                          const struct recipe *recipe) {
  if (prepares_x(recipe) && recipe->columns != COLUMNS_HOT_FIRST)
    layout->view.prepared = problem->matrix->cols;
  int64_t streams = larger(recipe->streams, 1),
          unit_bytes = slot_unit(recipe) * (int64_t)slot_bytes(problem->matrix, recipe);
  int64_t filled = layout->slot_count / slot_unit(recipe) / streams * unit_bytes,
          stretch = filled + unit_bytes + OVERRUN_BYTES;
  /* Streams a whole number of pages apart would fight for the same sets of the L1 cache. */
  if (streams > 1)
    stretch = round_up(stretch, PAGE_BYTES) + PAGE_BYTES / 4;
  char *values = layout_allocate(layout, VALUES, streams * stretch, 1);
  if (!values)
    return SPMV_ERROR_MEMORY;
  for (int64_t s = 0; s < streams; s++)
    memset(values + s * stretch + filled, 0, (size_t)(stretch - filled));
  return add_table(layout, problem, recipe->encoding);
}

static inline void copy_slots(char *to, const char *from, const uint32_t *slots, int64_t count,
                              size_t size) {
  static const char nothing[16];
  for (int64_t i = 0; i < count; i++, to += size)
    copy_value(to, slots[i] == NO_ENTRY ? nothing : from + slots[i] * size, size);
}

static inline void narrow_slots(void *to, const void *from, const uint32_t *slots, int64_t count,
                                unsigned flags, int64_t encoding, const struct value_table *table) {
  for (int64_t i = 0, n = 0; i < count; i++)
    for (int c = 0; c < components(flags); c++, n++) {
      double value = slots[i] == NO_ENTRY
                         ? 0
                         : real_at(from, flags, (int64_t)slots[i] * components(flags) + c);
      if (encoding == ENCODING_FLOAT)
        ((float *)to)[n] = (float)value;
      else if (encoding == ENCODING_BYTE)
        ((int8_t *)to)[n] = (int8_t)value;
      else
        ((uint8_t *)to)[n] = table_code(table, value);
    }
}

static void encode_slots(char *to, const char *from, const uint32_t *slots, int64_t count,
                         unsigned flags, int64_t encoding, const struct value_table *table) {
  /* Constant arguments give each common case a loop of its own. */
  if (encoding == ENCODING_PLAIN && value_size(flags) == 8)
    copy_slots(to, from, slots, count, 8);
  else if (encoding == ENCODING_PLAIN)
    copy_slots(to, from, slots, count, value_size(flags));
  else if (!(flags & TYPE_FLAGS))
    narrow_slots(to, from, slots, count, 0, encoding, table);
  else
    narrow_slots(to, from, slots, count, flags, encoding, table);
}

void encode_part(struct host_layout *layout, int64_t index, const uint32_t *slots,
                 const spmv_matrix *A, const struct recipe *recipe,
                 const struct value_table *table) {
  const struct part *part = layout_parts(layout) + index;
  const int64_t count = end_slot(layout, index) - part->values_at;
  const int64_t size = (int64_t)slot_bytes(A, recipe), unit = slot_unit(recipe),
                streams = recipe->streams;
  char *values = (char *)layout->view.array[VALUES].data;
  if (count == 0 || size == 0)
    return;
  const char *from = value_of(A, part->first_entry);
  if (streams <= 1) {
    encode_slots(values + part->values_at * size, from, slots, count, A->flags, recipe->encoding,
                 table);
    return;
  }
  const int64_t stretch = layout->view.array[VALUES].bytes / streams,
                shift = bit_length((uint64_t)streams) - 1;
  for (int64_t done = 0, n = part->values_at / unit; done < count; done += unit, n++)
    encode_slots(values + (n & (streams - 1)) * stretch + (n >> shift) * unit * size, from,
                 slots + done, unit, A->flags, recipe->encoding, table);
}

struct refill {
  struct host_layout *layout;
  const spmv_matrix *matrix;
  const struct recipe *recipe;
};

static void refill_part(void *context, int64_t i, int thread) {
  const struct refill *on = context;
  (void)thread;
  encode_part(on->layout, i, on->layout->slots + layout_parts(on->layout)[i].values_at, on->matrix,
              on->recipe, NULL);
}

bool layout_update(struct host_layout *layout, const spmv_matrix *A, const struct recipe *recipe,
                   int threads) {
  if (!layout->owned[VALUES]) {
    /* A converted matrix is made anew, so its other arrays have moved too. */
    if (layout->view.array[OFFSETS].data)
      layout->view.array[OFFSETS].data = A->offsets;
    layout->view.array[COLUMNS].data = A->columns;
    layout->view.array[VALUES].data = A->values;
    return true;
  }
  if (!layout->slots || recipe->encoding != ENCODING_PLAIN)
    return false;
  parallel_for(layout->view.parts, threads, refill_part, &(struct refill){layout, A, recipe});
  return true;
}

spmv_status layout_leave_values(struct host_layout *layout, struct recipe *recipe) {
  if (layout->owned[VALUES])
    free((void *)layout->view.array[VALUES].data);
  layout->view.array[VALUES] = (struct array){0};
  if (!layout->slots)
    return SPMV_OK;
  const int64_t count = layout->slot_count + OVERRUN_BYTES / 4;
  int32_t *positions = layout_allocate(layout, VALUES, count, sizeof *positions);
  if (!positions)
    return SPMV_ERROR_MEMORY;
  memset(positions, 0xff, (size_t)count * sizeof *positions);
  for (int64_t i = 0; i < layout->view.parts; i++) {
    const struct part *part = layout_parts(layout) + i;
    for (int64_t slot = part->values_at; slot < end_slot(layout, i); slot++)
      if (layout->slots[slot] != NO_ENTRY)
        positions[slot] = (int32_t)(part->first_entry + layout->slots[slot]);
  }
  recipe->encoding = ENCODING_INDIRECT;
  recipe->streams = 0;
  return SPMV_OK;
}
