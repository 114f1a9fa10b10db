/* P = (I - omega D^-1 A) T, where row i of T is B's block for node i, in the column of its
 * aggregate.
 *
 * Every aggregate has the same basis until the end, so a row of P reproduces the near null space if
 * its blocks have the right sum. That lets a weak link, or a small block of P, be added to any
 * other. */
#include "base/error.h"
#include "base/memory.h"
#include "multigrid/level.h"
#include "multigrid/pieces.h"
#include "multigrid/shapes.h"

/* omega is about 1.5 over the top eigenvalue of D^-1 A. That is at most 2 for scalars, as
 * sum_scalars explains, and about 2.5 for the blocks of elasticity. */
static const double scalar_omega = 0.75, block_omega = 0.6;

/* Under convection, more than this makes coarse rows that outweigh their diagonals. */
static const double convecting_omega = 2.0 / 3;

/* A block of P that is smaller than this share of T's is dropped. So a hub's row keeps only its
 * own. */
static const double least_kept = 0.04;

struct prolonging {
  const struct level *level;
  bool smooths;
  number *to_basis; /* for each aggregate, the change to its own orthonormal basis; or NULL */
  struct accumulators accumulators; /* by aggregate, from LEFT_OUT on */
};

/* ---- Each aggregate's own basis ---- */

/* Cholesky's method turns the Gram matrix G into the triangle U for which B = Q U, and this also
 * gives its inverse. A mode that the aggregate cannot tell from the earlier ones gets zeros. */
static void factor_gram(number *G, number *inverse, int64_t m) {
  const double least_share = 1e-11;
  clear(inverse, m * m);
  for (int64_t c = 0; c < m; c++) {
    number *column = G + c * m;
    const double whole = real_part(column[c]);
    for (int64_t r = 0; r <= c; r++) {
      for (int64_t k = 0; k < r; k++)
        column[r] -= conjugated(G[r * m + k]) * column[k];
      column[r] = r < c                                        ? column[r] * inverse[r * m + r]
                  : real_part(column[c]) > least_share * whole ? sqrt(real_part(column[c]))
                                                               : 0;
    }
    clear(column + c + 1, m - c - 1);
    inverse[c * m + c] = column[c] == 0 ? 0 : 1 / column[c];
    for (int64_t k = 0; k < c; k++)
      for (int64_t r = 0; r <= k; r++)
        inverse[c * m + r] -= inverse[k * m + r] * column[k] * inverse[c * m + c];
  }
}

INLINE void add_grams(const struct level *level, number *grams, int64_t b, int64_t m) {
  for (int64_t i = 0; i < level->A.rows; i++) {
    const number *B = (const number *)level->B + i * b * m;
    number adjoint[MOST_CELLS];
    for (int64_t n = 0; n < b * m; n++)
      adjoint[n % b * m + n / b] = conjugated(B[n]);
    if (level->aggregate[i] != LEFT_OUT)
      add_product(grams + level->aggregate[i] * m * m, adjoint, B, m, b, m);
  }
}

/* Far from the origin, a rotation is nearly a translation, so the common basis is no good for a
 * cycle. */
SHAPED static spmv_status find_bases(struct prolonging *on, struct level *next) {
  const struct level *level = on->level;
  const int64_t m = level->modes;
  free(next->B);
  number *grams = next->B = allocate_zeroed(level->aggregates * m * m, sizeof *grams);
  if (!grams || !(on->to_basis = allocate(level->aggregates * m * m, sizeof *on->to_basis)))
    return SPMV_ERROR_MEMORY;
  WITH_SHAPE(level->A.height, m, add_grams, level, grams);
  for (int64_t c = 0; c < level->aggregates; c++)
    factor_gram(grams + c * m * m, on->to_basis + c * m * m, m);
  return SPMV_OK;
}

/* ---- A row ---- */

/* These two sum row i of A T, up to the entry `end`. The part for the node's own aggregate goes to
 * `own`, and the others to the accumulator, whose length is returned. `factor` is -omega D^-1. */

/* A scalar row's weak links are lumped, and D is then at least half of its 1-norm, so that no
 * eigenvalue is needed. */
