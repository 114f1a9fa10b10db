/* Source is named constants, the preludes and a traversal. It compiles by itself. */
#ifndef SPMV_CODEGEN_EMIT_H
#define SPMV_CODEGEN_EMIT_H

#include "codegen/strategy.h"

/* The code alone. Matrices of one class get the same text, and so share one compiled object. */
void emit_code(const struct problem *problem, const struct strategy *strategy,
               const struct recipe *recipe, struct buffer *source);

/* The same, under a comment on what was measured and chosen. */
void emit_source(const struct problem *problem, const struct strategy *strategy,
                 const struct recipe *recipe, struct buffer *source);

/* ---- For strategies, in this order ---- */

void emit_constant(struct buffer *source, const char *name, int64_t value, const char *meaning);

/* The constants and declarations that both devices share. */
void emit_shared_prelude(const struct problem *problem, const struct recipe *recipe,
                         struct buffer *source);

/* On the CPU: its own constants, the above, and the scalar and vector preludes. */
void emit_preludes(const struct problem *problem, const struct recipe *recipe, int lanes,
                   struct buffer *source);

/* A file of templates/, by its path there. */
void emit_template(struct buffer *source, const char *path);

/* ---- Written by the build ---- */

struct template_file {
  const char *path, *text;
};
extern const struct template_file template_files[]; /* ends with a NULL path */

#endif
