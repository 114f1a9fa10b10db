/* Packs slices that only gather, straight into their final places. Their sizes follow from the
 * offsets and from each part's range of columns, so no step is written twice and no search is made.
 * The same code first measures each part, and then writes it. */
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "codegen/encodings/encoder.h"
#include "codegen/formats/slices/rows.h"

/* What measuring a part finds out. */
struct extent {
  int32_t base; /* of its 16-bit columns */
  bool wide;    /* They need 32 bits. */
  int sorted;   /* the rows that have keys, or 0 if the rows stay in order */
  int64_t step_bytes, slots;
};

/* A position in one part's output. Nothing is written while `steps` is NULL. */
struct writer {
  struct extent extent;
  uint8_t *steps;
  uint32_t *slots;
  const void *indices; /* of the entries, as steps hold them, and then a row of zeros */
  const char *values;  /* of the part, which are fetched ahead for the encoder */
  size_t value_size;
  int64_t step_at, slot_at, group_at;
  int kind, longest, shortest, slices; /* of the open group */
  struct tally tally;
};

/* Lane i has the entries first[i], first[i] + stride, and so on. */
typedef int16_t lane_numbers __attribute__((vector_size(SLICE_LANES * sizeof(int16_t))));
struct lanes {
  lane_numbers first, length;
  int16_t stride;
};
_Static_assert(MOST_PART_WORK + SLICE_LANES <= INT16_MAX + 1, "entries must fit in the lanes");

static inline void put(struct writer *writer, const void *bytes, size_t size) {
  if (writer->steps)
    memcpy(writer->steps + writer->step_at, bytes, size);
  writer->step_at += (int64_t)size;
}

static void close_group(struct writer *writer) {
  const bool wide = writer->extent.wide;
  const struct group group = {.kind = writer->kind & 15,
                              .slices = writer->slices & 4095,
                              .full = (uint16_t)writer->shortest,
                              .masked = (uint16_t)(wide ? 0 : writer->longest - writer->shortest),
                              .wide = (uint16_t)(wide ? writer->longest : 0),
                              .base = writer->extent.base};
  if (writer->steps && writer->slices)
    memcpy(writer->steps + writer->group_at, &group, sizeof group);
  writer->slices = 0;
}

static void close_section(struct writer *writer) {
  close_group(writer);
  put(writer, &(struct group){.kind = GROUP_END}, sizeof(struct group));
}

/* Returns a bit for each lane, all of whose own bits are alike. */
static inline uint8_t mask_of(lane_numbers active) {
  typedef int8_t lane_bytes __attribute__((vector_size(SLICE_LANES)));
  const uint64_t bytes = (uint64_t)__builtin_convertvector(active, lane_bytes);
  return (uint8_t)((bytes & 0x8040201008040201U) * 0x0101010101010101U >> 56);
}

/* An idle lane takes the index of whatever entry follows its row, and is masked off. */
__attribute__((always_inline)) static inline void write_steps(struct writer *writer,
                                                              const struct lanes *lanes, int first,
                                                              int end, bool masked,
                                                              size_t index_bytes) {
  typedef int32_t lane_slots __attribute__((vector_size(SLICE_LANES * sizeof(int32_t))));
  const lane_numbers begin = lanes->first, length = lanes->length;
  const int stride = lanes->stride;
  const int64_t slot_at = writer->slot_at + (int64_t)first * SLICE_LANES;
  const size_t ahead = SLICE_LANES * writer->value_size;
  const char *indices = writer->indices,
             *values = writer->values + slot_at * (int64_t)writer->value_size;
  uint8_t *to = writer->steps + writer->step_at;
  uint32_t *slots = writer->slots + slot_at;
  for (int step = first; step < end; step++, slots += SLICE_LANES, values += ahead) {
    const lane_numbers active = masked ? (int16_t)step < length : ~(lane_numbers){0};
    const lane_slots entries = __builtin_convertvector(
        (begin + ((int16_t)(step * stride) & active)) | ~active, lane_slots);
    memcpy(slots, &entries, sizeof entries);
    if (masked)
      *to++ = mask_of(active);
#pragma GCC unroll 8
    for (int lane = 0; lane < SLICE_LANES; lane++, to += index_bytes)
      memcpy(to,
             indices + (size_t)(step * stride) * index_bytes + (size_t)begin[lane] * index_bytes,
             index_bytes);
    __builtin_prefetch(values);
  }
}

