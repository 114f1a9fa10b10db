/* Memory on a device that is kept from call to call. A call that overlaps another gets its own. */
#ifndef SPMV_RUNTIME_BACKENDS_SCRATCH_H
#define SPMV_RUNTIME_BACKENDS_SCRATCH_H

#include "runtime/backends/backend.h"

struct lease {
  char *memory; /* aligned to a cache line */
  int64_t bytes;
};

/* It starts zeroed. */
struct scratch {
  _Atomic(struct lease *) kept;
};

/* Sets `lease` to one of at least this size, which the caller returns. */
spmv_status scratch_take(struct scratch *scratch, struct place place, int64_t bytes,
                         struct lease **lease);
void scratch_return(struct scratch *scratch, struct place place, struct lease *lease);

static inline void scratch_free(struct scratch *scratch, struct place place) {
  scratch_return(scratch, place, NULL);
}

/* The room for one vector among others. It is an odd number of cache lines, so that the same
 * elements of two vectors fall in different sets of a cache. */
static inline int64_t vector_bytes(int64_t length, unsigned type) {
  return (divide_up(length * (int64_t)value_size(type), 64) | 1) * 64;
}

#endif
