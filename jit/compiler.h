/* A compiler: source in, object out. */
#ifndef SPMV_JIT_COMPILER_H
#define SPMV_JIT_COMPILER_H

#include "base/buffer.h"
#include "base/digest.h"
#include "base/target.h"

#include <limits.h>

/* All that an object depends on, but for the compiler's version. */
struct job {
  const char *code;
  const char *flags; /* separated by spaces */
};

static inline struct digest job_key(const struct job *job) {
  return digest_pair(digest_text(job->code), digest_text(job->flags));
}

struct compiler {
  char name[PATH_MAX];
  char identity[PATH_MAX + 64]; /* changes when the compiler does */
  spmv_status (*compile)(const struct compiler *compiler, const struct job *job,
                         struct buffer *object);
  const void *plugin;
};

/* ---- Clang ---- */

/* SPMV_JIT_CLANG, or else the newest on the PATH. Starts no process. */
spmv_status find_clang(struct compiler *compiler);

void clang_flags(enum simd simd, struct buffer *flags);

/* Fails, with a clause that begins with "it", unless the object is safe to link as this job's. */
spmv_status check_clang_object(const struct job *job, const struct buffer *object);

/* An object's kernel is named by this and its key, since two in one process must differ. */
#define KERNEL_PREFIX "spmv_kernel_"

/* ---- NVRTC ---- */

spmv_status find_nvrtc(struct compiler *compiler);

#define NVRTC_FLAGS_PREFIX "-arch=sm_"
static inline bool is_for_nvrtc(const struct job *job) {
  return strncmp(job->flags, NVRTC_FLAGS_PREFIX, strlen(NVRTC_FLAGS_PREFIX)) == 0;
}
void nvrtc_flags(int capability, bool reproducible, struct buffer *flags);

#endif
