/* The compilers, which turn source into an object: Clang for the CPU, and NVRTC for a GPU. */
#ifndef SPMV_JIT_COMPILER_H
#define SPMV_JIT_COMPILER_H

#include "base/buffer.h"
#include "base/digest.h"
#include "base/target.h"

#include <limits.h>

/* One compilation. This is all that its object depends on, apart from the compiler's version. The
 * strings are borrowed. */
struct compilation {
  const char *code;
  const char *flags; /* separated by spaces */
};

static inline struct digest compilation_key(const struct compilation *compilation) {
  return digest_pair(digest_text(compilation->code), digest_text(compilation->flags));
}

/* A compiler that has been found. It owns no memory. `compile` appends to the caller's buffer. */
struct compiler {
  char name[PATH_MAX];
  char identity[PATH_MAX + 64]; /* changes when the compiler does */
  spmv_status (*compile)(const struct compiler *compiler, const struct compilation *compilation,
                         struct buffer *object);
  const void *plugin;
};

/* ---- Clang ---- */

/* Finds the Clang that SPMV_JIT_CLANG names, or else the newest on the PATH. It starts no
 * process. */
spmv_status find_clang(struct compiler *compiler);

void clang_flags(enum simd simd, struct buffer *flags);

/* Fails, with a clause that begins with "it", unless the object is safe to link as this
 * compilation's. */
spmv_status check_clang_object(const struct compilation *compilation, const struct buffer *object);

/* A kernel's symbol is this prefix followed by its compilation's key, since the symbols in one
 * process must all differ. */
#define KERNEL_PREFIX "spmv_kernel_"

/* ---- NVRTC ---- */

spmv_status find_nvrtc(struct compiler *compiler);

#define NVRTC_FLAGS_PREFIX "-arch=sm_"
static inline bool is_for_nvrtc(const struct compilation *compilation) {
  return strncmp(compilation->flags, NVRTC_FLAGS_PREFIX, strlen(NVRTC_FLAGS_PREFIX)) == 0;
}
void nvrtc_flags(int capability, bool reproducible, struct buffer *flags);

#endif