INLINE int64_t sum_scalars(const struct level *level, int64_t i, int64_t end,
                           struct accumulator row, number *own, number *factor) {
  const number *values = level->A.values, *B = level->B,
               inverse = ((const number *)level->inverse_diagonal)[i];
  const int32_t home = level->aggregate[i], *columns = level->A.columns;
  const float least = STRONG_SHARE * level->strongest[i];
  number lumped = 0, whole = 0;
  double strong = 0;
  int64_t length = 0;
  for (int64_t first = level->A.offsets[i]; first < end; first += 64) {
    uint64_t leaving = 0;
    for (int64_t k = first, stop = smaller(first + 64, end); k < stop; k++) {
      const int64_t j = columns[k];
      const number term = B ? values[k] * B[j] : values[k];
      const bool is_strong = level->weights[k] >= least;
      leaving |= (uint64_t)(is_strong & (level->aggregate[j] != home)) << (k - first);
      whole += term;
      const number kept = one_if(is_strong) * term;
      lumped += term - kept;
      strong += size_of(&kept, 1);
    }
    for (; leaving; leaving &= leaving - 1) {
      const int64_t k = first + __builtin_ctzll(leaving), j = columns[k];
      const number term = B ? values[k] * B[j] : values[k];
      const int32_t c = level->aggregate[j] + 1;
      ((number *)row.cells)[c] += term;
      whole -= term;
      length = touch(row, length, c);
    }
  }
  const double omega = level->convects ? convecting_omega : scalar_omega,
               size = size_of(&lumped, 1),
               D = (size > strong ? size : strong) * size_of(&inverse, 1);
  *own = whole;
  *factor = (D > 0 ? -omega * (B ? size_of(B + i, 1) : 1) / D : 0) * inverse;
  return length;
}

INLINE int64_t sum_blocks(const struct level *level, int64_t i, int64_t end, struct accumulator row,
                          number *own, number *factor, int64_t b, int64_t m) {
  const number *values = level->A.values, *B = level->B;
  const int32_t home = level->aggregate[i] + 1;
  int64_t length = 0;
  row.touched[home] = true;
  for (int64_t k = level->A.offsets[i]; k < end; k++) {
    const int64_t j = level->A.columns[k];
    const int32_t c = level->aggregate[j] + 1;
    length = touch(row, length, c);
    if (B)
      add_product((number *)row.cells + c * b * m, values + k * b * b, B + j * b * m, b, b, m);
    else
      add_multiple((number *)row.cells + c * b * b, 1, values + k * b * b, b * b);
  }
  take_cell(own, row, home, b * m);
  for (int64_t n = 0; n < b * b; n++)
    factor[n] = -block_omega * ((const number *)level->inverse_diagonal)[i * b * b + n];
  return length;
}

/* A key has the leading bits of a block's size, and then its place in the list, so that the first
 * of equal blocks has the greatest. The few greatest keys are kept in descending order, with no
 * branch. */
INLINE void rank(uint64_t *greatest, double size, int64_t place, bool counts) {
  uint64_t key = 0;
  memcpy(&key, &size, sizeof key);
  key = ((key | UINT32_MAX) - (uint64_t)place) & -(uint64_t)counts;
  UNROLLED
  for (int n = 0; n < ROW_BLOCKS - 1; n++) {
    const uint64_t held = greatest[n];
    greatest[n] = held > key ? held : key;
    key = held > key ? key : held;
  }
}

/* Turns the sums into blocks of P, and moves the largest to `blocks`, after the node's own. Returns
 * how many that then has, and sets `rest` to the sum of the others. */
INLINE int64_t choose_blocks(const number *factor, double least, struct accumulator row,
                             int64_t length, int32_t *columns, number *blocks, number *rest,
                             int64_t b, int64_t m) {
  number *cells = row.cells, block[MOST_CELLS];
  uint64_t greatest[ROW_BLOCKS - 1] = {0};
  int64_t count = 1;
  clear(cells, b * m);
  clear(rest, b * m);
  for (int64_t n = 0; n < length; n++) {
    number *cell = cells + row.list[n] * b * m;
    clear(block, b * m);
    add_product(block, factor, cell, b, b, m);
    copy(cell, block, b * m);
    const double size = size_of(block, b * m);
    const bool is_column = row.list[n] != LEFT_OUT + 1;
    count += (size > least + DBL_MIN) & is_column;
    rank(greatest, size, n, is_column);
  }
  count = smaller(count, ROW_BLOCKS);
  row.list[length] = 0; /* A spare place takes the cell of the nodes left out, which is zero. */
  for (int64_t n = 1; n < ROW_BLOCKS; n++) {
    const int64_t c =
        row.list[n < count ? (int64_t)(UINT32_MAX - (uint32_t)greatest[n - 1]) : length];
    columns[n] = (int32_t)(c - 1);
    take_cell(blocks + n * b * m, row, c, b * m);
  }
  for (int64_t n = 0; n < length; n++) {
    take_cell(block, row, row.list[n], b * m);
    add_multiple(rest, 1, block, b * m);
  }
  return count;
}

