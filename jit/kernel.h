/* Turns a kernel's source into a function that this process can call on the CPU. Plans with the
 * same source share one copy. */
#ifndef SPMV_JIT_KERNEL_H
#define SPMV_JIT_KERNEL_H

#include "jit/object.h"

#include <stdatomic.h>

/* A kernel that is linked into the process. It counts its users, and the last one unloads it. */
struct kernel {
  void *address;
  struct digest key;
  void *handle;
  int references;
  atomic_bool compiled; /* by this process, rather than read from the cache */
  bool cached;          /* The cache has been given the chance to keep it. */
  struct kernel *next;
};

/* Gives a reference to the compilation's kernel, which the caller must release. A kernel that is
 * not yet loaded comes from the cache or a compiler. */
spmv_status kernel_acquire(const struct compilation *compilation, const struct options *options,
                           struct kernel **kernel, struct provenance *provenance);
void kernel_release(struct kernel *kernel);

/* Loads the linker if need be, and returns its name and version; or NULL, with the cause. */
const char *linker_description(void);

#endif