static inline void add_steps(struct writer *writer, const struct lanes *lanes, int first, int end,
                             bool masked, size_t index_bytes) {
  if (writer->steps)
    write_steps(writer, lanes, first, end, masked, index_bytes);
  writer->step_at += (end - first) * (int64_t)(masked + SLICE_LANES * index_bytes);
}

/* `rows` names the slice's rows, if its kind needs that. */
__attribute__((always_inline)) static inline void
add_slice(struct writer *writer, int kind, const void *rows, const struct lanes *lanes) {
  int shortest = writer->extent.wide ? 0 : INT32_MAX, longest = 0;
  for (int lane = 0; lane < SLICE_LANES; lane++) {
    shortest = lanes->length[lane] < shortest ? lanes->length[lane] : shortest;
    longest = lanes->length[lane] > longest ? lanes->length[lane] : longest;
  }
  if (!writer->slices || kind != writer->kind || shortest != writer->shortest ||
      longest != writer->longest) {
    close_group(writer);
    writer->kind = kind;
    writer->shortest = shortest;
    writer->longest = longest;
    writer->group_at = writer->step_at;
    writer->step_at += (int64_t)sizeof(struct group);
    writer->tally.count[MISPREDICTIONS]++;
  }
  writer->slices++;
  if (kind != GROUP_CONSECUTIVE) {
    put(writer, rows, (kind == GROUP_ALONG ? 1 : SLICE_LANES) * sizeof(uint16_t));
    writer->tally.count[SCATTERS]++;
  }
  if (writer->extent.wide) {
    add_steps(writer, lanes, 0, longest, true, 4);
  } else {
    add_steps(writer, lanes, 0, shortest, false, 2);
    add_steps(writer, lanes, shortest, longest, true, 2);
  }
  writer->slot_at += (int64_t)longest * SLICE_LANES;
  writer->tally.count[MASKINGS] += longest - shortest;
}

static void add_rows_in_order(struct writer *writer, const uint16_t *begin, int rows, bool empty) {
  struct lanes lanes = {.stride = 1};
  for (int row = 0; row < rows; row += SLICE_LANES) {
    if (!empty) {
      memcpy(&lanes.first, begin + row, sizeof lanes.first);
      memcpy(&lanes.length, begin + row + 1, sizeof lanes.length);
      lanes.length -= lanes.first;
    }
    add_slice(writer, GROUP_CONSECUTIVE, NULL, &lanes);
  }
}

static void add_along(struct writer *writer, const uint16_t *begin, uint32_t key) {
  const uint16_t row = (uint16_t)key_row(key);
  struct lanes lanes = {.stride = SLICE_LANES};
  for (int lane = 0; lane < SLICE_LANES; lane++) {
    lanes.first[lane] = (int16_t)(begin[row] + lane);
    lanes.length[lane] = (int16_t)((key_length(key) + SLICE_LANES - 1 - lane) / SLICE_LANES);
  }
  add_slice(writer, GROUP_ALONG, &row, &lanes);
}

static void add_scattered(struct writer *writer, const uint16_t *begin, const uint32_t *keys,
                          int count) {
  lane_numbers rows = {0};
  struct lanes lanes = {.stride = 1};
#pragma GCC unroll 8
  for (int lane = 0; lane < SLICE_LANES; lane++) {
    const uint32_t key = lane < count ? keys[lane] : row_key(0, WINDOW_ROWS);
    rows[lane] = (int16_t)key_row(key);
    lanes.first[lane] = (int16_t)(lane < count ? begin[key_row(key)] : 0);
    lanes.length[lane] = (int16_t)key_length(key);
  }
  add_slice(writer, GROUP_SCATTERED, &rows, &lanes);
}

