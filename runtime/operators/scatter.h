/* The product with a matrix that is stored by the columns of op(A), read in place. Each column adds
 * a multiple of itself to y. That is slower than a product by rows, but needs no transposing. */
#ifndef SPMV_RUNTIME_OPERATORS_SCATTER_H
#define SPMV_RUNTIME_OPERATORS_SCATTER_H

#include "runtime/operators/operator.h"

bool can_scatter(const spmv_matrix *given, const struct options *options);
struct linop *scatter_create(const spmv_matrix *given, const struct options *options);

/* The vectors, in blocks of this width, that would repay making a packed transpose. */
double calls_to_repay_transposing(const struct linop *self, int64_t vectors);

/* ---- The arithmetic. The build includes scatter_of_type.h once for each type of value. ---- */

/* Adds the columns from `first` to before `end` of op(A), times x, to `sums`. Both blocks are
 * row-major, and `sums` has no gaps. */
struct scattered {
  const void *offsets, *indices, *values, *x;
  void *sums;
  int64_t first, end, vectors, ldx;
  unsigned flags;
  bool conjugates;
};

typedef void scattering(const struct scattered *on);
extern scattering *const scatterings[4];

#endif
