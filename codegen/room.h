/* Room in an array that several threads fill at once, with pieces whose sizes nobody knows yet. */
#ifndef SPMV_CODEGEN_ROOM_H
#define SPMV_CODEGEN_ROOM_H

#include "base/common.h"

#include <stdatomic.h>

struct room {
  _Alignas(64) _Atomic int64_t claimed;
  int64_t expected, capacity;
  int64_t unit; /* Every piece is a multiple of this. */
  int threads;
};

/* What one thread has claimed and not yet used. It starts zeroed. */
struct room_claim {
  int64_t next, end;
};

/* Returns where a piece of this size begins, or -1 if the array has no room for it.
 *
 * While much is still to come, a thread claims a good part of its share at once. Its pieces then
 * lie together, on pages that it is the first to touch, which puts them in the memory that is
 * nearest to it. What it cannot use of a claim is wasted, so the claims shrink toward the end. */
static inline int64_t claim_room(struct room *room, struct room_claim *own, int64_t size) {
  enum { CLAIMS_IN_SHARE = 3, FEWEST_PIECES = 8 };
  if (own->end - own->next < size) {
    const int64_t to_come = room->expected - room->claimed,
                  ahead = to_come / room->threads / CLAIMS_IN_SHARE / room->unit * room->unit,
                  taken = room->threads > 1 && ahead >= FEWEST_PIECES * size ? ahead : size;
    own->next = atomic_fetch_add(&room->claimed, taken);
    own->end = own->next + taken;
  }
  own->next += size;
  return own->next <= room->capacity ? own->next - size : -1;
}

#endif
