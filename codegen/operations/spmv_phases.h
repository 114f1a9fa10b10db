/* The phases before and after a product's kernel. They do not depend on the matrix, so the library
 * has them for each type of value: the build includes spmv_phases_of_type.h once for each. */
#ifndef SPMV_CODEGEN_OPERATIONS_SPMV_PHASES_H
#define SPMV_CODEGEN_OPERATIONS_SPMV_PHASES_H

#include "templates/abi.h"

/* `prepare` copies and scales a chunk of x, and `join` adds up the fragments of split rows. */
struct spmv_phases {
  int64_t chunk; /* the elements of x that one call of `prepare` copies */
  void (*prepare)(const struct layout *layout, const struct call *call, const int32_t *ordering,
                  const void *scales, int64_t chunk);
  void (*join)(const struct layout *layout, const struct call *call);
};

/* It is indexed by a matrix's type flags. */
extern const struct spmv_phases *const spmv_phases[4];

#endif
