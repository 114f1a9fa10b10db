/* P = (I - omega D^-1 A) T, where row i of T is B's block for node i, in the column of its
 * aggregate.
 *
 * Every aggregate has the same basis until the end, so a row of P reproduces the near null space if
 * its blocks have the right sum. That lets a weak link, or a small block of P, be added to any
 * other. */
#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "matrix/accumulator.h"
#include "multigrid/level.h"
#include "multigrid/shapes.h"

/* omega is about 1.5 over the top eigenvalue of D^-1 A. That is at most 2 for scalars, as sum_row
 * explains, and about 2.5 for the blocks of elasticity. */
static const double scalar_omega = 0.75, block_omega = 0.6;

/* Under convection, more than this makes coarse rows that outweigh their diagonals. */
static const double convecting_omega = 2.0 / 3;

/* A block of P that is smaller than this share of T's is dropped. So a hub's row keeps only its
 * own. */
static const double least_kept = 0.04;

struct prolonging {
  const struct level *level;
  int width;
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
VECTORISED static spmv_status find_bases(struct prolonging *on, struct level *next) {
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

/* Sums row i of A T by aggregates, with the node's own first. Returns how many there are, and sets
 * `factor` to -omega D^-1. A scalar row's weak links are lumped, and D is then at least half of its
 * 1-norm, so that no eigenvalue is needed. */
INLINE int64_t sum_row(const struct prolonging *on, const struct level *level, int64_t i,
                       struct accumulator row, number *factor, int64_t b, int64_t m) {
  const number *values = level->A.values, *B = level->B,
               *inverse = (const number *)level->inverse_diagonal + i * b * b;
  const int32_t own = level->aggregate[i];
  const float least = STRONG_SHARE * level->strongest[i];
  int64_t length = touch(row, 0, own + 1);
  number *cells = row.cells, lumped = 0;
  double strong = 0;
  for (int64_t k = level->A.offsets[i], end = on->width > 1 ? level->A.offsets[i + 1] : k; k < end;
       k++) {
    const int64_t j = level->A.columns[k];
    const int32_t is_strong = b * m > 1 || level->weights[k] >= least,
                  c = 1 + own + (-is_strong & (level->aggregate[j] - own));
    length = touch(row, length, c);
    if (m == 1 && b == 1) {
      const number term = values[k] * (B ? B[j] : 1);
      cells[c] += term;
      lumped += (1 - is_strong) * term;
      strong += is_strong * size_of(&term, 1);
    } else if (B) {
      add_product(cells + c * b * m, values + k * b * b, B + j * b * m, b, b, m);
    } else {
      add_multiple(cells + c * b * b, 1, values + k * b * b, b * b);
    }
  }
  double scale = m > 1 || b > 1    ? -block_omega
                 : level->convects ? -convecting_omega
                                   : -scalar_omega;
  if (m == 1 && b == 1) {
    const double size = size_of(&lumped, 1),
                 D = (size > strong ? size : strong) * size_of(inverse, 1);
    scale = D > 0 ? scale * (B ? size_of(B + i, 1) : 1) / D : 0;
  }
  for (int64_t n = 0; n < b * b; n++)
    factor[n] = scale * inverse[n];
  return length;
}

/* The blocks of one row that are kept. The first is for the node's own aggregate, and the rest are
 * in descending order of size. There is room for one more, which is then dropped. */
struct kept {
  int64_t count;
  int32_t column[ROW_BLOCKS + 1];
  double size[ROW_BLOCKS + 1];
};

INLINE void keep(struct kept *kept, int32_t column, double size, int64_t width) {
  int64_t at = kept->count;
  for (; at > 1 && kept->size[at - 1] < size; at--) {
    kept->column[at] = kept->column[at - 1];
    kept->size[at] = kept->size[at - 1];
  }
  kept->column[at] = column;
  kept->size[at] = size;
  kept->count += kept->count < width;
}

/* Turns the sums into blocks of P, and chooses which to keep. Sets `rest` to the sum of the others.
 */
INLINE void choose_blocks(const struct prolonging *on, const number *T, const number *factor,
                          struct accumulator row, int64_t length, struct kept *kept, number *rest,
                          int64_t b, int64_t m) {
  const double least = least_kept * size_of(T, b * m);
  number *cells = row.cells, block[MOST_CELLS];
  clear(cells, b * m);
  clear(rest, b * m);
  kept->count = 0;
  for (int64_t n = 0; n < length; n++) {
    number *cell = cells + row.list[n] * b * m;
    if (n)
      clear(block, b * m);
    else
      copy(block, T, b * m);
    add_product(block, factor, cell, b, b, m);
    copy(cell, block, b * m);
    add_multiple(rest, 1, block, b * m);
    const double size = size_of(block, b * m);
    if (n == 0 || size > least)
      keep(kept, row.list[n], size, on->width);
  }
  for (int64_t n = 0; n < kept->count; n++)
    add_multiple(rest, -1, cells + kept->column[n] * b * m, b * m);
}

INLINE void prolong_rows(const struct prolonging *on, int64_t first, int64_t end, int thread,
                         int64_t b, int64_t m) {
  const struct level level = *on->level;
  const struct accumulator row = accumulator_of(&on->accumulators, thread);
  number *cells = row.cells, identity[MOST_CELLS] = {0}, factor[MOST_CELLS], rest[MOST_CELLS];
  for (int64_t u = 0; u < b; u++)
    identity[u * b + u] = 1;
  for (int64_t i = first; i < end; i++) {
    int32_t *columns = level.P.columns + i * on->width;
    number *blocks = (number *)level.P.values + i * on->width * b * m;
    level.P.offsets[i + 1] = (int32_t)((i + 1) * on->width);
    for (int64_t n = 0; n < on->width; n++) {
      columns[n] = (int32_t)level.aggregates;
      clear(blocks + n * b * m, b * m);
    }
    if (level.aggregate[i] == LEFT_OUT)
      continue;
    struct kept kept;
    const int64_t length = sum_row(on, &level, i, row, factor, b, m);
    choose_blocks(on, level.B ? (const number *)level.B + i * b * m : identity, factor, row, length,
                  &kept, rest, b, m);
    double total = DBL_MIN;
    for (int64_t n = 0; n < kept.count; n++)
      total += kept.size[n];
    for (int64_t n = 0; n < kept.count; n++) {
      number *cell = cells + kept.column[n] * b * m;
      columns[n] = kept.column[n] - 1;
      add_multiple(cell, kept.size[n] / total, rest, b * m);
      if (m > 1 && on->to_basis)
        add_product(blocks + n * b * m, cell, on->to_basis + columns[n] * m * m, b, m, m);
      else
        copy(blocks + n * b * m, cell, b * m);
    }
    for (int64_t n = 0; n < length; n++) {
      row.touched[row.list[n]] = false;
      clear(cells + row.list[n] * b * m, b * m);
    }
  }
}

VECTORISED static void prolong_range(void *context, int64_t first, int64_t end, int thread) {
  const struct prolonging *on = context;
  WITH_SHAPE(on->level->P.height, on->level->P.width, prolong_rows, on, first, end, thread);
}

static spmv_status prolong(struct prolonging *on, struct level *level, int wanted) {
  const int threads = threads_to_accumulate(wanted, level->aggregates, work_of(&level->A));
  blocks_free(&level->P);
  level->P =
      (struct blocks){level->A.rows, level->aggregates, level->A.height, level->modes, FLAGS};
  TRY(blocks_allocate(&level->P, level->A.rows * on->width));
  TRY(accumulators_open(&on->accumulators, threads, level->aggregates + 1, block_bytes(&level->P)));
  if (level->B && level->modes > 1)
    TRY(find_bases(on, level + 1));
  parallel_ranges(level->A.rows, threads, prolong_range, on);
  return SPMV_OK;
}

static spmv_status prolongator(struct level *level, int width, int threads) {
  struct prolonging on = {level, width};
  const spmv_status status = prolong(&on, level, threads);
  accumulators_free(&on.accumulators);
  free(on.to_basis);
  return status;
}
