/* The sampled dense product (SDDMM): the elements of U V^H at the stored entries of a matrix. The
 * build includes sddmm_of_type.h once for each type of value. */
#ifndef SPMV_MATRIX_SDDMM_H
#define SPMV_MATRIX_SDDMM_H

#include "base/threads/parallel.h"
#include "matrix/matrix.h"

/* Both blocks are row-major. */
struct sddmm {
  const spmv_matrix *pattern;
  int64_t vectors, ldu, ldv;
  const void *U, *V;
  void *values;
};

/* Each does a range of the entries, and its context is a struct sddmm. */
extern range_body *const sddmm_ranges[4];

#endif