/* Writes node i's row, where there is room for ROW_BLOCKS, and returns its length. What is dropped
 * is shared among the blocks that are kept, by their sizes. */
INLINE int64_t prolong_node(const struct prolonging *on, const struct level *level, int64_t i,
                            struct accumulator row, const number *T, int32_t *columns,
                            number *values, int64_t b, int64_t m) {
  number own[MOST_CELLS], factor[MOST_CELLS], rest[MOST_CELLS], blocks[ROW_BLOCKS * MOST_CELLS];
  const int64_t end = level->A.offsets[i + on->smooths],
                length = b * m == 1 ? sum_scalars(level, i, end, row, own, factor)
                                    : sum_blocks(level, i, end, row, own, factor, b, m),
                count = choose_blocks(factor, least_kept * size_of(T, b * m), row, length, columns,
                                      blocks, rest, b, m);
  columns[0] = level->aggregate[i];
  copy(blocks, T, b * m);
  add_product(blocks, factor, own, b, b, m);
  double sizes[ROW_BLOCKS], total = DBL_MIN;
  UNROLLED
  for (int64_t n = 0; n < ROW_BLOCKS; n++)
    total += sizes[n] = size_of(blocks + n * b * m, b * m);
  const double reciprocal = 1 / total;
  for (int64_t n = 0; n < (m == 1 ? ROW_BLOCKS : count); n++) {
    number *block = blocks + n * b * m, *to = values + n * b * m;
    add_multiple(block, sizes[n] * reciprocal, rest, b * m);
    if (m > 1 && on->to_basis) {
      clear(to, b * m);
      add_product(to, block, on->to_basis + columns[n] * m * m, b, m, m);
    } else {
      copy(to, block, b * m);
    }
  }
  return count;
}

INLINE void prolong_rows(const struct prolonging *on, struct piece *piece, int thread, int64_t b,
                         int64_t m) {
  const struct level level = *on->level;
  const size_t room = (size_t)(piece->end - piece->first) * ROW_BLOCKS;
  int32_t *columns = buffer_extend(&piece->columns, room * sizeof *columns);
  number *values = buffer_extend(&piece->values, room * block_bytes(&level.P)),
         identity[MOST_CELLS] = {0};
  if (!columns || !values)
    return;
  const struct accumulator row = accumulator_of(&on->accumulators, thread);
  for (int64_t u = 0; u < b; u++)
    identity[u * b + u] = 1;
  int64_t count = 0;
  for (int64_t i = piece->first; i < piece->end; level.P.offsets[++i] = (int32_t)count)
    if (level.aggregate[i] != LEFT_OUT)
      count +=
          prolong_node(on, &level, i, row, level.B ? (const number *)level.B + i * b * m : identity,
                       columns + count, values + count * b * m, b, m);
  piece->columns.size = (size_t)count * sizeof *columns;
  piece->values.size = (size_t)count * block_bytes(&level.P);
}

SHAPED static void prolong_piece(void *context, struct piece *piece, int thread) {
  const struct prolonging *on = context;
  WITH_SHAPE(on->level->P.height, on->level->P.width, prolong_rows, on, piece, thread);
}

static spmv_status prolong(struct prolonging *on, struct level *level, int wanted) {
  const struct blocks *A = &level->A;
  const int threads = threads_to_accumulate(wanted, level->aggregates, work_of(A));
  const int64_t most = smaller(A->rows * (on->smooths ? ROW_BLOCKS : 1), INT32_MAX);
  blocks_free(&level->P);
  level->P = (struct blocks){A->rows, level->aggregates, A->height, level->modes, FLAGS};
  TRY(blocks_allocate(&level->P, most));
  TRY(accumulators_open(&on->accumulators, threads, level->aggregates + 1, block_bytes(&level->P)));
  if (level->B && level->modes > 1)
    TRY(find_bases(on, level + 1));
  return fill_by_pieces(&level->P, most, work_of(A), threads, prolong_piece, on);
}

static spmv_status prolongator(struct level *level, bool smooths, int threads) {
  struct prolonging on = {level, smooths};
  const spmv_status status = prolong(&on, level, threads);
  accumulators_free(&on.accumulators);
  free(on.to_basis);
  return status;
}
