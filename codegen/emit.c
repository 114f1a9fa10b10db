#include "codegen/emit.h"

#include "codegen/encodings/encoder.h"
#include "codegen/strategy.h"

#include <inttypes.h>

void emit_template(struct buffer *source, const char *path) {
  const struct template_file *file = template_files;
  while (strcmp(file->path, path) != 0)
    file++;
  buffer_print(source, "\n%s", file->text);
}

/* Macros rather than enumerators, since the preludes test some of them with #if. */
static void emit_macro(struct buffer *source, const char *name, const char *value,
                       const char *meaning) {
  buffer_print(source, "#define %-21s %-10s /* %s */\n", name, value, meaning);
}

void emit_constant(struct buffer *source, const char *name, int64_t value, const char *meaning) {
  struct buffer number = {0};
  buffer_print(&number, "%" PRId64, value);
  emit_macro(source, name, buffer_text(&number), meaning);
  source->failed |= number.failed;
  buffer_free(&number);
}

void emit_shared_prelude(const struct problem *problem, const struct recipe *recipe,
                         struct buffer *source) {
  static const char *const encodings[] = {"PLAIN",     "PLAIN",      "AS_FLOAT",
                                          "AS_BYTE",   "FROM_TABLE", "CONSTANT",
                                          "BY_COLUMN", "BY_ROW",     "INDIRECT"};
  emit_constant(source, "FLOAT", (problem->matrix->flags & SPMV_FLOAT) != 0, "single precision");
  emit_constant(source, "COMPLEX", (problem->matrix->flags & SPMV_COMPLEX) != 0,
                "values have two components");
  emit_macro(source, "ENCODING", encodings[recipe->encoding], "how values are stored");
  emit_constant(source, "REPRODUCIBLE", problem->options->reproducible,
                "terms in stored order, and never fused");
  emit_template(source, "encodings.h");
  emit_template(source, "abi.h");
}

void emit_preludes(const struct problem *problem, const struct recipe *recipe, int lanes,
                   struct buffer *source) {
  unsigned flags = problem->matrix->flags;
  int64_t width = smaller((int64_t)lanes * components(flags),
                          simd_bytes((enum simd)recipe->simd) / (int64_t)real_size(flags));
  emit_constant(source, "X86_LEVEL",
                recipe->simd == SIMD_AVX512 ? 4
                : recipe->simd == SIMD_AVX2 ? 3
                                            : 0,
                "as in x86-64-v3; 0 is for any CPU");
  emit_constant(source, "LANES", lanes, "values in a vector");
  emit_constant(source, "WIDTH", width, "reals in a register");
  emit_constant(source, "SMALL_TABLE", table_fits_register(problem, recipe),
                "the table of values fits in a register");
  emit_constant(source, "SKIP_PADDING", recipe->padding == PADDING_SKIPPED,
                "the gaps in a run have no slots");
  emit_constant(source, "HOT_FIRST", recipe->columns == COLUMNS_HOT_FIRST,
                "columns are renumbered by use");
  emit_constant(source, "PREPARED", prepares_x(recipe), "x is copied before the product");
  emit_constant(source, "HARDWARE_GATHER", recipe->gather == GATHER_HARDWARE,
                "use the gather instruction");
  emit_constant(source, "STREAMS", larger(recipe->streams, 1),
                "stretches of memory that hold the values");
  emit_constant(source, "STREAMED_STORES", recipe->stores == STORES_STREAMED,
                "y goes past the caches");
  emit_constant(source, "PREFETCH", recipe->prefetch == PREFETCH_ON, "fetch ahead of use");
  emit_shared_prelude(problem, recipe, source);
  emit_template(source, "cpu/target.h");
  emit_template(source, "cpu/scalar.h");
  emit_template(source, "cpu/vector.h");
}

void emit_code(const struct problem *problem, const struct strategy *strategy,
               const struct recipe *recipe, struct buffer *source) {
  buffer_print(source, "/* ---- The choices made for this matrix ---- */\n\n");
  strategy->emit(problem, recipe, source);
}

void emit_source(const struct problem *problem, const struct strategy *strategy,
                 const struct recipe *recipe, struct buffer *source) {
  const spmv_matrix *A = problem->matrix;
  buffer_print(source,
               "/* y = alpha A x + beta y, written by spmv-jit " SPMV_JIT_VERSION ".\n *\n");
  buffer_print(source, " * Measured:  %" PRId64 " x %" PRId64 ", %s, with %" PRId64 " entries\n",
               A->rows, A->cols, type_name(A->flags), A->entries);
  buffer_print(source, " *            %.1f entries a row, and %" PRId64 " in the longest\n",
               (double)A->entries / (double)larger(A->rows, 1), A->longest);
  buffer_print(source, " * Chosen:    %s\n *            ", strategy->summary);
  recipe_print(recipe, source);
  buffer_print(source, " */\n\n");
  emit_code(problem, strategy, recipe, source);
}
