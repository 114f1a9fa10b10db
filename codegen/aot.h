/* Writes ahead-of-time (AOT) output. That is the same source as the JIT's, followed by the packed
 * matrix and a function that multiplies by it. */
#ifndef SPMV_CODEGEN_AOT_H
#define SPMV_CODEGEN_AOT_H

#include "codegen/strategy.h"

/* What differs between the output for the CPU and for a GPU. */
struct aot_language {
  const char *extension, *default_target;
  const char *linkage, *result,
      *verb;                     /* of each public function, and before the call in its body */
  bool has_device_form;          /* Each function has a twin for device pointers. */
  bool allocates_scratch;        /* If not, its scratch is on the stack. */
  const char *remark;            /* in the header */
  const char *opening, *closing; /* of the source */
  const char *drivers[2][5];     /* the templates that run a product, and that run sweeps */
};
const struct aot_language *aot_language_for(const struct options *options);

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
