/* Writes ahead-of-time (AOT) output. That is the same source as the JIT's, followed by the packed
 * matrix and a function that multiplies by it. */
#ifndef SPMV_CODEGEN_AOT_H
#define SPMV_CODEGEN_AOT_H

#include "codegen/strategy.h"

/* These refuse a name that cannot be used as a C identifier, and a matrix whose source would be too
 * large to compile. */
spmv_status check_aot_name(const char *name);
spmv_status check_aot_size(const spmv_matrix *A);

/* Returns the first candidate that can be written ahead of time, or NULL. The output uses no heap,
 * so the candidate's scratch memory must fit on the stack. */
const struct candidate *choose_for_aot(const struct problem *problem,
                                       const struct candidate *candidates, int count);

/* What one file holds: a product with the matrix, or the sweeps of its inverse. It borrows all that
 * it points to. */
struct aot_contents {
  const spmv_matrix *matrix;
  const struct candidate *choice; /* One kernel serves every problem. */
  int count;
  const struct problem *problems[2];
};

/* Appends to the two buffers, which the caller frees even on failure. */
spmv_status write_aot(const struct aot_contents *contents, const char *name, struct buffer *header,
                      struct buffer *source);

#endif
