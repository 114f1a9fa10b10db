#include "codegen/strategy.h"

#include "base/error.h"

/* The list of strategies. Of two that the model prices alike, the earlier is chosen. */
/* clang-format off */
#define FOR_EACH_STRATEGY(X)                                                                       \
  X(csr) X(csr_len) X(duff_csr) X(duff_compressed) X(csr_simd)                                     \
  X(sliced) X(runs) X(stencil) X(bsr) X(tiled)                                                     \
  X(coo) X(ell) X(jds) X(dia) X(bsc)                                                               \
  X(csr_scalar) X(csr_vector) X(row_split) X(merge_path) X(csr5) X(gpu_sliced) X(gpu_stencil)
/* clang-format on */

#define DECLARATION(name) extern const struct strategy name##_strategy;
#define ADDRESS(name) &name##_strategy,
FOR_EACH_STRATEGY(DECLARATION)
const struct strategy *const strategies[] = {FOR_EACH_STRATEGY(ADDRESS)};
const int strategy_count = COUNT_OF(strategies);

const struct strategy *find_strategy(const char *name, const struct options *options) {
  const enum device_kind device = device_kind_of(options);
  for (int i = 0; i < strategy_count; i++)
    if (strategies[i]->device == device && strcmp(name, strategies[i]->name) == 0)
      return strategies[i];
  struct buffer names = {0};
  for (int i = 0; i < strategy_count; i++)
    if (strategies[i]->device == device)
      buffer_join(&names, ", ", strategies[i]->name);
  record_failure(SPMV_ERROR_ARGUMENT, "there is no strategy \"%s\" for device=%s; use auto, %s",
                 name, device_names[device], buffer_text(&names));
  buffer_free(&names);
  return NULL;
}

struct candidate blank_candidate(const struct strategy *strategy) {
  struct candidate candidate = {strategy};
  strncpy(candidate.recipe.strategy, strategy->name, NAME_BYTES - 1);
  return candidate;
}

/* The layout is cut into parts for the threads that the candidate will use. */
spmv_status pack_layout(struct host_layout *layout, const struct problem *problem,
                        const struct candidate *choice) {
  struct problem sized = *problem;
  sized.threads = choice->estimate.threads;
  TRY(choice->strategy->methods[problem->operation].pack(&sized, choice, layout));
  return problem->matrix->ordering ? layout_keep_ordering(layout, problem->matrix) : SPMV_OK;
}

void describe_kernel(struct kernel_description *kernel, const struct problem *problem,
                     const struct candidate *choice, enum purpose purpose) {
  describe_start(kernel, problem, &choice->recipe, purpose);
  choice->strategy->methods[problem->operation].describe(problem, choice, kernel);
}
