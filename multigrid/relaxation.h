/* Gauss-Seidel relaxation of one level, by nodes, with threads.
 *
 * The nodes are cut into stretches, which are coloured so that no two of one colour are linked. A
 * relaxation takes the colours in turn, so it is exact, and does not depend on the number of
 * threads. A row's links are split by whether their nodes come earlier or later. Relaxing from zero
 * needs only the first kind, and the residual after it only the second, so the two together cost
 * one product. */
#ifndef SPMV_MULTIGRID_RELAXATION_H
#define SPMV_MULTIGRID_RELAXATION_H

#include "multigrid/level.h"

enum { MOST_STRETCHES = 64 };

struct colouring {
  int shift; /* A stretch has 2^shift nodes. */
  int stretches, colours;
  uint8_t colour[MOST_STRETCHES];
};

/* A is general CSR, whose nodes have `side` rows. */
struct colouring colour_stretches(const spmv_matrix *A, int side, int threads);

/* A level's matrix, split as above. It owns all that it points to, and a zeroed struct is empty.
 *
 * Each stretch has a range of the links. The earlier ones fill it from the front, and the later
 * ones from the back. With s as node i's stretch, its earlier links are from earlier[i + s] to
 * earlier[i + s + 1], and its later ones from later[i + s + 1] to later[i + s]. A link's value is
 * negated, and its column is counted from its row.
 *
 * A scalar's links to the next nodes of its stretch are kept apart. Each row waits for the one just
 * before it, which can then stay in a register. */
struct splitting {
  struct colouring colouring;
  int64_t work;
  int64_t starts[MOST_STRETCHES + 1]; /* of the ranges, each of which has one spare place */
  struct blocks links;                /* Its offsets are `earlier`. */
  int32_t *later;
  void *inverse_diagonal;
  void *below, *above; /* the links to nodes i - 1 and i + 1, or NULL for blocks */
};

static inline int64_t end_of_stretch(const struct splitting *splitting, int64_t stretch) {
  return smaller((stretch + 1) << splitting->colouring.shift, splitting->links.rows);
}

/* For the level's matrix times `unit`, in this type. It keeps its arrays if it already has them. */
spmv_status split_level(struct splitting *splitting, const struct level *level, unsigned type,
                        double unit, int threads);
void splitting_free(struct splitting *splitting);

/* The functions below take `width` vectors, which is 1, or LANES for the blocks of lanes.h. */

/* Improves x towards A^-1 b, or starts it from zero. If `change` is set, it gets what was added to
 * x. */
struct relaxation {
  const void *b;
  void *x, *change;
  bool from_zero, backward;
};

void relax_level(const struct splitting *splitting, const struct relaxation *relaxation, int width,
                 int threads);

/* The residual after a forward relaxation that made this change. */
void residual_after(const struct splitting *splitting, const void *change, void *residual,
                    int width, int threads);

/* y = M x, or y += M x. M's columns and values must allow a SIMD load past their ends. */
void multiply_blocks(const struct blocks *M, const void *x, void *y, bool adds, int width,
                     int threads);

/* ---- The arithmetic. The build includes relaxation_of_type.h once for each type of value. ---- */

struct relaxation_functions {
  void (*pack)(const struct splitting *splitting, const struct level *level, double unit,
               int64_t stretch);
  void (*relax)(const struct splitting *splitting, const struct relaxation *relaxation,
                int64_t stretch);
  void (*residual)(const struct splitting *splitting, const void *change, void *residual,
                   int64_t stretch);
  void (*multiply)(const struct blocks *M, const void *x, void *y, bool adds, int64_t first,
                   int64_t end);
};

extern const struct relaxation_functions *const relaxation_functions[4];

#endif
