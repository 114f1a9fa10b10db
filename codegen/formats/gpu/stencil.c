/* stencil, on a GPU: a thread for each row, and one list of points whose offsets are compiled in.
 * Each row has a mask of the points that it uses. A row with any other entry is odd, and is kept
 * apart with its columns.
 *
 *     a b . . .     offsets   -1       0        +1
 *     c d e . .     masks     110 111 odd 111 ...
 *     f . g . h     values    0 c 0 i  a d 0 j  b e 0 k    then f g h, with columns 0 2 4
 *     . . i j k                                                                              */
#include "base/threads/parallel.h"
#include "codegen/formats/coefficients.h"
#include "codegen/formats/gpu/gpu.h"
#include "codegen/formats/in_place.h"
#include "matrix/sample.h"

/* One bit of a mask marks an odd row, so it is not available for a point. A single thread sums an
 * odd row, so the length of rows is limited. */
enum { MOST_POINTS = MOST_SHAPE_POINTS - 1, LONGEST_ROW = 4096, SAMPLED_ROWS = 4096 };

/* A sector of 32 bytes could have served this many threads with their columns. */
enum { UNCOALESCED = 8 };

/* Merges the stencil's shapes into one, sorted by offset, for as many points as fit. Two different
 * constants at the same offset become two points. */
static struct shape merge_shapes(const struct problem *problem, const struct recipe *recipe) {
  const struct stencil *stencil = coefficients_of(recipe) == COEFFICIENTS_CONSTANT
                                      ? &problem->profile->constant_stencil
                                      : &problem->profile->stencil;
  struct shape all = {0};
  for (const struct shape *shape = stencil->shape; shape < stencil->shape + stencil->shapes;
       shape++)
    for (int j = 0; j < shape->points && all.points < MOST_POINTS; j++) {
      int at = 0;
      bool known = false;
      for (; at < all.points && all.offset[at] <= shape->offset[j]; at++)
        known |= all.offset[at] == shape->offset[j] &&
                 memcmp(all.value[at], shape->value[j], sizeof *all.value) == 0;
      if (known)
        continue;
      memmove(all.offset + at + 1, all.offset + at, (size_t)(all.points - at) * sizeof *all.offset);
      memmove(all.value + at + 1, all.value + at, (size_t)(all.points++ - at) * sizeof *all.value);
      memcpy(all.value[at], shape->value[j], sizeof *all.value);
      all.offset[at] = shape->offset[j];
    }
  return all;
}

static uint64_t odd_mask(const struct shape *shape) { return (uint64_t)1 << shape->points; }
static int mask_bytes(const struct shape *shape) {
  return shape->points < 32 ? bytes_to_hold((int64_t)odd_mask(shape)) : 8;
}

/* Rows of few points give a thread too few loads to hide their latency, so it takes two. */
static int64_t part_rows(const struct shape *shape) {
  return shape->points <= 9 ? 2 * BLOCK_THREADS : BLOCK_THREADS;
}

/* Returns the mask of the points that a row uses. The row is odd unless its entries match points in
 * ascending order, so that every row is summed in its stored order. */
