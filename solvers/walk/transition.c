#include "solvers/walk/transition.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"

#include <inttypes.h>
#include <math.h>

enum { DEGREE_CLASSES = 33 };

/* Sums the weights that leave each node, and refuses any that is negative or not finite. */
static spmv_status add_weights(const spmv_matrix *A, double *totals) {
  for (int64_t i = 0; i < A->rows; i++) {
    double total = 0;
    for (int64_t k = row_begin(A, i), end = row_begin(A, i + 1); k < end; k++) {
      const double weight = ((const double *)A->values)[k];
      total += weight;
      if (!(weight >= 0 && isfinite(total)))
        return FAIL(SPMV_ERROR_MATRIX,
                    "the edge from node %" PRId64 " to node %" PRId64
                    ", counting from 1, has the %s weight %g",
                    i + 1, column_of(A, k) + 1, weight < 0 ? "negative" : "unusable", weight);
    }
    totals[i] = total;
  }
  return SPMV_OK;
}

static int class_of(const spmv_matrix *A, int64_t i) {
  return DEGREE_CLASSES - 1 -
         (int)smaller(bit_length((uint64_t)row_length(A, i)), DEGREE_CLASSES - 1);
}

/* Sorts the nodes by the power of two of their degree, largest first. */
static void order_nodes(const spmv_matrix *A, int32_t *position, int32_t *node) {
  int64_t next[DEGREE_CLASSES + 1] = {0};
  for (int64_t i = 0; i < A->rows; i++)
    next[class_of(A, i) + 1]++;
  for (int c = 0; c < DEGREE_CLASSES; c++)
    next[c + 1] += next[c];
  for (int64_t i = 0; i < A->rows; i++)
    node[position[i] = (int32_t)next[class_of(A, i)]++] = (int32_t)i;
}

/* Transposes rows first to last of the graph. Without W, it counts the entries of each row of W in
 * `next`. With W, it stores each entry where `next` says. Both arrays are written at scattered
 * places, so they are prefetched. */
static void sweep(const spmv_matrix *given, const double *totals, const int32_t *position,
                  int64_t first, int64_t last, int64_t *next, spmv_matrix *W) {
  enum { AHEAD = 16 };
  const spmv_matrix view = {.flags = given->flags,
                            .offsets = given->offsets,
                            .columns = given->columns},
                    *A = &view;
  const int64_t n = given->rows, far = given->entries - 2 * AHEAD;
  const double *weights = given->values;
  int32_t *columns = W ? (int32_t *)W->columns : NULL;
  double *values = W ? (double *)W->values : NULL;
  for (int64_t i = first; i < last; i++) {
    const bool stuck = totals[i] == 0;
    for (int64_t k = row_begin(A, i), end = stuck ? k + 1 : row_begin(A, i + 1); k < end; k++) {
      const int64_t at = next[stuck ? n : column_of(A, k)]++;
      if (k < far)
        __builtin_prefetch(next + column_of(A, k + 2 * AHEAD), 1);
      if (!W)
        continue;
      if (k < far) {
        __builtin_prefetch(columns + next[column_of(A, k + AHEAD)], 1);
        __builtin_prefetch(values + next[column_of(A, k + AHEAD)], 1);
      }
      columns[at] = position[i];
      values[at] = stuck ? 1 : weights[k] / totals[i];
    }
  }
}

struct sweeps {
  const spmv_matrix *graph;
  const double *totals;
  const int32_t *position;
  int64_t *next;
  spmv_matrix *transition; /* NULL while the entries are only counted */
};

static void sweep_half(void *context, int64_t half, int thread) {
  const struct sweeps *on = context;
  const spmv_matrix *A = on->graph;
  const int64_t middle = row_of_entry(A, A->entries / 2);
  (void)thread;
  sweep(A, on->totals, on->position, half ? middle : 0, half ? A->rows : middle,
        on->next + half * (A->rows + 1), on->transition);
}

/* The graph is always cut in two, so that the order within a row of W does not depend on the number
 * of threads. */
static spmv_matrix *transpose(const spmv_matrix *A, const double *totals, const int32_t *position,
                              const int32_t *node, int64_t threads) {
  enum { SHARES = 2 };
  const int64_t n = A->rows;
  int64_t *next = allocate_zeroed(SHARES * (n + 1), sizeof *next), entries = 0;

  for (int64_t i = 0; i < n; i++)
    entries += totals[i] == 0 ? 1 : row_length(A, i);
  spmv_matrix *W = next ? matrix_allocate(n + 1, n, entries, 0) : NULL;
  for (int placing = 0; W && placing < 2; placing++) {
    parallel_for(SHARES, (int)smaller(SHARES, threads_for_pass(threads, A->entries)), sweep_half,
                 &(struct sweeps){A, totals, position, next, placing ? W : NULL});
    set_row_begin(W, 0, 0);
    for (int64_t row = 0, at = 0; !placing && row <= n; row++) {
      for (int share = 0; share < SHARES; share++) {
        int64_t *own = &next[share * (n + 1) + (row < n ? node[row] : n)];
        at += *own;
        *own = at - *own;
      }
      set_row_begin(W, row + 1, at);
    }
  }
  free(next);
  return W;
}

spmv_matrix *transition_of(const spmv_matrix *A, int32_t *position, int64_t threads) {
  double *totals = allocate(A->rows, sizeof *totals);
  int32_t *node = allocate(A->rows, sizeof *node);
  spmv_matrix *W = NULL;
  if (totals && node && !add_weights(A, totals)) {
    order_nodes(A, position, node);
    W = transpose(A, totals, position, node, threads);
  }
  free(totals);
  free(node);
  return W;
}
