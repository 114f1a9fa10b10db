/* The object for some source: from the cache if it is there, and else from a compiler. */
#ifndef SPMV_JIT_OBJECT_H
#define SPMV_JIT_OBJECT_H

#include "base/options.h"
#include "jit/compiler.h"

/* How it went. Trouble with the cache is no failure, but it is worth telling. */
struct provenance {
  bool compiled;
  struct buffer remarks;

  /* An object that another thread or process has obtained already, and the key of its job. */
  struct buffer object;
  struct digest key;
};

static inline void provenance_free(struct provenance *provenance) {
  buffer_free(&provenance->remarks);
  buffer_free(&provenance->object);
}

/* Follows the `jit` and `cache` options. */
spmv_status obtain_object(const struct job *job, const struct options *options,
                          struct buffer *object, struct provenance *provenance);

/* Takes an object that would not load out of the cache again. */
void discard_object(const struct job *job, const struct options *options);

#endif
