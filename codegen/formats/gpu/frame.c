/* The parts of a layout and of source that several of the GPU's strategies have. */
#include "codegen/formats/gpu/gpu.h"
#include "codegen/formats/in_place.h"

#include <stdio.h>

void emit_cuda(const struct problem *problem, const struct recipe *recipe, int64_t vectors,
               const char *files, struct buffer *source) {
  emit_constant(source, "VECTORS", vectors, "columns of X and Y");
  emit_shared_prelude(problem, recipe, source);
  emit_template(source, "cuda/geometry.h");
  emit_template(source, "cuda/prelude.cuh");
  emit_template(source, "cuda/values.cuh");
  if (strstr(files, "csr.cuh"))
    emit_index_types(problem->matrix, source);
  for (size_t length = 0; *files; files += length + (files[length] == ' ')) {
    char path[64];
    length = strcspn(files, " ");
    snprintf(path, sizeof path, "cuda/%.*s", (int)length, files);
    emit_template(source, path);
  }
  emit_template(source, "cuda/phases.cuh");
}

void borrow_csr(struct host_layout *layout, const spmv_matrix *A) {
  layout_start(layout, A);
  layout_borrow(layout, OFFSETS, A->offsets, A->rows + 1, offset_size(A->flags));
  layout_borrow(layout, COLUMNS, A->columns, A->entries, index_size(A->flags));
  layout_borrow(layout, VALUES, A->values, A->entries, value_size(A->flags));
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
  TRY(layout_adopt(layout, SPLIT_ROWS, &tiling->split_rows));
  return status;
}
