/* sliced, on a GPU: a thread for each row, and slices of 32 rows stored step by step, so that a
 * warp reads consecutive words. A block's 256 rows are sorted by length if that saves padding.
 * Columns take 16 bits where a slice's all fit. With two lanes:
 *
 *     a . b .     slice 1: rows 2 0    columns 0 0 | 1 2 | 3 -    values d a | e b | f 0
 *     . c . .     slice 2: rows 1 3    columns 1 2                values c g
 *     d e . f
 *     . . g .                                                                           */
#include "codegen/formats/gpu/gpu.h"
#include "codegen/formats/row_key.h"

#include <stdlib.h>

/* Rows are limited to this length, because one thread sums a whole row, and because offsets within
 * a part must fit in 32 bits. */
enum { LONGEST_ROW = 1 << 16 };

static int longest_of(const uint32_t *keys) {
  int longest = 0;
  for (int lane = 0; lane < WARP; lane++)
    longest = (int)larger(longest, key_length(keys[lane]));
  return longest;
}

static void order_rows(const spmv_matrix *A, const struct part *part,
                       uint32_t keys[BLOCK_THREADS]) {
  int64_t slots = 0;
  for (int64_t i = 0; i < BLOCK_THREADS; i++)
    keys[i] =
        row_key(part->first_row + i < part->end_row ? row_length(A, part->first_row + i) : 0, i);
  for (int first = 0; first < BLOCK_THREADS; first += WARP)
    slots += WARP * longest_of(keys + first);
  /* Sorting scatters a warp's loads of x and stores of y, which a little padding is not worth. */
  if (8 * slots > 9 * (part->end_entry - part->first_entry))
    qsort(keys, BLOCK_THREADS, sizeof *keys, descending);
}

static int64_t first_entry_of(const spmv_matrix *A, const struct part *part, uint32_t key) {
  return key_length(key) ? row_begin(A, part->first_row + key_row(key)) : 0;
}

/* Returns the least column of a slice, or -1 if the others cannot be stored as 16-bit distances
 * from it. */
static int32_t base_of(const spmv_matrix *A, const struct part *part, const uint32_t *keys) {
  int64_t least = INT32_MAX, most = 0;
  for (int lane = 0; lane < WARP; lane++)
    for (int64_t k = first_entry_of(A, part, keys[lane]), end = k + key_length(keys[lane]); k < end;
         k++) {
      least = smaller(least, column_of(A, k));
      most = larger(most, column_of(A, k));
    }
  return most - least < UINT16_MAX ? (int32_t)least : -1;
}

static void write_slice(struct packing *packing, const struct part *part, const uint32_t *keys,
                        struct slice_header slice) {
  const spmv_matrix *A = packing->problem->matrix;
  const size_t bytes = slice.base < 0 ? 4 : 2;
  char *columns = buffer_extend(&packing->steps, (size_t)slice.length * WARP * bytes);
  uint32_t *slots = add_slots(packing, (int64_t)slice.length * WARP);
  for (int lane = 0; columns && lane < WARP; lane++)
    for (int64_t step = 0, k = first_entry_of(A, part, keys[lane]); step < slice.length;
         step++, k++) {
      bool present = step < key_length(keys[lane]);
      int32_t index = present ? (int32_t)(column_of(A, k) - larger(slice.base, 0)) : -1;
      memcpy(columns + (size_t)(step * WARP + lane) * bytes, &index, bytes); /* little-endian */
      if (slots)
        slots[step * WARP + lane] = present ? (uint32_t)(k - part->first_entry) : NO_ENTRY;
    }
}

static void pack_part(struct packing *packing, struct part *part) {
  struct {
    struct slice_header slices[BLOCK_WARPS];
    uint8_t rows[BLOCK_THREADS];
  } head;
  uint32_t keys[BLOCK_THREADS];
  order_rows(packing->problem->matrix, part, keys);
  for (int i = 0; i < BLOCK_THREADS; i++)
    head.rows[i] = (uint8_t)key_row(keys[i]);
  buffer_extend(&packing->steps, sizeof head);
  for (int warp = 0; warp < BLOCK_WARPS; warp++) {
    const uint32_t *own = keys + warp * WARP;
    head.slices[warp] =
        (struct slice_header){(int32_t)packing->steps.size, (int32_t)packing->slot_count,
                              longest_of(own), base_of(packing->problem->matrix, part, own)};
    write_slice(packing, part, own, head.slices[warp]);
  }
  if (!packing->steps.failed)
    memcpy(packing->steps.data, &head, sizeof head);
}

static const struct packer packer = {{INT32_MAX, BLOCK_THREADS, BLOCK_THREADS, true}, pack_part};

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  const spmv_matrix *A = problem->matrix;
  struct tally tally;
  if (A->longest > LONGEST_ROW)
    return decline(candidates, "a row has more than 65536 entries");
  TRY(sample_parts(&tally, problem, &candidate.recipe, &packer));
  add_encoded_on_gpu(candidates, problem, candidate,
                     (struct gpu_work){tally.count[STRUCTURE_BYTES], tally.count[SLOTS],
                                       tally.count[SLOTS] + 2 * (double)A->rows, (double)A->longest,
                                       1});
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  TRY(partition(layout, problem->matrix, packer.cut));
  layout->view.blocks = layout->view.parts;
  return pack_parts(layout, problem, &choice->recipe, &packer);
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  (void)choice;
  describe_cuda(kernel, problem, (const char *[]){"cuda/slices.cuh", NULL});
}

const struct strategy gpu_sliced_strategy = {
    "sliced",
    "slices of 32 rows of like length, with a thread for each row",
    {[OPERATION_SPMV] = {propose, pack, describe}},
    .device = DEVICE_CUDA,
    .reproducible = true};
