/* The object for some source: from the cache if it is there, and else from a compiler. */
#ifndef SPMV_JIT_OBJECT_H
#define SPMV_JIT_OBJECT_H

#include "base/options.h"
#include "jit/compiler.h"

/* How it went. Trouble with the cache is no failure, but it is worth telling. */
struct provenance {
  bool compiled;
  struct buffer remarks;
};

/* Follows the `jit` and `cache` options. */
spmv_status obtain_object(const struct job *job, const struct options *options,
                          struct buffer *object, struct provenance *provenance);

#endif
