/* Ahead-of-time output: the same source as the JIT's, followed by its layout and a function. */
#ifndef SPMV_CODEGEN_AOT_H
#define SPMV_CODEGEN_AOT_H

#include "codegen/strategy.h"

/* Refuses a name that is no C identifier, and a matrix whose source a compiler would choke on. */
spmv_status check_aot_name(const char *name);
spmv_status check_aot_size(const spmv_matrix *A);

/* The first candidate whose scratch fits on the stack, since the output uses no heap; or NULL. */
const struct candidate *choose_for_aot(const struct problem *problem,
                                       const struct candidate *candidates, int count);

spmv_status write_aot(const struct problem *problem, const struct candidate *choice,
                      const char *name, struct buffer *header, struct buffer *source);

#endif
