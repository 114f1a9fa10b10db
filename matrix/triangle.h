/* A triangular matrix, in the form that a sweep of substitution takes it.
 *
 * An upper triangle is solved from its last row to its first. So its rows and columns are numbered
 * from the end, which makes it a lower triangle too. All the code that plans a sweep sees only this
 * sweep numbering. */
#ifndef SPMV_MATRIX_TRIANGLE_H
#define SPMV_MATRIX_TRIANGLE_H

#include "matrix/matrix.h"

enum { MOST_DIAGONALS = 32 };

/* It owns its arrays. A zeroed one may be freed. */
struct triangle {
  /* The entries off the diagonal, in sweep numbering. They count from zero, and each row is sorted
   * and has no repeats. */
  spmv_matrix *strict;
  void *diagonal; /* in the caller's numbering, or NULL if it is all ones */
  bool upper;

  /* find_diagonals sets these: how far each diagonal that holds an entry is from the main one, the
   * farthest first. The count is -1 if there are too many, or they are too empty. */
  int diagonals;
  int32_t distance[MOST_DIAGONALS];
};

/* Converts either way between the two numberings. */
static inline int64_t flip_row(const struct triangle *T, int64_t row) {
  return T->upper ? T->strict->rows - 1 - row : row;
}

static inline const int32_t *columns_of_row(const struct triangle *T, int64_t row) {
  return (const int32_t *)T->strict->columns + row_begin(T->strict, row);
}

/* Copies either or both triangles of a square matrix in general CSR, summing any repeats. They must
 * start zeroed. The diagonal goes to the upper one, or to the lower if `upper` is NULL. */
spmv_status triangles_of(struct triangle *lower, struct triangle *upper, const spmv_matrix *A,
                         int threads);

/* Makes the conjugate transpose of T. */
spmv_status triangle_adjoint(struct triangle *adjoint, const struct triangle *T);

void triangle_make_unit(struct triangle *T);
void find_diagonals(struct triangle *T);
void triangle_free(struct triangle *T);

/* Sums the entries on the diagonal of a square matrix into a new array. Returns NULL on failure. */
void *diagonal_of(const spmv_matrix *A, int threads);

/* Fails, naming the row, unless the pivot and its inverse are both finite. `method` is the name of
 * what divides by it. The second checks a whole diagonal. */
spmv_status check_pivot(const void *pivots, unsigned type, int64_t row, const char *method);
spmv_status check_pivots(const void *pivots, unsigned type, int64_t rows, const char *method);

#endif
