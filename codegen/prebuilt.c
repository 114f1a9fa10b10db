#include "codegen/prebuilt.h"

#include "codegen/encodings/encoding.h"

void describe_prebuilt(struct kernel_description *description, const struct prebuilt *kernel) {
  const struct profile profile = {.values.table.size = kernel->few_values ? 1 : INT16_MAX};
  const struct problem problem = {&(spmv_matrix){.flags = kernel->flags},
                                  &(struct options){.reproducible = kernel->built_in},
                                  kernel->operation, kernel->vectors, .profile = &profile};
  describe_kernel(description, &problem, &kernel->choice, FOR_PREBUILDING);
}

/* A method may describe a kernel for a lower instruction set than the recipe's. That kernel is then
 * in the lower one's list. */
void add_prebuilt(struct buffer *list, struct prebuilt kernel) {
  struct kernel_description description;
  describe_prebuilt(&description, &kernel);
  const struct listed_kernel entry = {kernel, description_key(&description)},
                             *listed = (const struct listed_kernel *)list->data;
  for (size_t i = 0; i < list->size / sizeof entry; i++)
    if (listed[i].key == entry.key)
      return;
  if (description.simd == prebuilt_simd(&kernel))
    buffer_append(list, &entry, sizeof entry);
}

bool has_prebuilt_streams(const struct recipe *recipe) {
  return encoding_of(recipe) == encodings && simd_of(recipe) != SIMD_SSE2;
}

void add_prebuilt_streams(struct buffer *list, struct prebuilt kernel) {
  if (has_prebuilt_streams(&kernel.choice.recipe))
    add_prebuilt(list, prebuilt_with(kernel, &streams_parameter, 2));
}

void add_built_in(struct buffer *list, struct prebuilt kernel) {
  kernel.built_in = true;
  if (prebuilt_simd(&kernel) == SIMD_SSE2 || prebuilt_simd(&kernel) == SIMD_NEON)
    add_prebuilt(list, kernel);
}

void list_prebuilt(struct buffer *list, enum simd simd) {
  const unsigned all_flags = TYPE_FLAGS | SPMV_OFFSETS_64 | SPMV_INDICES_64;
  for (int s = 0; s < strategy_count; s++)
    for (enum operation_id operation = 0; operation < OPERATION_COUNT; operation++) {
      const struct strategy_method *method = &strategies[s]->methods[operation];
      struct prebuilt start = {blank_candidate(strategies[s]), operation};
      for (; method->prebuild && start.flags <= all_flags; start.flags++)
        method->prebuild(list, prebuilt_with(start, &simd_parameter, (int)simd));
    }
}
