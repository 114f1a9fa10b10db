#include "codegen/formats/slices/block.h"

#include "codegen/encodings/encoding.h"
#include "codegen/formats/slices/slices.h"
#include "codegen/prebuilt.h"

/* The kernel loads part of a register under a mask, which AVX2 can do. */
static const enum simd block_simd = SIMD_AVX2;

/* A step takes this many times as long as a gather for one vector. Finishing a slice takes this
 * many times as long as storing its lanes apart. */
static const double step_cost = 1.4, slice_cost = 2;

/* A kernel that takes a row at a time is faster, unless it mispredicts where the rows end. It does
 * if many had to be sorted by length, and a core can learn neither all the lengths nor a period. */
static bool has_unforeseen_rows(const spmv_matrix *A, const struct tally *tally) {
  enum { LEARNT_ROWS = 32768 };
  return A->rows > LEARNT_ROWS && SLICE_LANES * tally->count[SCATTERS] > (double)A->rows / 4 &&
         !row_lengths_recur(A);
}

bool borrow_slices(struct candidate *candidate, const struct problem *problem,
                   const struct candidate *for_one, const struct host_layout *layout) {
  const double *count = for_one->tally.count;
  if (for_one->strategy->methods[OPERATION_SPMM].describe != describe_sliced_block ||
      problem->vectors * (int64_t)value_size(layout->type) > simd_bytes(block_simd) ||
      !target_runs(&problem->target, block_simd) || layout->view.prepared ||
      layout->view.fragments || !has_unforeseen_rows(problem->matrix, &for_one->tally))
    return false;
  *candidate = blank_candidate(for_one->strategy);
  recipe_set(&candidate->recipe, &simd_parameter, (int)block_simd);
  recipe_set(&candidate->recipe, &encoding_parameter,
             recipe_get(&for_one->recipe, &encoding_parameter));
  recipe_set(&candidate->recipe, &streams_parameter, (int)layout->view.streams);
  candidate->tally = (struct tally){{[GATHER_STEPS] = step_cost * count[DECODES],
                                     [MASKINGS] = count[MASKINGS],
                                     [SCATTERS] = slice_cost * fmax(count[SCATTERS], count[SLICES]),
                                     [MISPREDICTIONS] = count[MISPREDICTIONS],
                                     [STRUCTURE_BYTES] = count[STRUCTURE_BYTES],
                                     [SLOTS] = count[SLOTS]}};
  candidate->estimate = estimate_product(problem, &candidate->recipe, &candidate->tally);
  return true;
}

void describe_sliced_block(const struct problem *problem, const struct candidate *choice,
                           struct kernel_description *kernel) {
  (void)choice;
  describe_constant(kernel, "LISTED_REMAINDER", false, "what fits no shape is listed");
  describe_cpu_arithmetic(kernel, problem->matrix, SLICE_LANES);
  describe_template(kernel, "cpu/values.h");
  describe_template(kernel, "cpu/gather.h");
  describe_template(kernel, "cpu/groups.h");
  describe_template(kernel, "cpu/cursor.h");
  describe_template(kernel, "cpu/sliced_block.h");
}

/* Floats seldom have fewer bytes to gain by an encoding. */
void prebuild_sliced_block(struct buffer *list, struct prebuilt kernel) {
  if (prebuilt_simd(&kernel) != block_simd || kernel.flags & SPMV_COMPLEX)
    return;
  add_prebuilt_streams(list, kernel);
  for (int i = 0; i < encoding_count; i++)
    if (!encodings[i].by_line &&
        (!(kernel.flags & SPMV_FLOAT) || encodings[i].component_bytes <= 0))
      add_prebuilt(list, prebuilt_with(kernel, &encoding_parameter, i + 1));
}
