/* R A P. Each row of R A is multiplied by P as soon as it is summed, so A P is never stored.
 *
 * The rows are made in rounds. In each, the threads fill some buffers, which stay in the cache, and
 * then copy them into place. So nothing is counted beforehand. */
#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "matrix/accumulator.h"
#include "multigrid/level.h"
#include "multigrid/shapes.h"

enum { PIECES_PER_THREAD = 16, PIECE_WORK = 1 << 14 };

struct piece {
  _Alignas(64) struct buffer columns, values;
  int64_t place; /* of its first block */
};

struct projecting {
  const struct level *level;
  struct accumulators fine, coarse;
  struct piece *pieces;
  int64_t first_row, piece_rows; /* of the round, and of each piece */
};

/* Sums row c of R A, and returns its length. */
INLINE int64_t restrict_row(const struct level *level, int64_t c, struct accumulator row,
                            double *scales, int64_t b, int64_t m) {
  const struct blocks A = level->A, R = level->R;
  double sizes[MOST_SIDE] = {0};
  int64_t length = 0;
  for (int64_t r = R.offsets[c], last = R.offsets[c + 1]; r < last; r++) {
    const int64_t i = R.columns[r];
    number factor[MOST_CELLS];
    copy(factor, (const number *)R.values + r * m * b, m * b);
    for (int64_t u = 0; u < b; u++)
      for (int64_t v = 0; v < m; v++)
        sizes[v] += squared_size(factor[u * m + v]) * level->scales[i * b + u];
    for (int64_t k = A.offsets[i], end = A.offsets[i + 1]; k < end; k++) {
      const int32_t j = A.columns[k];
      length = touch(row, length, j);
      add_product((number *)row.cells + j * m * b, factor, (const number *)A.values + k * b * b, m,
                  b, b);
    }
  }
  memcpy(scales, sizes, (size_t)m * sizeof *sizes);
  return length;
}

/* Multiplies that row by P, and clears it. The padding is summed in a cell that is not listed. */
INLINE int64_t prolong_row(const struct blocks P, struct accumulator fine, int64_t fine_length,
                           struct accumulator row, int64_t b, int64_t m) {
  int64_t length = 0;
  row.touched[P.cols] = true;
  for (int64_t n = 0; n < fine_length; n++) {
    const int64_t j = fine.list[n];
    number factor[MOST_CELLS];
    copy(factor, (number *)fine.cells + j * m * b, m * b);
    clear((number *)fine.cells + j * m * b, m * b);
    fine.touched[j] = false;
    for (int64_t k = P.offsets[j], end = P.offsets[j + 1];
         k < end && (m == 1 || P.columns[k] < P.cols); k++) {
      const int32_t c = P.columns[k];
      length = touch(row, length, c);
      add_product((number *)row.cells + c * m * m, factor, (const number *)P.values + k * b * m, m,
                  b, m);
    }
  }
  return length;
}

INLINE void project_rows(const struct projecting *on, int64_t index, int thread, int64_t b,
                         int64_t m) {
  const struct level *level = on->level, *next = level + 1;
  const struct accumulator fine = accumulator_of(&on->fine, thread),
                           row = accumulator_of(&on->coarse, thread);
  struct piece *piece = on->pieces + index;
  const int64_t first = on->first_row + index * on->piece_rows;
  piece->columns.size = piece->values.size = 0;
  for (int64_t c = first; c < smaller(first + on->piece_rows, next->A.rows); c++) {
    const int64_t length = prolong_row(
        level->P, fine, restrict_row(level, c, fine, next->scales + c * m, b, m), row, b, m);
    number *values = buffer_extend(&piece->values, (size_t)(length * m * m) * sizeof *values);
    buffer_append(&piece->columns, row.list, (size_t)length * sizeof *row.list);
    next->A.offsets[c + 1] = (int32_t)(piece->columns.size / sizeof *row.list);
    for (int64_t n = 0; values && n < length; n++) {
      copy(values + n * m * m, (number *)row.cells + row.list[n] * m * m, m * m);
      clear((number *)row.cells + row.list[n] * m * m, m * m);
      row.touched[row.list[n]] = false;
    }
  }
}

VECTORISED static void project_piece(void *context, int64_t index, int thread) {
  const struct projecting *on = context;
  WITH_SHAPE(on->level->P.height, on->level->P.width, project_rows, on, index, thread);
}

static void place_piece(void *context, int64_t index, int thread) {
  const struct projecting *on = context;
  const struct blocks *C = &on->level[1].A;
  const struct piece *piece = on->pieces + index;
  const int64_t first = on->first_row + index * on->piece_rows;
  (void)thread;
  for (int64_t c = first; c < smaller(first + on->piece_rows, C->rows); c++)
    C->offsets[c + 1] += (int32_t)piece->place;
  memcpy(C->columns + piece->place, piece->columns.data, piece->columns.size);
  memcpy((char *)C->values + (size_t)piece->place * block_bytes(C), piece->values.data,
         piece->values.size);
}

static spmv_status project(struct projecting *on, int64_t most, int threads) {
  const struct level *level = on->level;
  const int64_t rows = level->R.rows;
  TRY(accumulators_open(&on->fine, threads, level->A.cols, block_bytes(&level->R)));
  TRY(accumulators_open(&on->coarse, threads, rows + 1, block_bytes(&level[1].A)));
  on->piece_rows = divide_up(PIECE_WORK * rows, work_of(&level->A) + 1);
  for (int64_t count = 0, pieces = 0; on->first_row < rows;
       on->first_row += pieces * on->piece_rows) {
    pieces = smaller((int64_t)threads * PIECES_PER_THREAD,
                     divide_up(rows - on->first_row, on->piece_rows));
    parallel_for(pieces, threads, project_piece, on);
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
  return SPMV_OK;
}

static spmv_status galerkin(const struct level *level, int64_t most, int wanted) {
  const int threads = threads_to_accumulate(wanted, level->A.cols, 4 * work_of(&level->A));
  struct projecting on = {
      level, .pieces = allocate_zeroed((int64_t)threads * PIECES_PER_THREAD, sizeof *on.pieces)};
  if (!on.pieces)
    return SPMV_ERROR_MEMORY;
  const spmv_status status = project(&on, most, threads);
  for (int n = 0; n < threads * PIECES_PER_THREAD; n++) {
    buffer_free(&on.pieces[n].columns);
    buffer_free(&on.pieces[n].values);
  }
  free(on.pieces);
  accumulators_free(&on.fine);
  accumulators_free(&on.coarse);
  return status;
}
