/* Gets the object for some source from the cache if it is there, and otherwise from a compiler. */
#ifndef SPMV_JIT_OBJECT_H
#define SPMV_JIT_OBJECT_H

#include "base/options.h"
#include "jit/compiler.h"

/* Where an object came from. Trouble with the cache does not fail a call, but is noted in `remarks`
 * for the user to see. It starts zeroed, and owns its buffers. */
struct provenance {
  bool compiled;
  struct buffer remarks;

  /* An object that another thread or process has obtained already, and the key of its compilation.
   */
  struct buffer object;
  struct digest key;
};

static inline void provenance_free(struct provenance *provenance) {
  buffer_free(&provenance->remarks);
  buffer_free(&provenance->object);
}

/* Fills `object`, which the caller frees. The `jit` and `cache` options say whether a compiler and
 * the cache may be used. */
spmv_status obtain_object(const struct compilation *compilation, const struct options *options,
                          struct buffer *object, struct provenance *provenance);

/* Removes the compilation's object from the cache, after it has failed to link. */
void discard_object(const struct compilation *compilation, const struct options *options);

#endif
