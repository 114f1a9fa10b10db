/* The triangles of each inverse that is made of sweeps. Their product is M, and they are solved in
 * the order given. */
#ifndef SPMV_MATRIX_FACTORS_H
#define SPMV_MATRIX_FACTORS_H

#include "base/options.h"
#include "matrix/triangle.h"

enum { MOST_FACTORS = 2 };

/* It owns its triangles, and the caller frees it even on failure. */
struct factors {
  int count;
  struct triangle triangle[MOST_FACTORS];
  double shift; /* ic0 has factored A + shift diag(A). */
};

static inline int count_factors(const struct options *options) {
  return options->inverse == INVERSE_SGS || options->inverse == INVERSE_ILU0 ||
                 options->inverse == INVERSE_IC0
             ? 2
             : 1;
}

/* A is op(A) in general CSR, and the options name any inverse but chebyshev. */
spmv_status factors_of(struct factors *factors, const spmv_matrix *A, const struct options *options,
                       int threads);
void factors_free(struct factors *factors);

/* ---- The arithmetic. The build includes factors_of_type.h once for each type of value. ---- */

/* The factorisations work in place, with `work` as room for two dense rows. */
struct factoring {
  /* Divides each row by its diagonal element. */
  void (*scale_rows)(struct triangle *T);

  /* Turns the two triangles of A into L and U, with the pivots as U's diagonal. */
  spmv_status (*ilu0)(struct triangle *L, struct triangle *U, void *work);

  /* Turns the lower triangle of a Hermitian matrix whose diagonal is positive into Cholesky's L.
   * Returns false if it meets a pivot that is not positive. `work` must be zero. */
  bool (*ic0)(struct triangle *L, double shift, void *work);
};

extern const struct factoring *const factorings[4];

#endif
