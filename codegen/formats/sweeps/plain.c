/* csr, for a sweep: a copy of the triangle, and the plain loop. That for one vector runs on one
 * thread. */
#include "base/error.h"
#include "codegen/formats/in_place.h"
#include "codegen/formats/sweeps/sweeps.h"
#include "codegen/prebuilt.h"

spmv_status propose_plain_sweep(const struct problem *problem, struct candidate candidate,
                                struct candidates *candidates) {
  /* Each row waits for a store, a load and a division, which a product's rows do not. */
  const double row_weight = 8;
  candidate.tally = tally_in_place(problem, PLAIN_ROWS);
  candidate.tally.count[ROWS] *= row_weight;
  recipe_choose(&candidate.recipe, &problem->wanted, &simd_parameter, (int)problem->target.simd);
  if (target_runs(&problem->target, simd_of(&candidate.recipe)))
    add_for_cpu(candidates, problem, candidate);
  return SPMV_OK;
}

static spmv_status copy_array(struct host_layout *layout, enum array_name name, const void *data,
                              int64_t count, size_t size) {
  void *copy = layout_allocate(layout, name, count, size);
  if (copy)
    memcpy(copy, data, (size_t)count * size);
  return copy ? SPMV_OK : SPMV_ERROR_MEMORY;
}

spmv_status pack_plain_sweep(const struct problem *problem, const struct candidate *choice,
                             struct host_layout *layout) {
  const spmv_matrix *A = problem->matrix;
  const struct part whole = {.end_entry = A->entries, .end_row = (int32_t)A->rows};
  (void)choice;
  TRY(start_sweep(layout, problem->triangle));
  TRY(copy_array(layout, PARTS, &whole, layout->view.parts = 1, sizeof whole));
  TRY(copy_array(layout, OFFSETS, A->offsets, A->rows + 1, offset_size(A->flags)));
  TRY(copy_array(layout, COLUMNS, A->columns, A->entries, index_size(A->flags)));
  TRY(copy_array(layout, VALUES, A->values, A->entries, value_size(A->flags)));
  fill_pivots(layout, problem->triangle);
  if (problem->operation == OPERATION_TRSM)
    return SPMV_OK;
  pipeline_add_task(&layout->pipeline, true, part_work(&whole));
  return pipeline_finish(&layout->pipeline);
}

void describe_plain_sweep(const struct problem *problem, const struct candidate *choice,
                          struct kernel_description *kernel) {
  (void)choice;
  describe_index_types(kernel, problem->matrix);
  describe_cpu_arithmetic(kernel, problem->matrix, 2);
  describe_template(kernel, "cpu/sweep.h");
  describe_template(kernel, "cpu/sweep_rows.h");
}

/* The kernel takes any number of vectors, and gains nothing from AVX-512. */
void describe_block_sweep(const struct problem *problem, const struct candidate *choice,
                          struct kernel_description *kernel) {
  (void)choice;
  if (kernel->simd == SIMD_AVX512)
    kernel->simd = SIMD_AVX2;
  describe_index_types(kernel, problem->matrix);
  describe_cpu_arithmetic(
      kernel, problem->matrix,
      (int)clamp(simd_bytes(kernel->simd) / (int64_t)value_size(problem->matrix->flags), 2, 4));
  describe_constant(kernel, "MOST_SUMS", 4, "vectors of sums for a row in one pass");
  describe_template(kernel, "cpu/sweep.h");
  describe_template(kernel, "cpu/sweep_block.h");
}

/* A triangle's columns always have 32 bits. */
void prebuild_block_sweep(struct buffer *list, struct prebuilt kernel) {
  if (kernel.flags & SPMV_INDICES_64)
    return;
  add_built_in(list, kernel);
  if (prebuilt_simd(&kernel) != SIMD_SSE2 && !(kernel.flags & SPMV_OFFSETS_64))
    add_prebuilt(list, kernel);
}
