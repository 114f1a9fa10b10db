/* Copies a block of vectors on the host into another arrangement: transposed, renumbered or both.
 * The build includes copying_of_type.h once for each type of value. */
#ifndef SPMV_RUNTIME_BACKENDS_COPYING_H
#define SPMV_RUNTIME_BACKENDS_COPYING_H

#include "runtime/backends/request.h"

/* to[i, v] = from[index[i], v] + beta to[i, v]. It borrows all that it points to. */
struct block_copy {
  struct strided to, from;
  const int32_t *index; /* NULL to keep the numbering */
  int64_t rows, vectors;
  double beta[2]; /* If this is zero, `to` is not read. */
};

void copy_block(const struct block_copy *copy, unsigned type, int threads);

/* Copies the rows from `first` to before `end`. */
typedef void copying_function(const struct block_copy *copy, int64_t first, int64_t end);
extern copying_function *const copying_functions[4];

#endif
