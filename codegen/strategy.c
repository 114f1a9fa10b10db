/* The table of strategies. */
#include "codegen/strategy.h"

#include "base/error.h"

extern const struct strategy csr_strategy, csr_len_strategy, duff_csr_strategy,
    duff_compressed_strategy, sliced_strategy, runs_strategy, stencil_strategy, bsr_strategy;

const struct strategy *const strategies[] = {
    &csr_strategy,    &csr_len_strategy, &duff_csr_strategy, &duff_compressed_strategy,
    &sliced_strategy, &runs_strategy,    &stencil_strategy,  &bsr_strategy};
const int strategy_count = COUNT_OF(strategies);

const struct strategy *find_strategy(const char *name) {
  for (int i = 0; i < strategy_count; i++)
    if (strcmp(name, strategies[i]->name) == 0)
      return strategies[i];
  struct buffer names = {0};
  for (int i = 0; i < strategy_count; i++)
    buffer_join(&names, ", ", strategies[i]->name);
  record_failure(SPMV_ERROR_ARGUMENT, "there is no strategy \"%s\"; use auto, %s", name,
                 buffer_text(&names));
  buffer_free(&names);
  return NULL;
}
