/* csr5: equal tiles of entries, each stored transposed, with flags for the ends of rows. With two
 * lanes and a depth of three:
 *
 *     a b . .     lane 0: a b c    flags 0 1 0    values a d  b e  c f
 *     c d e .     lane 1: d e f    flags 0 1 1
 *     . . . f                                                                              */
#include "codegen/formats/gpu/gpu.h"

enum { TILE_ENTRIES = WARP * CSR5_DEPTH, PART_ENTRIES = 32 * TILE_ENTRIES };

static bool has_empty_rows(const struct problem *problem) {
  return problem->profile->histogram[0] > 0;
}

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  const spmv_matrix *A = problem->matrix;
  double entries = (double)A->entries, rows = (double)A->rows;
  add_encoded_on_gpu(candidates, problem, candidate,
                     (struct gpu_work){4.35 * entries + 4 * rows * has_empty_rows(problem), entries,
                                       1.2 * entries + rows, CSR5_DEPTH / 2.0, 2,
                                       !guideline_prefers_tiles(problem)});
  return SPMV_OK;
}

static void pack_part(struct packing *packing, struct part *part) {
  const spmv_matrix *A = packing->problem->matrix;
  int64_t row = row_of_entry(A, part->first_entry);
  for (int64_t k = part->first_entry; k < part->end_entry;) {
    int32_t *words = buffer_extend(&packing->steps, (WARP + TILE_ENTRIES) * sizeof *words);
    uint32_t *slots = add_slots(packing, TILE_ENTRIES);
    if (!words)
      return;
    for (int32_t lane = 0, ended = 0; lane < WARP; lane++) {
      words[lane] = ended << CSR5_DEPTH;
      for (int step = 0; step < CSR5_DEPTH; step++, k++) {
        bool present = k < part->end_entry;
        while (present && row_begin(A, row + 1) <= k)
          row++;
        bool ends = present && row_begin(A, row + 1) == k + 1;
        words[lane] |= ends << step;
        ended += ends;
        words[(1 + step) * WARP + lane] = present ? (int32_t)column_of(A, k) : -1;
        if (slots)
          slots[step * WARP + lane] = present ? (uint32_t)(k - part->first_entry) : NO_ENTRY;
      }
    }
  }
}

static spmv_status add_tiles(struct host_layout *layout, const struct problem *problem) {
  const spmv_matrix *A = problem->matrix;
  const int64_t empty = problem->profile->histogram[0];
  int32_t *order = layout_allocate(layout, ORDER, empty ? A->rows : 0, sizeof *order);
  if (!order)
    return SPMV_ERROR_MEMORY;
  struct tiling tiling = {0};
  for (int64_t i = 0, k = 0, rank = 0; i < A->rows; i++) {
    for (; k < row_begin(A, i + 1); k += TILE_ENTRIES)
      add_tile(&tiling, i, rank, k > row_begin(A, i));
    if (empty)
      order[row_length(A, i) ? rank : A->rows - empty + i - rank] = (int32_t)i;
    rank += row_length(A, i) > 0;
  }
  TRY(finish_tiles(&tiling, layout, A->rows - empty));
  layout->view.blocks = divide_up(layout->view.fragments / 2 * WARP + empty, BLOCK_THREADS);
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  const spmv_matrix *A = problem->matrix;
  layout_start(layout, A);
  layout->view.parts = divide_up(A->entries, PART_ENTRIES);
  struct part *parts = layout_allocate(layout, PARTS, layout->view.parts, sizeof *parts);
  if (!parts)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i < layout->view.parts; i++)
    parts[i] = (struct part){i * PART_ENTRIES, smaller((i + 1) * PART_ENTRIES, A->entries)};
  TRY(pack_parts(layout, problem, &choice->recipe,
                 &(struct packer){
                     .pack_part = pack_part, .step_bytes_per_entry = 4.35, .slots_per_entry = 1}));
  return add_tiles(layout, problem);
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  (void)choice;
  describe_constant(kernel, "EMPTY_ROWS", has_empty_rows(problem), "some rows have no entries");
  describe_cuda(kernel, problem, (const char *[]){"cuda/tiles.cuh", "cuda/csr5.cuh", NULL});
}

const struct strategy csr5_strategy = {"csr5",
                                       "equal tiles of entries, transposed, with a segmented sum",
                                       {[OPERATION_SPMV] = {propose, pack, describe}},
                                       .gpu = true};
