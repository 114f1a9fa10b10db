/* Scratch memory that is kept from call to call. A call that overlaps another gets its own. */
#ifndef SPMV_BASE_ROOM_H
#define SPMV_BASE_ROOM_H

#include <stdatomic.h>
#include <stdint.h>

/* It starts zeroed. */
struct room {
  _Atomic(int64_t *) kept;
};

/* Returns memory that is aligned to a cache line, or NULL on failure. */
void *room_take(struct room *room, int64_t bytes);
void room_return(struct room *room, void *memory);
void room_free(struct room *room);

#endif
