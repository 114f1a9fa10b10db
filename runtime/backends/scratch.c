#include "runtime/backends/scratch.h"

#include "base/memory.h"

static void release(struct place place, struct lease *lease) {
  if (lease)
    place.backend->release(place.device, lease->memory);
  free(lease);
}

spmv_status scratch_take(struct scratch *scratch, struct place place, int64_t bytes,
                         struct lease **lease) {
  *lease = atomic_exchange(&scratch->kept, NULL);
  if (*lease && (*lease)->bytes >= bytes)
    return SPMV_OK;
  release(place, *lease);
  if (!(*lease = allocate(1, sizeof **lease)))
    return SPMV_ERROR_MEMORY;
  **lease = (struct lease){NULL, bytes};
  const spmv_status status =
      place.backend->allocate(place.device, bytes, (void **)&(*lease)->memory);
  if (status)
    free(*lease);
  return status;
}

void scratch_return(struct scratch *scratch, struct place place, struct lease *lease) {
  release(place, atomic_exchange(&scratch->kept, lease));
}
