/* The table of strategies. */
#include "codegen/strategy.h"

#include "codegen/formats/gpu/gpu.h"

extern const struct strategy csr_strategy, csr_len_strategy, duff_csr_strategy,
    duff_compressed_strategy, sliced_strategy, runs_strategy, stencil_strategy, bsr_strategy;
extern const struct strategy coo_strategy, ell_strategy, jds_strategy, dia_strategy, bsc_strategy;
extern const struct strategy csr_scalar_strategy, csr_vector_strategy, row_split_strategy,
    merge_path_strategy, csr5_strategy, gpu_sliced_strategy, gpu_stencil_strategy;

const struct strategy *const strategies[] = {
    &csr_strategy,        &csr_len_strategy,    &duff_csr_strategy,   &duff_compressed_strategy,
    &sliced_strategy,     &runs_strategy,       &stencil_strategy,    &bsr_strategy,
    &coo_strategy,        &ell_strategy,        &jds_strategy,        &dia_strategy,
    &bsc_strategy,        &csr_scalar_strategy, &csr_vector_strategy, &row_split_strategy,
    &merge_path_strategy, &csr5_strategy,       &gpu_sliced_strategy, &gpu_stencil_strategy};
const int strategy_count = COUNT_OF(strategies);

const struct strategy *find_strategy(const char *name, const struct options *options) {
  for (int i = 0; i < strategy_count; i++)
    if (strategies[i]->gpu == on_gpu(options) && strcmp(name, strategies[i]->name) == 0)
      return strategies[i];
  struct buffer names = {0};
  for (int i = 0; i < strategy_count; i++)
    if (strategies[i]->gpu == on_gpu(options))
      buffer_join(&names, ", ", strategies[i]->name);
  record_failure(SPMV_ERROR_ARGUMENT, "there is no strategy \"%s\" for device=%s; use auto, %s",
                 name, on_gpu(options) ? "cuda" : "cpu", buffer_text(&names));
  buffer_free(&names);
  return NULL;
}

extern const struct strategy csr_many_strategy, row_split_many_strategy, merge_path_many_strategy;

const struct strategy *strategy_for_many(const struct problem *problem) {
  const struct options *options = problem->options;
  if (!on_gpu(options))
    return &csr_many_strategy;
  if (strcmp(options->wanted.strategy, "merge-path") == 0)
    return &merge_path_many_strategy;
  if (strcmp(options->wanted.strategy, "row-split") == 0 || options->reproducible)
    return &row_split_many_strategy;
  /* A thread's row should be no longer than a tile would be, or than a few of its neighbours'. */
  const spmv_matrix *A = problem->matrix;
  return A->longest > larger(64, 8 * A->entries / larger(A->rows, 1)) ? &merge_path_many_strategy
                                                                      : &row_split_many_strategy;
}
