/* A program is what a compiler is given: the source of a kernel, and flags. It owns both. */
#ifndef SPMV_RUNTIME_BACKENDS_PROGRAM_H
#define SPMV_RUNTIME_BACKENDS_PROGRAM_H

#include "codegen/strategy.h"
#include "jit/kernel.h"
#include "runtime/backends/backend.h"

struct program {
  struct buffer code, flags;
};

/* Each fills a zeroed program, which the caller frees even on failure. `ending` is more
 * source, or NULL. */
spmv_status program_write(struct program *program, const struct problem *problem,
                          const struct candidate *choice);
spmv_status program_from(struct program *program, const struct kernel_description *kernel,
                         const char *ending, const struct backend *backend);

static inline struct compilation program_compilation(const struct program *program) {
  return (struct compilation){buffer_text(&program->code), buffer_text(&program->flags)};
}

void program_free(struct program *program);

#endif
