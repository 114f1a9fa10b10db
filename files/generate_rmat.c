/* R-MAT graphs (Chakrabarti, Zhan and Faloutsos, 2004) with Graph 500's probabilities. Nodes are
 * shuffled, so that their numbers say nothing of their degrees, and repeated edges are dropped. */
#include "base/error.h"
#include "base/memory.h"
#include "files/generate.h"
#include "files/triplets.h"

enum { MOST_SCALE = 30 };

/* Picks a quadrant of the adjacency matrix at each scale: 57%, 19%, 19% and 5%. */
static void draw_edge(uint64_t *state, int64_t scale, int64_t *from, int64_t *to) {
  *from = *to = 0;
  for (int bit = 0; bit < scale; bit++) {
    double chance = random_unit(state);
    int quadrant = (chance >= 0.57) + (chance >= 0.76) + (chance >= 0.95);
    *from = 2 * *from + quadrant / 2;
    *to = 2 * *to + quadrant % 2;
  }
}

static void drop_repeats(spmv_matrix *A) {
  int32_t *columns = (int32_t *)A->columns;
  double *values = (double *)A->values;
  int64_t kept = 0, k = 0;
  A->longest = 0;
  for (int64_t i = 0; i < A->rows; i++) {
    for (int64_t first = kept, end = row_begin(A, i + 1); k < end; k++)
      if (kept == first || columns[k] != columns[kept - 1]) {
        columns[kept] = columns[k];
        values[kept++] = values[k];
      }
    set_row_begin(A, i + 1, kept);
  }
  A->entries = kept;
}

spmv_matrix *generate_rmat(const struct generator_spec *spec) {
  int64_t scale = spec->extents[0];
  if (scale > MOST_SCALE) {
    record_failure(SPMV_ERROR_ARGUMENT,
                   "the scale is the power of two of the node count, and at most %d", MOST_SCALE);
    return NULL;
  }
  int64_t nodes = (int64_t)1 << scale, edges = nodes * spec->degree;
  int32_t *label = matrix_check_room(nodes, nodes, (double)edges, 0)
                       ? NULL
                       : allocate_zeroed(nodes, sizeof *label);
  if (!label)
    return NULL;
  uint64_t state = (uint64_t)spec->seed;
  for (int64_t i = 0; i < nodes; i++) {
    int64_t j = random_below(&state, i + 1);
    label[i] = label[j];
    label[j] = (int32_t)i;
  }
  struct triplets triplets = {.flags = spec->weights == WEIGHTS_SYMMETRIC ? SPMV_SYMMETRIC : 0};
  for (int64_t k = 0; k < (triplets.flags ? edges / 2 : edges); k++) {
    int64_t from = 0, to = 0;
    draw_edge(&state, scale, &from, &to);
    triplets_add(&triplets, label[from], label[to], (double[2]){coupling(spec, from, to)});
  }
  free(label);
  spmv_matrix *A = triplets_finish(&triplets, nodes, nodes);
  if (A)
    drop_repeats(A);
  return A;
}
