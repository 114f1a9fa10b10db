/* Entries collected one by one, in any order, to become a CSR matrix. */
#ifndef SPMV_FILES_TRIPLETS_H
#define SPMV_FILES_TRIPLETS_H

#include "base/buffer.h"
#include "matrix/matrix.h"

/* A zeroed struct is an empty list. It owns its three buffers until it is finished or freed. */
struct triplets {
  unsigned flags; /* SPMV_COMPLEX and MIRROR_FLAGS; values are always double */
  int64_t count;
  bool above, below; /* which triangles have entries */
  struct buffer rows, columns, values;
};

static inline bool triplets_are_whole(const struct triplets *triplets) {
  return !(triplets->rows.failed || triplets->columns.failed || triplets->values.failed);
}

/* Indices count from zero. This returns false once memory has run out. */
static inline bool triplets_add(struct triplets *triplets, int64_t row, int64_t column,
                                const double *value) {
  buffer_append(&triplets->rows, &(int32_t){(int32_t)row}, sizeof(int32_t));
  buffer_append(&triplets->columns, &(int32_t){(int32_t)column}, sizeof(int32_t));
  for (int c = 0; c < components(triplets->flags); c++)
    buffer_append(&triplets->values, value + c, sizeof *value);
  triplets->count++;
  triplets->above |= row < column;
  triplets->below |= row > column;
  return triplets_are_whole(triplets);
}

/* The same for all the entries of `from`, which is left empty but keeps its memory. */
bool triplets_move(struct triplets *to, struct triplets *from);

/* Returns a new matrix in general CSR, with sorted columns and with repeated entries kept apart.
 * It frees the triplets, even if it fails. */
spmv_matrix *triplets_finish(struct triplets *triplets, int64_t rows, int64_t cols);

void triplets_free(struct triplets *triplets);

#endif
