/* Renumbering a square matrix, so that neighbours in its graph have nearby numbers. A product then
 * finds most of x in the cache. */
#ifndef SPMV_MATRIX_REORDER_H
#define SPMV_MATRIX_REORDER_H

#include "matrix/matrix.h"

/* Whether the graph is like that of a mesh or a grid, judged from a sample. `side` is as below. */
spmv_status is_like_mesh(const spmv_matrix *A, int side, bool *answer);

/* Whether some numbering would keep most neighbours close, judged from a sample. That is so for a
 * mesh, and not for a social or web graph. Nor does a matrix count whose entries already lie along
 * diagonals. `side` is as below. */
spmv_status can_be_local(const spmv_matrix *A, int side, bool *answer);

/* About how many products it takes for each element of a vector to be felt by all that it can
 * reach: the fronts of a breadth-first search. */
spmv_status graph_depth(const spmv_matrix *A, int64_t *depth);

/* Returns P A P^T, whose `ordering` gives A's number for each row. The numbering is breadth-first,
 * as in Cuthill and McKee's method, and keeps each `side` rows together. Each row keeps the order
 * of its entries. With `keep_origin`, the result says where in A each entry came from. */
spmv_matrix *matrix_reordered(const spmv_matrix *A, int side, bool keep_origin, int threads);

/* The same for loops that take one row at a time. A mesh's scalar rows of one length are brought
 * together, so that their ends are predicted. */
spmv_matrix *matrix_localised(const spmv_matrix *A, int side, int threads);

/* The same for an ordering that is already known. */
spmv_matrix *matrix_permuted(const spmv_matrix *A, const int32_t *ordering, bool keep_origin,
                             int threads);

/* Overwrites the values of B, which one of those made from a matrix with the pattern of A. */
void matrix_permute_again(spmv_matrix *B, const spmv_matrix *A, int threads);

/* Returns a plain matrix of any shape, with its rows and columns numbered as in two reordered
 * matrices. Either `ordering` may be NULL, to keep that numbering. */
spmv_matrix *matrix_renumbered(const spmv_matrix *A, const int32_t *row_ordering,
                               const int32_t *column_ordering, int threads);

#endif
