#include "runtime/tune/distributed/exchange.h"

#include "base/error.h"

#include <stdio.h>

enum { CHUNK_BYTES = 16384 };

static spmv_status combine(const spmv_team *team, void *bytes, size_t count) {
  const char *failure = team->combine(team->context, bytes, count);
  return failure ? FAIL(SPMV_ERROR_COMMUNICATION, "the ranks could not communicate: %s", failure)
                 : SPMV_OK;
}

spmv_status team_any(const spmv_team *team, bool *flag) {
  return combine(team, flag, sizeof *flag);
}

spmv_status team_agree(const spmv_team *team, spmv_status own) {
  bool first = own != SPMV_OK, failed = first;
  TRY(team_any(team, &failed));
  if (!failed)
    return SPMV_OK;
  /* The lowest rank that failed is found one binary digit at a time, from the most significant. */
  for (int bit = bit_length((uint64_t)team->size) - 1; bit >= 0; bit--) {
    bool clear = !(team->rank >> bit & 1), any_clear = first && clear;
    TRY(team_any(team, &any_clear));
    first &= clear || !any_clear;
  }
  struct {
    spmv_status status;
    char message[MESSAGE_BYTES];
  } failure = {0};
  if (first) {
    failure.status = own;
    snprintf(failure.message, MESSAGE_BYTES, "on rank %d, %s", team->rank, spmv_last_error());
  }
  TRY(combine(team, &failure, sizeof failure));
  return FAIL(failure.status, "%s", failure.message);
}

spmv_status team_gather(const spmv_team *team, const void *record, size_t size, void *room) {
  memset(room, 0, (size_t)team->size * size);
  memcpy((char *)room + (size_t)team->rank * size, record, size);
  return combine(team, room, (size_t)team->size * size);
}

/* The bytes of all the senders are joined into one stream of `total` bytes, which goes to every
 * rank in chunks. This rank sends or keeps only the `size` bytes that start at `begin`. */
static spmv_status relay_stream(const spmv_team *team, int64_t total, int64_t begin, int64_t size,
                                bool sends, struct buffer *bytes) {
  for (int64_t at = 0; at < total; at += CHUNK_BYTES) {
    char chunk[CHUNK_BYTES] = {0};
    int64_t first = larger(begin, at), count = smaller(begin + size, at + CHUNK_BYTES) - first;
    if (count > 0 && sends)
      memcpy(chunk + (first - at), bytes->data + (first - begin), (size_t)count);
    TRY(combine(team, chunk, (size_t)smaller(CHUNK_BYTES, total - at)));
    if (count > 0 && !sends)
      buffer_append(bytes, chunk + (first - at), (size_t)count);
  }
  if (bytes->failed)
    buffer_free(bytes);
  return SPMV_OK;
}

spmv_status team_share(const spmv_team *team, void *room, struct digest key, bytes_maker *make,
                       void *argument, struct buffer *bytes) {
  const struct digest *keys = room;
  const int64_t *sizes = room;
  int maker = -1, wanting = 0;
  TRY(team_gather(team, &key, sizeof key, room));
  for (int rank = 0; *key.text && rank < team->size; rank++)
    if (strcmp(keys[rank].text, key.text) == 0 && wanting++ == 0)
      maker = rank;
  const bool makes = maker == team->rank;
  if (makes)
    make(argument, bytes);
  TRY(team_gather(team, &(int64_t){makes && wanting > 1 ? (int64_t)bytes->size : 0}, sizeof *sizes,
                  room));
  int64_t begin = 0, total = 0;
  for (int rank = 0; rank < team->size; rank++) {
    begin += rank < maker ? sizes[rank] : 0;
    total += sizes[rank];
  }
  return relay_stream(team, total, begin, maker < 0 ? 0 : sizes[maker], makes, bytes);
}
