/* The messages that ranks need, all made of a team's one. Each is collective. None allocates what
 * it needs to take part, so a rank that runs out of memory cannot leave the others waiting. */
#ifndef SPMV_RUNTIME_TUNE_DISTRIBUTED_EXCHANGE_H
#define SPMV_RUNTIME_TUNE_DISTRIBUTED_EXCHANGE_H

#include "base/buffer.h"
#include "base/digest.h"
#include "spmv_jit_team.h"

/* `room` has this many bytes for each rank. */
enum { ROOM_BYTES = 64 };

/* Leaves the flag set if it was set on any rank. */
spmv_status team_any(const spmv_team *team, bool *flag);

/* If any rank has failed, all fail as the first of those did, with its message. */
spmv_status team_agree(const spmv_team *team, spmv_status own);

/* Fills `room` with every rank's record, in order. */
spmv_status team_gather(const spmv_team *team, const void *record, size_t size, void *room);

/* Each rank names what it wants by a key, or by an empty one if nothing. The first to name a key
 * makes the bytes, and the others get a copy; which is empty if they could not be made. */
typedef void bytes_maker(void *argument, struct buffer *bytes);
spmv_status team_share(const spmv_team *team, void *room, struct digest key, bytes_maker *make,
                       void *argument, struct buffer *bytes);

#endif
