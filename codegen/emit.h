/* The emitter. It turns a kernel's description into source that compiles by itself, and that holds
 * no unused code. */
#ifndef SPMV_CODEGEN_EMIT_H
#define SPMV_CODEGEN_EMIT_H

#include "codegen/description.h"
#include "codegen/strategy.h"

/* Appends the code. Matrices with the same description get the same text, and so share one compiled
 * object. `epilogue`, which may be NULL, is more code to go at the end; the definitions that it
 * uses are kept. */
void emit_code(const struct kernel_description *kernel, const char *epilogue,
               struct buffer *source);

/* Appends a comment on what was measured and chosen. */
void emit_heading(const struct problem *problem, const struct candidate *choice,
                  struct buffer *source);

/* Appends the heading and the code of the kernel that the JIT would compile. */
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