static uint64_t mask_of(const spmv_matrix *A, int64_t row, const struct shape *shape,
                        const struct recipe *recipe) {
  const bool constant = coefficients_of(recipe) == COEFFICIENTS_CONSTANT;
  uint64_t mask = 0;
  for (int64_t k = row_begin(A, row), end = row_begin(A, row + 1), j = 0; k < end; k++, j++) {
    while (j < shape->points &&
           (shape->offset[j] != column_of(A, k) - row ||
            (constant && !same_value(shape->value[j], value_of(A, k), value_size(A->flags)))))
      j++;
    if (j == shape->points)
      return odd_mask(shape);
    mask |= (uint64_t)1 << j;
  }
  return mask;
}

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  const spmv_matrix *A = problem->matrix;
  if (!problem->profile->stencil.shapes)
    return decline(candidates, "too few of the rows share their diagonals");
  if (A->longest > LONGEST_ROW)
    return decline(candidates, "a row has more than 4096 entries");
  for (int from = COEFFICIENTS_STORED; from <= COEFFICIENTS_CONSTANT; from++) {
    recipe_set(&candidate.recipe, &coefficients_parameter, from);
    const struct shape shape = merge_shapes(problem, &candidate.recipe);
    const int64_t samples = smaller(A->rows, SAMPLED_ROWS);
    double rows = (double)A->rows, odd_rows = 0, odd_entries = 0, share = rows / (double)samples;
    int64_t longest_odd = 0;
    for (int64_t s = 0; s < samples; s++) {
      int64_t row = sample_position(A->rows, samples, s);
      bool odd = mask_of(A, row, &shape, &candidate.recipe) == odd_mask(&shape);
      longest_odd = larger(longest_odd, odd * row_length(A, row));
      odd_rows += odd * share;
      odd_entries += odd * share * (double)row_length(A, row);
    }
    /* A point's load is coalesced and needs no index. An odd row's loads are not coalesced at all:
     * each fetches a sector for one thread, and so do the three that read the row's part. */
    struct gpu_work work = {rows * mask_bytes(&shape) + odd_rows * sizeof(struct part) +
                                4 * odd_entries,
                            odd_entries + (from == COEFFICIENTS_STORED ? rows * shape.points : 0),
                            0.3 * rows * shape.points + UNCOALESCED * (odd_entries + 3 * odd_rows),
                            (double)larger(2, A->longest > shape.points ? A->longest : longest_odd),
                            1,
                            .values_outside_slots = from != COEFFICIENTS_STORED};
    if (shape.points)
      add_encoded_on_gpu(candidates, problem, candidate, work);
  }
  return SPMV_OK;
}

struct masked_shape {
  struct shape shape;
  char *masks;
};

static uint64_t stored_mask(const struct masked_shape *stencil, int64_t row) {
  uint64_t mask = 0;
  memcpy(&mask, stencil->masks + row * mask_bytes(&stencil->shape),
         (size_t)mask_bytes(&stencil->shape)); /* little-endian */
  return mask;
}

static void pack_odd_row(struct packing *packing, const struct part *part) {
  uint32_t *slots = add_slots(packing, part->end_entry - part->first_entry);
  for (int64_t k = part->first_entry; k < part->end_entry; k++) {
    buffer_append(&packing->steps, &(int32_t){(int32_t)column_of(packing->problem->matrix, k)},
                  sizeof(int32_t));
    if (slots)
      *slots++ = (uint32_t)(k - part->first_entry);
  }
}

static void pack_part(struct packing *packing, struct part *part) {
  const struct masked_shape *stencil = packing->shared;
  const int64_t rows = round_up(part->end_row - part->first_row, WARP),
                count = rows * stencil->shape.points;
  if (part->fragment >= 0)
    pack_odd_row(packing, part);
  uint32_t *slots = part->fragment < 0 && coefficients_of(packing->recipe) == COEFFICIENTS_STORED
                        ? add_slots(packing, count)
                        : NULL;
  if (!slots)
    return;
  memset(slots, 0xff, (size_t)count * sizeof *slots);
  for (int64_t i = part->first_row; i < part->end_row; i++) {
    uint32_t entry = (uint32_t)(row_begin(packing->problem->matrix, i) - part->first_entry);
    for (uint64_t mask = stored_mask(stencil, i) & ~odd_mask(&stencil->shape); mask;
         mask &= mask - 1)
      slots[__builtin_ctzll(mask) * rows + i - part->first_row] = entry++;
  }
}

