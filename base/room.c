#include "base/room.h"

#include "base/memory.h"

/* The memory follows a cache line that holds its size. */
enum { HEADER_WORDS = 8 };

void *room_take(struct room *room, int64_t bytes) {
  int64_t *header = atomic_exchange(&room->kept, NULL);
  if (!header || *header < bytes) {
    free(header);
    if (!(header = allocate(HEADER_WORDS * (int64_t)sizeof *header + bytes, 1)))
      return NULL;
    *header = bytes;
  }
  return header + HEADER_WORDS;
}

void room_return(struct room *room, void *memory) {
  free(atomic_exchange(&room->kept, (int64_t *)memory - HEADER_WORDS));
}

void room_free(struct room *room) { free(atomic_exchange(&room->kept, NULL)); }
