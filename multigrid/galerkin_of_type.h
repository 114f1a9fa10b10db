/* R A P. Each row of R A is multiplied by P as soon as it is summed, so A P is never stored. */
#include "base/error.h"
#include "matrix/terms.h"
#include "multigrid/level.h"
#include "multigrid/pieces.h"
#include "multigrid/shapes.h"

struct projecting {
  const struct level *level;
  struct accumulators fine, coarse;
};

/* Adds `factor`, which is a block of `height` x `inner`, times row i of M. */
INLINE void add_row(struct summing *sum, const number *factor, struct blocks M, int64_t entries,
                    int64_t i, int chunk, int64_t height, int64_t inner, int64_t width) {
  if (height * inner == 1) {
    add_terms(
        sum, *factor,
        &(spmv_matrix){
            .entries = entries, .offsets = M.offsets, .columns = M.columns, .values = M.values},
        i, chunk);
    return;
  }
  for (int64_t k = M.offsets[i], end = M.offsets[i + 1]; k < end; k++) {
    const int32_t j = M.columns[k];
    sum->length = touch(sum->row, sum->length, j);
    add_product((number *)sum->row.cells + j * height * width, factor,
                (const number *)M.values + k * inner * width, height, inner, width);
  }
}

/* Sums row c of R A, and returns its length. */
INLINE int64_t restrict_row(const struct level *level, int64_t c, struct summing sum,
                            double *scales, int64_t b, int64_t m) {
  enum { AHEAD = 24 }; /* A's rows are fetched so many of R's entries before they are needed. */
  const struct blocks A = level->A, R = level->R;
  const int64_t entries = block_count(&A), last = block_count(&R) - 1;
  const number *values = A.values;
  double sizes[MOST_SIDE] = {0};
  for (int64_t r = R.offsets[c], end = R.offsets[c + 1]; r < end; r++) {
    const int64_t i = R.columns[r], later = A.offsets[R.columns[smaller(r + AHEAD, last)]];
    __builtin_prefetch(A.columns + later);
    __builtin_prefetch(values + later * b * b);
    __builtin_prefetch((const char *)(values + later * b * b) + 64);
    number factor[MOST_CELLS];
    copy(factor, (const number *)R.values + r * m * b, m * b);
    for (int64_t u = 0; u < b; u++)
      for (int64_t v = 0; v < m; v++)
        sizes[v] += squared_size(factor[u * m + v]) * level->scales[i * b + u];
    add_row(&sum, factor, A, entries, i, LONGEST_CHUNK, m, b, b);
  }
  memcpy(scales, sizes, (size_t)m * sizeof *sizes);
  return finish_sum(&sum);
}

/* Multiplies that row by P, and clears it. */
INLINE int64_t prolong_row(const struct blocks P, struct accumulator fine, int64_t fine_length,
                           struct summing sum, int64_t b, int64_t m) {
  const int64_t entries = block_count(&P);
  for (int64_t n = 0; n < fine_length; n++) {
    const int64_t j = fine.list[n];
    number factor[MOST_CELLS];
    take_cell(factor, fine, j, m * b);
    add_row(&sum, factor, P, entries, j, ROW_BLOCKS, m, b, m);
  }
  return finish_sum(&sum);
}

INLINE void project_rows(const struct projecting *on, struct piece *piece, int thread, int64_t b,
                         int64_t m) {
  const struct level *level = on->level, *next = level + 1;
  const struct accumulator fine = accumulator_of(&on->fine, thread),
                           row = accumulator_of(&on->coarse, thread);
  struct batch batch;
  for (int64_t c = piece->first; c < piece->end; c++) {
    const int64_t fine_length =
        restrict_row(level, c, (struct summing){fine, &batch}, next->scales + c * m, b, m);
    const int64_t length =
        prolong_row(level->P, fine, fine_length, (struct summing){row, &batch}, b, m);
    number *values = buffer_extend(&piece->values, (size_t)(length * m * m) * sizeof *values);
    buffer_append(&piece->columns, row.list, (size_t)length * sizeof *row.list);
    next->A.offsets[c + 1] = (int32_t)(piece->columns.size / sizeof *row.list);
    for (int64_t n = 0; values && n < length; n++)
      take_cell(values + n * m * m, row, row.list[n], m * m);
  }
}

SHAPED static void project_piece(void *context, struct piece *piece, int thread) {
  const struct projecting *on = context;
  WITH_SHAPE(on->level->P.height, on->level->P.width, project_rows, on, piece, thread);
}

static spmv_status galerkin(const struct level *level, int64_t most, int wanted) {
  const struct blocks *A = &level->A, *product = &level[1].A;
  const int threads = threads_to_accumulate(wanted, A->cols, 4 * work_of(A));
  struct projecting on = {level};
  const spmv_status status =
      accumulators_open(&on.fine, threads, A->cols, block_bytes(&level->R)) ||
              accumulators_open(&on.coarse, threads, product->cols, block_bytes(product))
          ? SPMV_ERROR_MEMORY
          : fill_by_pieces(product, most, work_of(A), threads, project_piece, &on);
  accumulators_free(&on.fine);
  accumulators_free(&on.coarse);
  return status;
}
