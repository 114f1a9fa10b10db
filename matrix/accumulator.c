#include "matrix/accumulator.h"

#include "base/memory.h"
#include "base/threads/threads.h"

#include <string.h>

int threads_to_accumulate(int threads, int64_t columns, int64_t work) {
  return (int)smaller(threads_for_pass(threads, work), 2 + 2 * work / (columns + 1));
}

static int64_t cells_bytes(const struct accumulators *all) {
  return round_up((all->columns + 1) * all->cell_bytes, 64);
}

static int64_t cleared_bytes(const struct accumulators *all) {
  return cells_bytes(all) + round_up(all->columns, 64);
}

spmv_status accumulators_open(struct accumulators *all, int threads, int64_t columns,
                              size_t cell_bytes) {
  *all = (struct accumulators){NULL, columns, (int64_t)cell_bytes};
  all->stride = cleared_bytes(all) + round_up((columns + 8) * (int64_t)sizeof(int32_t), 64);
  all->memory = allocate(threads, (size_t)all->stride);
  all->cleared = all->memory ? allocate_zeroed(threads, sizeof *all->cleared) : NULL;
  return all->cleared ? SPMV_OK : SPMV_ERROR_MEMORY;
}

void accumulators_free(struct accumulators *all) {
  free(all->memory);
  free(all->cleared);
}

struct accumulator accumulator_of(const struct accumulators *all, int thread) {
  char *memory = all->memory + thread * all->stride;
  if (!all->cleared[thread])
    memset(memory, 0, (size_t)cleared_bytes(all));
  all->cleared[thread] = true;
  return (struct accumulator){memory, (bool *)(memory + cells_bytes(all)),
                              (int32_t *)(memory + cleared_bytes(all))};
}
