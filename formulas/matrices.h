/* A formula's matrices, made ready for the products and the reductions that its text has.
 *
 * They share one numbering. If the largest square matrix is worth reordering, then so are all the
 * rows, columns and vectors of that length, and a run permutes its vectors only once. */
#ifndef SPMV_FORMULAS_MATRICES_H
#define SPMV_FORMULAS_MATRICES_H

#include "formulas/entries.h"
#include "formulas/syntax.h"
#include "runtime/operators/operator.h"

/* It has whichever of the two forms the text uses. */
struct side {
  struct linop *product;
  struct options options; /* that the product was made with */

  struct entry_layout layout;
  struct entries entries; /* the layout's arrays, in the memory of the device */
};

/* It owns all that it points to, except the syntax. */
struct matrices {
  const struct syntax *syntax;
  struct options options;
  struct place place;
  unsigned type;
  spmv_matrix *given[MOST_MATRICES];
  bool is_stale[MOST_MATRICES]; /* Its last update failed. */
  struct side sides[MOST_SIDES];

  int64_t reordered_length;
  int32_t *ordering; /* as in a reordered matrix, or NULL */
};

/* Fills in a zeroed struct whose syntax and options are set. The caller closes it even on failure.
 */
spmv_status matrices_open(struct matrices *matrices, const spmv_matrix *const given[]);
void matrices_close(struct matrices *matrices);

/* Takes over a reference to a matrix that is stored as number m is. */
spmv_status matrices_update(struct matrices *matrices, int m, spmv_matrix *given);

/* The ordering of vectors of this length, or NULL if they have the caller's numbering. */
static inline const int32_t *ordering_for(const struct matrices *matrices, int64_t length) {
  return length == matrices->reordered_length ? matrices->ordering : NULL;
}

#endif