static void add_part(struct buffer *parts, const spmv_matrix *A, int64_t first, int64_t end,
                     int32_t fragment) {
  struct part part = {row_begin(A, first), row_begin(A, end), .first_row = (int32_t)first,
                      .end_row = (int32_t)end, .fragment = fragment};
  buffer_append(parts, &part, sizeof part);
}

struct masking {
  const spmv_matrix *matrix;
  const struct recipe *recipe;
  const struct shape *shape;
  char *masks;
  int64_t bytes;
};

static void write_masks(void *context, int64_t begin, int64_t end, int thread) {
  const struct masking *on = context;
  (void)thread;
  for (int64_t i = begin; i < end; i++)
    memcpy(on->masks + i * on->bytes, &(uint64_t){mask_of(on->matrix, i, on->shape, on->recipe)},
           (size_t)on->bytes);
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  const spmv_matrix *A = problem->matrix;
  const struct recipe *recipe = &choice->recipe;
  struct masked_shape stencil = {merge_shapes(problem, recipe)};
  const int64_t bytes = mask_bytes(&stencil.shape), rows = part_rows(&stencil.shape),
                regular = divide_up(A->rows, rows);
  layout_start(layout, A);
  stencil.masks = layout_allocate(layout, LENGTHS, A->rows, (size_t)bytes);
  char *constants =
      layout_allocate(layout, COEFFICIENTS, stencil.shape.points, value_size(A->flags));
  if (!stencil.masks || !constants)
    return SPMV_ERROR_MEMORY;
  for (int j = 0; j < stencil.shape.points; j++)
    copy_value(constants + (size_t)j * value_size(A->flags), stencil.shape.value[j],
               value_size(A->flags));
  parallel_ranges(A->rows, threads_for_pass(problem->threads, A->entries), write_masks,
                  &(struct masking){A, recipe, &stencil.shape, stencil.masks, bytes});
  struct buffer parts = {0};
  for (int64_t i = 0; i < A->rows; i += rows)
    add_part(&parts, A, i, smaller(i + rows, A->rows), -1);
  for (int64_t i = 0; i < A->rows; i++)
    if (stored_mask(&stencil, i) == odd_mask(&stencil.shape))
      add_part(&parts, A, i, i + 1, 0);
  layout->view.parts = (int64_t)(parts.size / sizeof(struct part));
  layout->view.blocks = regular + divide_up(layout->view.parts - regular, BLOCK_THREADS);
  TRY(layout_adopt(layout, PARTS, &parts));
  return pack_parts(layout, problem, recipe,
                    &(struct packer){.pack_part = pack_part, .shared = &stencil});
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  static const char *const types[] = {
      [1] = "uint8_t", [2] = "uint16_t", [4] = "uint32_t", [8] = "unsigned long long"};
  const struct recipe *recipe = &choice->recipe;
  const struct shape shape = merge_shapes(problem, recipe);
  struct number_table *offsets =
      describe_table(kernel, "offset_of", "Point j is the diagonal column = row + offset_of[j].");
  for (; offsets->count < shape.points; offsets->count++)
    offsets->numbers[offsets->count] = shape.offset[offsets->count];
  describe_type(kernel, "mask_type", types[mask_bytes(&shape)]);
  describe_constant(kernel, "POINTS", shape.points, "diagonals with code of their own");
  describe_constant(kernel, "THREAD_ROWS", part_rows(&shape) / BLOCK_THREADS,
                    "rows for one thread");
  describe_constant(kernel, "CONSTANT_COEFFICIENTS",
                    coefficients_of(recipe) == COEFFICIENTS_CONSTANT, "each point has one value");
  describe_cuda(kernel, problem, (const char *[]){"cuda/stencil.cuh", NULL});
}

const struct strategy gpu_stencil_strategy = {
    "stencil",
    "a thread for each row, on a few diagonals whose offsets are compiled in",
    {[OPERATION_SPMV] = {propose, pack, describe}},
    {&coefficients_parameter},
    .device = DEVICE_CUDA,
    .reproducible = true};
