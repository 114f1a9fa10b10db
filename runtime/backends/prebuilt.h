/* The kernels that come with the library, and so need no compiler. The build makes them from the
 * same descriptions and templates as the JIT's; codegen/prebuilt.h lists them. */
#ifndef SPMV_RUNTIME_BACKENDS_PREBUILT_H
#define SPMV_RUNTIME_BACKENDS_PREBUILT_H

#include "templates/abi.h"

#include <stdint.h>

struct prebuilt_kernel {
  uint64_t key; /* of its description */
  kernel_function *function;
};

/* The build writes a table for each file of kernels. A table ends with a NULL function, and this
 * list of them with NULL. */
extern const struct prebuilt_kernel *const prebuilt_tables[];

#endif