static void add_part(struct writer *writer, struct part *part, const uint16_t *begin,
                     const uint32_t *keys) {
  const int sorted = writer->extent.sorted;
  const bool whole = part->fragment < 0;
  add_rows_in_order(writer, begin, whole ? part->end_row - part->first_row : 0, sorted);
  close_section(writer);
  if (!sorted)
    return;
  part->second_steps = (int32_t)writer->step_at;
  if (!whole)
    add_along(writer, begin, row_key(begin[1], 0));
  for (int i = 0; whole && i < sorted;) {
    if (stands_alone(keys + i, sorted - i)) {
      add_along(writer, begin, keys[i++]);
    } else {
      add_scattered(writer, begin, keys + i, sorted - i);
      i += SLICE_LANES;
    }
  }
  close_section(writer);
}

/* Sorts the part's rows into `keys`, if that pays, and counts what it would hold. `converted` has
 * room for its columns. */
static struct extent measure(const spmv_matrix *A, struct part *part, uint32_t *keys,
                             int32_t *converted, struct tally *tally) {
  const int rows = part->end_row - part->first_row,
            entries = (int)(part->end_entry - part->first_entry);
  uint16_t begin[ROW_BEGINS];
  struct writer writer = {0};
  struct extent *extent = &writer.extent;
  find_row_begins(begin, A, part);
  if (A->cols > NARROW_SPAN && entries) {
    int32_t lowest = 0, highest = 0;
    find_column_range(columns_of_part(A, part, converted), entries, &lowest, &highest);
    extent->wide = highest - lowest >= NARROW_SPAN;
    extent->base = extent->wide ? 0 : lowest;
  }
  if (part->fragment >= 0)
    extent->sorted = 1;
  else if (sorting_pays(begin, rows))
    extent->sorted = sort_rows(begin, rows, NULL, keys);
  add_part(&writer, part, begin, keys);
  extent->step_bytes = writer.step_at;
  extent->slots = writer.slot_at;
  *tally = writer.tally;
  tally->count[SLICES] = part->fragment < 0 ? (double)divide_up(rows, SLICE_LANES) : 0;
  tally->count[GATHER_STEPS] = tally->count[DECODES] = (double)extent->slots / SLICE_LANES;
  tally->count[SLOTS] = (double)extent->slots;
  tally->count[STRUCTURE_BYTES] = (double)extent->step_bytes + sizeof *part;
  return *extent;
}

/* ---- The whole matrix ---- */

/* There is room for a part's columns, and then for its indices and their zeros. */
enum { CONVERTED = 3 * MOST_PART_WORK + SLICE_LANES };

struct work {
  struct host_layout *layout;
  const struct problem *problem;
  const struct recipe *recipe;
  struct extent *extents; /* of each part */
  uint32_t *keys;         /* of each row */
  int32_t *converted;     /* CONVERTED for each thread */
  uint32_t *slots;        /* `most_slots` for each thread */
  int64_t most_slots;
};

/* This is mostly left untouched, so it is on small pages. */
static void *room_for(int64_t count) {
  void *memory = malloc((size_t)count * sizeof(uint32_t) + 1);
  if (!memory)
    record_failure(SPMV_ERROR_MEMORY, "there is not enough memory");
  return memory;
}

static void measure_nth(void *context, int64_t n, int thread) {
  const struct work *work = context;
  struct part *part = (struct part *)layout_parts(work->layout) + n;
  struct tally tally;
  work->extents[n] = measure(work->problem->matrix, part, work->keys + part->first_row,
                             work->converted + (ptrdiff_t)thread * CONVERTED, &tally);
  part->work_before = relative_work(work->problem, work->recipe, &tally);
}

static const void *indices_of(const spmv_matrix *A, const struct part *part, struct extent extent,
                              int32_t *room) {
  const int64_t entries = part->end_entry - part->first_entry;
  const size_t size = extent.wide ? sizeof(int32_t) : sizeof(uint16_t);
  const int32_t *restrict column = columns_of_part(A, part, room);
  char *restrict indices = (char *)(room + MOST_PART_WORK);
  if (extent.wide)
    memcpy(indices, column, (size_t)entries * size);
  else
    for (int64_t k = 0; k < entries; k++)
      ((uint16_t *)indices)[k] = (uint16_t)(column[k] - extent.base);
  memset(indices + (size_t)entries * size, 0,
         (size_t)(smaller(entries, A->longest) + SLICE_LANES) * size);
  return indices;
}

