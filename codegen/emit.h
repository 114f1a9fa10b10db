/* From a kernel's description to source that compiles by itself, and holds only live code. */
#ifndef SPMV_CODEGEN_EMIT_H
#define SPMV_CODEGEN_EMIT_H

#include "codegen/description.h"
#include "codegen/strategy.h"

/* Appends the code. Matrices of one class get the same text, and so share one compiled object. Any
 * `epilogue` is more code for the end, whose own needs keep definitions alive. */
void emit_code(const struct kernel_description *kernel, const char *epilogue,
               struct buffer *source);

/* Appends a comment on what was measured and chosen. */
void emit_heading(const struct problem *problem, const struct candidate *choice,
                  struct buffer *source);

/* Appends both, for the JIT's kernel. */
void emit_source(const struct problem *problem, const struct candidate *choice,
                 struct buffer *source);

/* The text of a file in templates/, by its path there. */
const char *template_text(const char *path);

/* The build writes this table, which ends with a NULL path. */
struct template_file {
  const char *path, *text;
};
extern const struct template_file template_files[];

#endif
