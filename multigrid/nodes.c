#include "multigrid/nodes.h"

#include "matrix/number.h"
#include "matrix/sample.h"

enum { SAMPLES = 48, MOST_NODE_SIDE = 6, LONGEST_READ = 1024 };

/* A set of nodes, hashed to 256 bits. */
struct neighbours {
  uint64_t bits[4];
};

static int add_neighbours(struct neighbours *all, const spmv_matrix *A, int64_t row, int side) {
  struct neighbours own = {0};
  int count = 0;
  for (int64_t k = row_begin(A, row), end = k + smaller(row_length(A, row), LONGEST_READ); k < end;
       k++) {
    const uint32_t hash = (uint32_t)column_of(A, k) / (uint32_t)side * 2654435761U >> 24;
    own.bits[hash / 64] |= (uint64_t)1 << hash % 64;
  }
  for (int word = 0; word < COUNT_OF(own.bits); word++) {
    all->bits[word] |= own.bits[word];
    count += __builtin_popcountll(own.bits[word]);
  }
  return count;
}

/* Each row of a node reaches nearly all the nodes that any of them does. That holds even if zeros
 * were dropped, or if one of its unknowns is fixed. If it does hold, this returns how full the
 * node's blocks are, and otherwise 0. */
static double fill_of_node(const spmv_matrix *A, int64_t node, int side) {
  struct neighbours all = {0};
  int64_t reached = 0, rows = 0, entries = 0, whole = 0;
  for (int64_t row = node * side; row < (node + 1) * side; row++)
    if (row_length(A, row) > 1) {
      reached += add_neighbours(&all, A, row, side);
      entries += row_length(A, row);
      rows++;
    }
  for (int word = 0; word < COUNT_OF(all.bits); word++)
    whole += __builtin_popcountll(all.bits[word]);
  return rows > 1 && 8 * reached >= 7 * rows * whole
             ? (double)entries / (double)(rows * whole * side)
             : 0;
}

/* A node of six is also two of three, so the larger is taken unless its blocks are clearly emptier.
 */
int find_node_side(const spmv_matrix *A) {
  int best = 1;
  double fullest = 0;
  for (int side = 2; side <= MOST_NODE_SIDE && A->entries >= SAMPLES; side++) {
    int misses = A->rows % side ? SAMPLES : 0;
    double fill = 0;
    for (int s = 0; s < SAMPLES && 4 * misses < SAMPLES; s++) {
      const double own =
          fill_of_node(A, row_of_entry(A, sample_position(A->entries, SAMPLES, s)) / side, side);
      misses += own == 0;
      fill += own;
    }
    if (4 * misses < SAMPLES && fill > 0.9 * fullest) {
      best = side;
      fullest = fill;
    }
  }
  return best;
}

static double complex element(const spmv_matrix *A, int64_t row, int64_t column) {
  double complex sum = 0;
  for (int64_t k = row_begin(A, row), end = row_begin(A, row + 1); k < end; k++)
    if (column_of(A, k) == column)
      sum += number_at(A->values, A->flags, k);
  return sum;
}

static bool fixes_its_unknown(const spmv_matrix *A, int64_t row) {
  for (int64_t k = row_begin(A, row); k < row_begin(A, row + 1); k++)
    if (column_of(A, k) != row && number_at(A->values, A->flags, k) != 0)
      return false;
  return true;
}

/* Each pair is measured against its two diagonal elements, so that no few large ones decide. */
double sampled_asymmetry(const spmv_matrix *A) {
  const int64_t samples = smaller(4 * (int64_t)SAMPLES, A->entries);
  double odd = 0, whole = 0;
  for (int64_t s = 0; s < samples; s++) {
    const int64_t k = sample_position(A->entries, samples, s), i = row_of_entry(A, k),
                  j = column_of(A, k);
    if (i == j || row_length(A, i) + row_length(A, j) > 16 * (int64_t)LONGEST_READ)
      continue;
    const double complex a = element(A, i, j), mirror = conj(element(A, j, i));
    const double size = magnitude_of(a) + magnitude_of(mirror),
                 unit = size + magnitude_of(element(A, i, i)) + magnitude_of(element(A, j, j));
    if (size > 0 && (mirror != 0 || !fixes_its_unknown(A, j))) {
      odd += magnitude_of(a - mirror) / unit;
      whole += size / unit;
    }
  }
  return whole > 0 ? odd / whole : 0;
}
