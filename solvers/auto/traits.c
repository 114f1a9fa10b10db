#include "solvers/auto/traits.h"

#include "base/memory.h"
#include "matrix/number.h"
#include "matrix/sample.h"
#include "multigrid/nodes.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_SAMPLES = 64, MOST_SAMPLES = 256, WIDEST_NARROW = 8, FEWEST_ITERATED_ROWS = 48 };

/* The sum of a row is this share of its diagonal where CG with Jacobi's preconditioner takes about
 * as long as multigrid. */
static const double diffusive_sum = 0.004;

/* Scaling by a diagonal that varies by this share saves fewer iterations than it costs. */
static const double negligible_change = 0.2;

/* Whether the graph has no cycle, as under upwind transport. The search is depth-first, so it soon
 * ends if there is one. */
static bool is_triangular(const spmv_matrix *A) {
  enum { UNSEEN, ON_PATH, DONE };
  struct visit {
    int32_t row, links_seen;
  } *path = allocate(A->rows, sizeof *path);
  char *state = allocate_zeroed(A->rows, 1);
  bool has_cycle = !path || !state;
  for (int32_t start = 0; !has_cycle && start < A->rows; start++) {
    path[0] = (struct visit){start};
    for (int64_t depth = state[start] == UNSEEN; !has_cycle && depth > 0;) {
      struct visit *at = &path[depth - 1];
      state[at->row] = at->links_seen < row_length(A, at->row) ? ON_PATH : DONE;
      if (state[at->row] == DONE) {
        depth--;
        continue;
      }
      const int64_t next = column_of(A, row_begin(A, at->row) + at->links_seen++);
      has_cycle = state[next] == ON_PATH && next != at->row;
      if (state[next] == UNSEEN)
        path[depth++] = (struct visit){(int32_t)next};
    }
  }
  free(path);
  free(state);
  return !has_cycle;
}

/* Whether row i has the columns of the one before, as within a node, or the next ones, as in a
 * grid.
 */
static bool follows_row_before(const spmv_matrix *A, int64_t i) {
  const int64_t length = row_length(A, i);
  bool follows = i > 0 && row_length(A, i - 1) == length;
  for (int64_t k = row_begin(A, i); follows && k < row_begin(A, i + 1); k++)
    follows = (uint64_t)(column_of(A, k) - column_of(A, k - length)) <= 1;
  return follows;
}

/* The row of a typical entry is several times as long as the mean. */
static bool has_hubs(const spmv_matrix *A) {
  enum { ENTRY_SAMPLES = 32, TIMES_MEAN = 3 };
  const int64_t samples = smaller(ENTRY_SAMPLES, A->entries);
  double lengths = 0;
  for (int64_t s = 0; s < samples; s++)
    lengths += (double)row_length(A, row_of_entry(A, sample_position(A->entries, samples, s)));
  return lengths * (double)A->rows > TIMES_MEAN * (double)(samples * A->entries);
}

struct traits sample_traits(const spmv_matrix *A) {
  const int64_t samples = smaller(clamp(A->rows / 8, FEWEST_SAMPLES, MOST_SAMPLES), A->rows);
  struct traits traits = {sampled_asymmetry(A) < NOTABLE_ASYMMETRY, true, true, true};
  double complex first = 0, usual = 0;
  int64_t reach = 0, balanced = 0, opposed = 0, followers = 0, linked = 0;
  for (int64_t s = 0; s < samples; s++) {
    const int64_t i = sample_position(A->rows, samples, s);
    double complex diagonal = 0, sum = 0;
    int64_t positive = 0, negative = 0;
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++) {
      sum += number_at(A->values, A->flags, k);
      diagonal += column_of(A, k) == i ? number_at(A->values, A->flags, k) : 0;
      positive += real_at(A->values, A->flags, k * components(A->flags)) > 0;
      negative += real_at(A->values, A->flags, k * components(A->flags)) < 0;
      reach = larger(reach, llabs(column_of(A, k) - i));
    }
    if (sum == diagonal && (diagonal != 0 || row_length(A, i) < 2))
      continue; /* A row that is empty, or that only fixes its own unknown, says nothing of the
                   rest. */
    first = linked++ ? first : diagonal;
    traits.has_diagonal &= diagonal != 0;
    traits.one_sign &= fabs(cimag(diagonal)) <= 1e-6 * fabs(creal(diagonal)) && diagonal != 0 &&
                       (creal(diagonal) > 0) == (creal(first) > 0);
    traits.hermitian &= fabs(cimag(diagonal)) <= 1e-6 * fabs(creal(diagonal));
    usual = usual == 0 ? diagonal : usual;
    traits.constant_diagonal &=
        diagonal == 0 || magnitude_of(diagonal - usual) <= negligible_change * magnitude_of(usual);
    followers += follows_row_before(A, i);
    opposed += (creal(diagonal) > 0 ? positive : negative) == 1;
    balanced += magnitude_of(sum) < diffusive_sum * magnitude_of(diagonal);
  }
  traits.constant_diagonal &= linked > 0;
  traits.diffusive = traits.has_diagonal && 3 * balanced > 2 * linked;
  traits.has_opposite_links = 3 * opposed > 2 * linked;
  traits.is_scattered = 4 * followers < linked;
  traits.is_long = A->rows >= DEEP * reach;
  traits.has_hubs = has_hubs(A);
  traits.factors_cheaply = A->rows < FEWEST_ITERATED_ROWS ||
                           (reach <= WIDEST_NARROW && traits.diffusive) ||
                           (!traits.hermitian && traits.has_diagonal && is_triangular(A));
  return traits;
}
