#include "multigrid/pieces.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"

enum { PIECES_PER_THREAD = 16, PIECE_WORK = 1 << 14 };

struct filling {
  const struct blocks *M;
  piece_maker *make;
  void *context;
  struct piece *pieces;
};

static void make_piece(void *context, int64_t index, int thread) {
  const struct filling *on = context;
  struct piece *piece = on->pieces + index;
  piece->columns.size = piece->values.size = 0;
  on->make(on->context, piece, thread);
}

static void place_piece(void *context, int64_t index, int thread) {
  const struct filling *on = context;
  const struct blocks *M = on->M;
  const struct piece *piece = on->pieces + index;
  (void)thread;
  for (int64_t i = piece->first, end = piece->end; i < end; i++)
    M->offsets[i + 1] += (int32_t)piece->place;
  memcpy(M->columns + piece->place, piece->columns.data, piece->columns.size);
  memcpy((char *)M->values + (size_t)piece->place * block_bytes(M), piece->values.data,
         piece->values.size);
}

static spmv_status fill_in_rounds(struct filling *on, int64_t most, int64_t work, int threads) {
  const int64_t rows = on->M->rows, piece_rows = divide_up(PIECE_WORK * rows, work + 1);
  int64_t count = 0;
  for (int64_t first = 0; first < rows;) {
    int64_t pieces = 0;
    for (; first < rows && pieces < (int64_t)threads * PIECES_PER_THREAD; pieces++) {
      on->pieces[pieces].first = first;
      on->pieces[pieces].end = first = smaller(first + piece_rows, rows);
    }
    parallel_for(pieces, threads, make_piece, on);
    for (struct piece *piece = on->pieces; piece < on->pieces + pieces; piece++) {
      TRY(buffer_status(&piece->columns));
      TRY(buffer_status(&piece->values));
      piece->place = count;
      count += (int64_t)(piece->columns.size / sizeof(int32_t));
    }
    if (count > most)
      return SPMV_ERROR_UNSUPPORTED;
    parallel_for(pieces, threads, place_piece, on);
  }
  blocks_end_at(on->M, count);
  return SPMV_OK;
}

spmv_status fill_by_pieces(const struct blocks *M, int64_t most, int64_t work, int threads,
                           piece_maker *make, void *context) {
  struct filling on = {M, make, context,
                       allocate_zeroed((int64_t)threads * PIECES_PER_THREAD, sizeof *on.pieces)};
  if (!on.pieces)
    return SPMV_ERROR_MEMORY;
  const spmv_status status = fill_in_rounds(&on, most, work, threads);
  for (int n = 0; n < threads * PIECES_PER_THREAD; n++) {
    buffer_free(&on.pieces[n].columns);
    buffer_free(&on.pieces[n].values);
  }
  free(on.pieces);
  return status;
}
