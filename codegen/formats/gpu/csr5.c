/* csr5: equal tiles of entries, each stored transposed, with flags for the ends of rows. With two
 * lanes and a depth of three:
 *
 *     a b . .     lane 0: a b c    flags 0 1 0    values a d  b e  c f
 *     c d e .     lane 1: d e f    flags 0 1 1
 *     . . . f                                                                              */
#include "codegen/formats/gpu/gpu.h"

enum { PART_TILES = 64 };

static int depth_of(const struct recipe *recipe) { return recipe_get(recipe, &depth_parameter); }

/* An entry has a column, and a share of a descriptor. */
static double step_bytes(const struct recipe *recipe) { return 4 + 4.0 / depth_of(recipe); }

static bool has_empty_rows(const struct problem *problem) {
  return problem->profile->histogram[0] > 0;
}

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  const spmv_matrix *A = problem->matrix;
  double entries = (double)A->entries, rows = (double)A->rows;
  recipe_choose(&candidate.recipe, &problem->wanted, &depth_parameter,
                depth_to_fill_device(A->entries));
  add_encoded_on_gpu(candidates, problem, candidate,
                     (struct gpu_work){step_bytes(&candidate.recipe) * entries +
                                           4 * rows * has_empty_rows(problem),
                                       entries, 1.2 * entries + rows, depth_of(&candidate.recipe),
                                       2, !guideline_prefers_tiles(problem)});
  return SPMV_OK;
}

static void pack_part(struct packing *packing, struct part *part) {
  const spmv_matrix *A = packing->problem->matrix;
  const int64_t depth = depth_of(packing->recipe), tile_entries = WARP * depth;
  int64_t row = row_of_entry(A, part->first_entry);
  for (int64_t k = part->first_entry; k < part->end_entry;) {
    int32_t *words = buffer_extend(&packing->steps, (WARP + tile_entries) * sizeof *words);
    uint32_t *slots = add_slots(packing, tile_entries);
    if (!words)
      return;
    for (int32_t lane = 0, ended = 0; lane < WARP; lane++) {
      words[lane] = ended << COUNT_BIT;
      for (int step = 0; step < depth; step++, k++) {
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

static spmv_status add_tiles(struct host_layout *layout, const struct problem *problem,
                             int64_t tile_entries) {
  const spmv_matrix *A = problem->matrix;
  const int64_t empty = problem->profile->histogram[0];
  int32_t *ordering = layout_allocate(layout, ORDERING, empty ? A->rows : 0, sizeof *ordering);
  if (!ordering)
    return SPMV_ERROR_MEMORY;
  struct tiling tiling = {0};
  for (int64_t i = 0, k = 0, rank = 0; i < A->rows; i++) {
    for (; k < row_begin(A, i + 1); k += tile_entries)
      add_tile(&tiling, i, rank, k > row_begin(A, i));
    if (empty)
      ordering[row_length(A, i) ? rank : A->rows - empty + i - rank] = (int32_t)i;
    rank += row_length(A, i) > 0;
  }
  TRY(finish_tiles(&tiling, layout, A->rows - empty));
  layout->view.blocks = divide_up(layout->view.fragments / 2 * WARP + empty, BLOCK_THREADS);
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  const spmv_matrix *A = problem->matrix;
  const int64_t tile_entries = (int64_t)WARP * depth_of(&choice->recipe),
                part_entries = PART_TILES * tile_entries;
  layout_start(layout, A);
  layout->view.parts = divide_up(A->entries, part_entries);
  struct part *parts = layout_allocate(layout, PARTS, layout->view.parts, sizeof *parts);
  if (!parts)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i < layout->view.parts; i++)
    parts[i] = (struct part){i * part_entries, smaller((i + 1) * part_entries, A->entries)};
  TRY(pack_parts(layout, problem, &choice->recipe, &(struct packer){.pack_part = pack_part}));
  return add_tiles(layout, problem, tile_entries);
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  describe_constant(kernel, "TILE_DEPTH", depth_of(&choice->recipe), "steps for each lane");
  describe_constant(kernel, "EMPTY_ROWS", has_empty_rows(problem), "some rows have no entries");
  describe_cuda(kernel, problem, (const char *[]){"cuda/tiles.cuh", "cuda/csr5.cuh", NULL});
  describe_residents(kernel, problem, 2);
}

const struct strategy csr5_strategy = {"csr5",
                                       "equal tiles of entries, transposed, with a segmented sum",
                                       {[OPERATION_SPMV] = {propose, pack, describe}},
                                       {&depth_parameter},
                                       .device = DEVICE_CUDA};
