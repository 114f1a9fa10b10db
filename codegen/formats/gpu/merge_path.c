/* merge-path: CSR in place, cut into tiles with equal numbers of entries plus rows, so that neither
 * a long row nor a run of empty ones holds anything up. The search for where each tile begins is
 * done once, here. With four items a tile, and | for the end of a row:
 *
 *     a b c d e     tile 0: a b c d
 *     . . . . .     tile 1: e | | f     row 0 is joined from two fragments, and so is row 2
 *     f . g . .     tile 2: g |                                                              */
#include "codegen/formats/gpu/gpu.h"

static spmv_status propose(const struct problem *problem, struct recipe recipe,
                           struct candidates *candidates) {
  struct gpu_work work = csr_work(problem->matrix);
  /* Each item passes through shared memory. */
  work.lane_steps = 1.8 * (double)(problem->matrix->entries + problem->matrix->rows);
  work.chain = MERGE_DEPTH;
  work.launches = 2;
  add_on_gpu(candidates, problem, recipe, false, work);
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

static spmv_status pack(const struct problem *problem, const struct recipe *recipe,
                        struct host_layout *layout) {
  (void)recipe;
  return pack_tiles(layout, problem->matrix, WARP * MERGE_DEPTH, WARP);
}

static void emit(const struct problem *problem, const struct recipe *recipe,
                 struct buffer *source) {
  emit_cuda(problem, recipe, 1, "csr.cuh tiles.cuh merge_path.cuh", source);
}

/* Each tile leaves two fragments for each vector, which should be few beside its entries. */
static int64_t items_for_many(const struct problem *problem) {
  return larger(64, 4 * problem->options->vectors);
}

static spmv_status pack_many(const struct problem *problem, const struct recipe *recipe,
                             struct host_layout *layout) {
  (void)recipe;
  return pack_tiles(layout, problem->matrix, items_for_many(problem), problem->options->vectors);
}

static void emit_many(const struct problem *problem, const struct recipe *recipe,
                      struct buffer *source) {
  emit_constant(source, "TILE_ITEMS", items_for_many(problem), "entries and rows for one thread");
  emit_cuda(problem, recipe, problem->options->vectors, "csr.cuh tiles.cuh merge_spmm.cuh", source);
}

const struct strategy merge_path_strategy = {
    "merge-path", "CSR in place, in tiles of equal entries plus rows",
    true,         false,
    propose,      pack,
    emit,         true};
const struct strategy merge_path_many_strategy = {"merge-path", .pack = pack_many,
                                                  .emit = emit_many, .gpu = true};
