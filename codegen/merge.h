/* Puts the sources of many kernels into one file, so that the compiler starts once, and reads and
 * optimises once whatever they have in common.
 *
 * A definition is written only if the file does not have it yet. Two are the same if their text is,
 * and the names in that text stand for the same definitions. A private name gets the number of the
 * kernel that first defined it so, as in `load_3`, except that those of kernel 0 stay as they are.
 * This relies on each name's being defined before it is mentioned, even in a macro. */
#ifndef SPMV_CODEGEN_MERGE_H
#define SPMV_CODEGEN_MERGE_H

#include "base/buffer.h"

/* It starts zeroed. `source` fails if memory runs out, and the caller may add text of its own. */
struct merger {
  struct buffer source;
  struct buffer definitions; /* those that `source` has */
  int kernels;
};

/* The kernels of one file must be for the same instruction set, and round alike. */
void merge_kernel(struct merger *merger, const char *source);
void merger_free(struct merger *merger);

#endif