/* The thread that will multiply a part is the first to touch its pages. */
static void write_nth(void *context, int64_t n, int thread) {
  const struct work *work = context;
  const spmv_matrix *A = work->problem->matrix;
  struct host_layout *layout = work->layout;
  struct part *part = (struct part *)layout_parts(layout) + n;
  struct writer writer = {
      work->extents[n],
      (uint8_t *)layout->view.array[STEPS].data + part->steps_at,
      layout->slots ? layout->slots + part->values_at : work->slots + thread * work->most_slots,
      indices_of(A, part, work->extents[n], work->converted + (ptrdiff_t)thread * CONVERTED),
      value_of(A, part->first_entry),
      value_size(A->flags)};
  uint16_t begin[ROW_BEGINS];
  find_row_begins(begin, A, part);
  add_part(&writer, part, begin, work->keys + part->first_row);
  encode_part(layout, n, writer.slots, A, &work->problem->profile->values);
}

static spmv_status measure_and_write(struct work *work, int threads) {
  struct host_layout *layout = work->layout;
  int64_t step_bytes = 0;
  parallel_for(layout->view.parts, threads, measure_nth, work);
  accumulate_work(layout);
  for (int64_t n = 0; n < layout->view.parts; n++) {
    struct part *part = (struct part *)layout_parts(layout) + n;
    part->steps_at = step_bytes;
    part->values_at = layout->slot_count;
    step_bytes += work->extents[n].step_bytes;
    layout->slot_count += work->extents[n].slots;
    work->most_slots = larger(work->most_slots, work->extents[n].slots);
  }
  if (!layout_allocate(layout, STEPS, step_bytes, 1))
    return SPMV_ERROR_MEMORY;
  if (work->problem->options->values == VALUES_CHANGING
          ? !(layout->slots = allocate(layout->slot_count, sizeof *layout->slots))
          : !(work->slots = room_for(threads * work->most_slots)))
    return SPMV_ERROR_MEMORY;
  TRY(encoder_start(layout, work->problem, work->recipe, SLICE_LANES));
  parallel_for(layout->view.parts, threads, write_nth, work);
  return SPMV_OK;
}

spmv_status pack_in_one_pass(struct host_layout *layout, const struct problem *problem,
                             const struct recipe *recipe) {
  const spmv_matrix *A = problem->matrix;
  const int threads = threads_for_pass(problem->threads, A->entries + A->rows);
  TRY(partition(layout, A, slice_cut(problem)));
  struct work work = {layout,
                      problem,
                      recipe,
                      allocate(layout->view.parts, sizeof *work.extents),
                      allocate(A->rows, sizeof *work.keys),
                      room_for((int64_t)threads * CONVERTED)};
  const spmv_status status = work.extents && work.keys && work.converted
                                 ? measure_and_write(&work, threads)
                                 : SPMV_ERROR_MEMORY;
  free(work.extents);
  free(work.keys);
  free(work.converted);
  free(work.slots);
  return status;
}

/* The frame that samples adds the size of the part itself, and takes the slots from its own count.
 */
static void measure_sample(struct packing *packing, struct part *part) {
  uint32_t keys[WINDOW_ROWS];
  const struct extent extent =
      measure(packing->problem->matrix, part, keys, packing->workspace, &packing->tally);
  packing->tally.count[STRUCTURE_BYTES] = (double)extent.step_bytes;
  packing->slot_count += extent.slots;
}

spmv_status sample_one_pass(struct candidate *candidate, const struct problem *problem) {
  const struct packer packer = {slice_cut(problem), measure_sample,
                                .workspace_bytes = sizeof(int32_t[MOST_PART_WORK])};
  TRY(sample_parts(&candidate->tally, problem, &candidate->recipe, &packer));
  candidate->tally.packs_in_one_pass = true;
  return SPMV_OK;
}
