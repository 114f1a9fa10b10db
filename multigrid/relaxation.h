/* Gauss-Seidel sweeps over one level, by nodes, with threads.
 *
 * The nodes are cut into stretches, which are coloured so that no two of one colour are linked. A
 * sweep takes the colours in turn, so it is exact, and does not depend on the number of threads. A
 * row's links are split by whether their nodes come earlier or later. A sweep from zero needs only
 * the first kind, and the residual after it only the second, so the two together cost one product.
 */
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

/* It owns all that it points to, and a zeroed struct is empty.
 *
 * A stretch has the same places for its links as in the level's matrix. The earlier ones fill those
 * from the front, and the later ones from the back. With s as node i's stretch, its earlier links
 * are from earlier[i + s] to earlier[i + s + 1], and its later ones from later[i + s + 1] to
 * later[i + s]. */
struct relaxation {
  struct colouring colouring;
  struct blocks links; /* Its offsets are `earlier`. */
  int32_t *later;
  void *inverse_diagonal;
};

/* For the level's matrix times its unit, in this type. It keeps its arrays if it already has them.
 */
spmv_status relaxation_pack(struct relaxation *relaxation, const struct level *level, unsigned type,
                            double unit, int threads);
void relaxation_free(struct relaxation *relaxation);

/* Improves x towards A^-1 b, or starts it from zero. If `change` is set, it gets what was added to
 * x. */
struct sweep {
  const void *b;
  void *x, *change;
  bool from_zero, backward;
};

void relax_level(const struct relaxation *relaxation, const struct sweep *sweep, int threads);

/* The residual after a forward sweep that made this change. */
void residual_after(const struct relaxation *relaxation, const void *change, void *residual,
                    int threads);

/* y = M x, or y += M x. If M has padding, x has a block of zeros at its end. */
void multiply_blocks(const struct blocks *M, const void *x, void *y, bool adds, int threads);

/* ---- The arithmetic. The build includes relaxation_of_type.h once for each type of value. ---- */

struct relaxation_functions {
  void (*pack)(const struct relaxation *relaxation, const struct level *level, double unit,
               int64_t stretch);
  void (*sweep)(const struct relaxation *relaxation, const struct sweep *sweep, int64_t stretch);
  void (*residual)(const struct relaxation *relaxation, const void *change, void *residual,
                   int64_t stretch);
  void (*multiply)(const struct blocks *M, const void *x, void *y, bool adds, int64_t first,
                   int64_t end);
};

extern const struct relaxation_functions *const relaxation_functions[4];

#endif
