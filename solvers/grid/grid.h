/* The red-black reduction of a 5- or 7-point system. With the points coloured like a chessboard it
 * is [Dr C; E Db] with diagonal Dr and Db, and eliminating red leaves S = Db - E Dr^-1 C.
 *
 * Black points are numbered on a grid whose inner sides are padded to be odd. A point's colour is
 * then the parity of its number, so S has one set of offsets, not one for each parity of line. The
 * rows of the padding are empty. */
#ifndef SPMV_SOLVERS_GRID_GRID_H
#define SPMV_SOLVERS_GRID_GRID_H

#include "matrix/matrix.h"

/* It borrows the matrix, and owns a copy of its diagonal. */
struct grid {
  const spmv_matrix *matrix;
  int64_t side[3];
  int64_t stride[3]; /* of each axis, in the padded numbering */
  int64_t reach;     /* how far an entry of S can be from its diagonal */
  int64_t margin;    /* empty rows at each end of S */
  int64_t rows;      /* of S, padding and margins included */
  double *diagonal;
};

/* Checks the sides, or finds them if the first is 0. For a band, the shortest axis runs fastest.
 * Otherwise S has margins, so that a whole stencil lies inside x. Free the grid either way. */
spmv_status grid_find(struct grid *grid, const spmv_matrix *A, const int64_t sides[3],
                      bool for_band);
void grid_free(struct grid *grid);

/* Builds S, which the caller frees. */
spmv_matrix *grid_reduce(const struct grid *grid);

/* Copies the black points' elements of a vector, and gives the padding this value. */
void grid_pick_black(const struct grid *grid, const double *vector, double padding,
                     double *reduced);

/* reduced_b = bb - E Dr^-1 br. */
void grid_restrict(const struct grid *grid, const double *b, double *reduced_b);

/* xb = reduced_x, and xr = Dr^-1 (br - C xb). */
void grid_extend(const struct grid *grid, const double *b, const double *reduced_x, double *x);

#endif
