#include "codegen/formats/sweeps/sweeps.h"

#include "codegen/encodings/encoding.h"
#include "codegen/prebuilt.h"
#include "matrix/number.h"

/* Padding is a stored zero, so only the encodings with slots apply. Four lanes have no use for
 * AVX-512. */
void add_sweeps(struct candidates *candidates, const struct problem *problem,
                struct candidate candidate) {
  struct recipe *recipe = &candidate.recipe;
  if (problem->options->reproducible) {
    decline(candidates, "it reorders sums, which reproducible=yes forbids");
    return;
  }
  candidate.tally.count[STRUCTURE_BYTES] +=
      (double)problem->matrix->rows * (double)value_size(problem->matrix->flags);
  while (next_variant(problem, recipe))
    if (encoding_of(recipe)->fill_slots &&
        (simd_of(recipe) != SIMD_AVX512 || simd_of(&problem->wanted) == SIMD_AVX512))
      add_for_cpu(candidates, problem, candidate);
}

spmv_status start_sweep(struct host_layout *layout, const struct triangle *T) {
  layout_start(layout, T->strict);
  layout->view.backward = T->upper;
  return !T->diagonal ||
                 layout_allocate(layout, COEFFICIENTS, T->strict->rows, value_size(layout->type))
             ? SPMV_OK
             : SPMV_ERROR_MEMORY;
}

void fill_pivots(struct host_layout *layout, const struct triangle *T) {
  const int32_t *ordering = layout->view.array[ORDERING].data;
  void *inverses = (void *)layout->view.array[COEFFICIENTS].data;
  const unsigned type = layout->type;
  for (int64_t i = 0; T->diagonal && i < layout->view.rows; i++)
    set_number(inverses, type, i,
               reciprocal(number_at(T->diagonal, type, ordering ? ordering[i] : i)));
}

void describe_sweep(struct kernel_description *kernel, const struct problem *problem) {
  if (kernel->simd == SIMD_AVX512)
    kernel->simd = SIMD_AVX2;
  describe_cpu_arithmetic(kernel, problem->matrix, SWEEP_LANES);
  describe_template(kernel, "cpu/values.h");
  describe_template(kernel, "cpu/sweep.h");
}

void prebuild_sweeps(struct buffer *list, struct prebuilt kernel) {
  add_prebuilt(list, kernel);
  if (kernel.flags & TYPE_FLAGS || prebuilt_simd(&kernel) == SIMD_SSE2)
    return;
  add_prebuilt(list, prebuilt_with(kernel, &encoding_parameter, encoding_named("float")));
  add_prebuilt(list, prebuilt_with(kernel, &encoding_parameter, encoding_named("byte")));
}
