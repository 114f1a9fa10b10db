/* The steps of packing and of describing a kernel that several of the GPU's strategies share. */
#include "codegen/formats/gpu/gpu.h"

void describe_residents(struct kernel_description *kernel, const struct problem *problem,
                        int blocks) {
  describe_constant(kernel, "RESIDENT_BLOCKS", blocks / components(problem->matrix->flags),
                    "blocks that fit on a multiprocessor");
}

void describe_cuda(struct kernel_description *kernel, const struct problem *problem,
                   const char *const traversal[]) {
  describe_constant(kernel, "VECTORS", problem->vectors, "columns of X and Y");
  describe_constant(kernel, "IN_PLACE", problem->options->memory == MEMORY_IN_PLACE,
                    "the values are the caller's own array");
  describe_residents(kernel, problem, 4);
  describe_template(kernel, "cuda/geometry.h");
  describe_template(kernel, "cuda/prelude.cuh");
  describe_template(kernel, "cuda/values.cuh");
  while (*traversal)
    describe_template(kernel, *traversal++);
  describe_template(kernel, "cuda/phases.cuh");
}

void borrow_csr(struct host_layout *layout, const spmv_matrix *A) {
  layout_start(layout, A);
  layout_borrow(layout, OFFSETS, A->offsets, A->rows + 1, offset_size(A->flags));
  layout_borrow(layout, COLUMNS, A->columns, A->entries, index_size(A->flags));
  layout_borrow(layout, VALUES, A->values, A->entries, value_size(A->flags));
}

spmv_status adopt_split_rows(struct host_layout *layout, struct buffer *splits) {
  const struct split_row *given = (const struct split_row *)splits->data;
  struct buffer listed = {.failed = splits->failed};
  for (int many = 1; many >= 0; many--)
    for (size_t i = 0; i < splits->size / sizeof *given; i++)
      if ((given[i].end_fragment - given[i].first_fragment > MOST_THREAD_FRAGMENTS) == many)
        for (int lane = 0; lane < (many ? WARP : 1); lane++)
          buffer_append(&listed, &given[i], sizeof *given);
  buffer_free(splits);
  return layout_adopt(layout, SPLIT_ROWS, &listed);
}

struct parameter depth_parameter = {
    {"depth", OPTION_COUNT, "auto", LEAST_DEPTH, MOST_DEPTH, "steps for each lane in a GPU's tile"},
    .position = 21};

int depth_to_fill_device(int64_t items) {
  enum { MULTIPROCESSORS = 132 }; /* on an H100 */
  return (int)larger(LEAST_DEPTH, smaller(MOST_DEPTH, items / BLOCK_THREADS / MULTIPROCESSORS));
}

static int32_t tile_count(const struct tiling *tiling) {
  return (int32_t)(tiling->tiles.size / sizeof(uint32_t));
}

void add_tile(struct tiling *tiling, int64_t row, int64_t number, bool continues) {
  int32_t tile = tile_count(tiling);
  struct buffer *splits = &tiling->split_rows;
  struct split_row *last =
      splits->size ? (struct split_row *)(splits->data + splits->size) - 1 : NULL;
  if (continues && last && last->row == row)
    last->end_fragment = 2 * tile + 1;
  else if (continues)
    buffer_append(splits, &(struct split_row){(int32_t)row, 2 * tile - 1, 2 * tile + 1},
                  sizeof *last);
  buffer_append(&tiling->tiles, &(uint32_t){(uint32_t)(2 * number + continues)}, sizeof(uint32_t));
}

spmv_status finish_tiles(struct tiling *tiling, struct host_layout *layout, int64_t end_number) {
  layout->view.fragments = 2 * (int64_t)tile_count(tiling);
  add_tile(tiling, 0, end_number, false);
  spmv_status status = layout_adopt(layout, TILES, &tiling->tiles);
  TRY(adopt_split_rows(layout, &tiling->split_rows));
  return status;
}
