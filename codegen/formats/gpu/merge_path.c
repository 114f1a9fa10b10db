/* merge-path: CSR in place, cut into tiles with equal numbers of entries plus rows, so that neither
 * a long row nor a run of empty ones holds anything up. The search for where each tile begins is
 * done once, here. With four items a tile, and | for the end of a row:
 *
 *     a b c d e     tile 0: a b c d
 *     . . . . .     tile 1: e | | f     row 0 is joined from two fragments, and so is row 2
 *     f . g . .     tile 2: g |                                                              */
#include "codegen/formats/gpu/gpu.h"

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  struct gpu_work work = csr_work(problem->matrix);
  /* Each item passes through shared memory. */
  work.lane_steps = 1.8 * (double)(problem->matrix->entries + problem->matrix->rows);
  /* An odd depth spreads the lanes over the banks of shared memory. */
  const int depth = depth_to_fill_device(problem->matrix->entries + problem->matrix->rows);
  recipe_choose(&candidate.recipe, &problem->wanted, &depth_parameter,
                (int)larger(3, (depth - 1) | 1));
  work.chain = recipe_get(&candidate.recipe, &depth_parameter);
  work.launches = 2;
  add_on_gpu(candidates, problem, candidate, work);
  return SPMV_OK;
}

static spmv_status pack_tiles(struct host_layout *layout, const spmv_matrix *A, int64_t tile_items,
                              int64_t tile_threads) {
  struct tiling tiling = {0};
  borrow_csr(layout, A);
  for (int64_t item = 0, row = 0; item < A->entries + A->rows; item += tile_items) {
    while (row_begin(A, row + 1) + row < item)
      row++;
    add_tile(&tiling, row, row, row_begin(A, row) + row < item);
  }
  TRY(finish_tiles(&tiling, layout, A->rows));
  layout->view.blocks = divide_up(layout->view.fragments / 2 * tile_threads, BLOCK_THREADS);
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  return pack_tiles(layout, problem->matrix,
                    (int64_t)WARP * recipe_get(&choice->recipe, &depth_parameter), WARP);
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  describe_constant(kernel, "TILE_DEPTH", recipe_get(&choice->recipe, &depth_parameter),
                    "steps for each lane");
  describe_index_types(kernel, problem->matrix);
  describe_constant(kernel, "EMPTY_ROWS", false, "tiles pass over the rows that have no entries");
  describe_cuda(kernel, problem,
                (const char *[]){"cuda/csr.cuh", "cuda/tiles.cuh", "cuda/merge_path.cuh", NULL});
  describe_residents(kernel, problem, 3);
}

/* Each tile writes two partial sums for each vector. Tiles grow with the number of vectors, so that
 * those stay few beside the tile's entries. */
static int64_t items_for_spmm(const struct problem *problem) {
  return larger(64, 4 * problem->vectors);
}

static spmv_status propose_spmm(const struct problem *problem, struct candidate candidate,
                                struct candidates *candidates) {
  struct gpu_work work = csr_work(problem->matrix);
  work.against_guideline = !spmm_prefers_tiles(problem);
  add_on_gpu(candidates, problem, candidate, work);
  return SPMV_OK;
}

static spmv_status pack_spmm(const struct problem *problem, const struct candidate *choice,
                             struct host_layout *layout) {
  (void)choice;
  return pack_tiles(layout, problem->matrix, items_for_spmm(problem), problem->vectors);
}

static void describe_spmm(const struct problem *problem, const struct candidate *choice,
                          struct kernel_description *kernel) {
  (void)choice;
  describe_constant(kernel, "TILE_ITEMS", items_for_spmm(problem),
                    "entries and rows for one thread");
  describe_index_types(kernel, problem->matrix);
  describe_constant(kernel, "EMPTY_ROWS", false, "tiles pass over the rows that have no entries");
  describe_cuda(kernel, problem,
                (const char *[]){"cuda/csr.cuh", "cuda/tiles.cuh", "cuda/merge_spmm.cuh", NULL});
}

const struct strategy merge_path_strategy = {
    "merge-path",
    "CSR in place, in tiles of equal entries plus rows",
    {[OPERATION_SPMV] = {propose, pack, describe},
     [OPERATION_SPMM] = {propose_spmm, pack_spmm, describe_spmm}},
    {&depth_parameter},
    .device = DEVICE_CUDA,
    .in_place = true};
