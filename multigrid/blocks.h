/* A matrix of small dense blocks, in block CSR. Each block is stored by its columns. A row of
 * blocks belongs to one node: the unknowns of one point of a mesh, or the modes of one aggregate.
 */
#ifndef SPMV_MULTIGRID_BLOCKS_H
#define SPMV_MULTIGRID_BLOCKS_H

#include "matrix/spaces.h"

enum { MOST_SIDE = MOST_NEAR_NULL_VECTORS };

/* A zeroed struct is empty. A SIMD load may run a little past the end of the columns or the values,
 * if those are its own. */
struct blocks {
  int64_t rows, cols; /* of blocks */
  int height, width;  /* of each */
  unsigned type;
  int32_t *offsets, *columns;
  void *values;
  void *owned[3];
  spmv_matrix *lender; /* a reference to the matrix whose arrays it has, or NULL */
};

static inline int64_t block_count(const struct blocks *M) { return M->offsets[M->rows]; }
static inline int64_t work_of(const struct blocks *M) {
  return block_count(M) * M->height * M->width;
}
static inline size_t block_bytes(const struct blocks *M) {
  return (size_t)M->height * (size_t)M->width * value_size(M->type);
}

/* Room for so many values, and for a SIMD load that begins at the last of them. */
void *allocate_values(int64_t count, size_t size);

/* These fill in a struct, which the caller frees even on failure. */

/* Gives a struct that has its shape and type the arrays that it lacks, for up to `most` blocks. */
spmv_status blocks_allocate(struct blocks *M, int64_t most);

/* A general CSR matrix in square blocks of doubles. */
spmv_status blocks_of_csr(struct blocks *M, const spmv_matrix *A, int side, int threads);

/* The conjugate transpose. */
spmv_status blocks_adjoint(struct blocks *adjoint, const struct blocks *M, int threads);

/* M in any precision, with room for a SIMD load past its arrays. It borrows what it can from M. */
spmv_status blocks_converted(struct blocks *copy, const struct blocks *M, unsigned type,
                             int threads);

void blocks_free(struct blocks *M);

/* Frees its values, and perhaps its columns, if they are its own. */
void blocks_drop(struct blocks *M, bool columns_too);

/* Clears what a SIMD load may read after so many blocks. */
void blocks_end_at(const struct blocks *M, int64_t count);

/* The nonzero elements as CSR of this type, or NULL on failure. */
spmv_matrix *blocks_to_csr(const struct blocks *M, unsigned type);

/* A power of two that is near the largest of some values, and has a reciprocal; or 1 if there is
 * none. */
double power_of_two_above(const void *values, unsigned type, int64_t count, int threads);

/* to = factor from, for `count` values in two precisions. */
void convert_values(void *to, unsigned to_type, const void *from, unsigned from_type, int64_t count,
                    double factor, int threads);

#endif
