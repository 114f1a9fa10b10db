/* The collective messages that ranks send while tuning. All are built on the one operation that a
 * team provides, a bitwise OR over all ranks. None needs to allocate memory in order to take part,
 * so a rank that runs out of memory cannot leave the others waiting. */
#ifndef SPMV_RUNTIME_TUNE_DISTRIBUTED_EXCHANGE_H
#define SPMV_RUNTIME_TUNE_DISTRIBUTED_EXCHANGE_H

#include "base/buffer.h"
#include "base/digest.h"
#include "spmv_jit_team.h"

/* `room` is scratch memory that the caller provides, with this many bytes for each rank. */
enum { ROOM_BYTES = 64 };

/* Leaves the flag set if it was set on any rank. */
spmv_status team_any(const spmv_team *team, bool *flag);

/* If `own` is a failure on any rank, all ranks return the status and message of the lowest such
 * rank. */
spmv_status team_agree(const spmv_team *team, spmv_status own);

/* Fills `room` with every rank's record, in order. */
spmv_status team_gather(const spmv_team *team, const void *record, size_t size, void *room);

/* Makes some bytes once for all the ranks that want them. Each rank gives a key for what it wants,
 * or an empty key if it wants nothing. The lowest rank with each key calls `make`, and the others
 * with that key receive a copy. The copy is empty if the bytes could not be made. */
typedef void bytes_maker(void *argument, struct buffer *bytes);
spmv_status team_share(const spmv_team *team, void *room, struct digest key, bytes_maker *make,
                       void *argument, struct buffer *bytes);

#endif
