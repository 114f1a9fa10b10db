#include "codegen/emit.h"

#include "codegen/conditionals.h"
#include "codegen/live_code.h"

#include <inttypes.h>

const char *template_text(const char *path) {
  const struct template_file *file = template_files;
  while (file->path && strcmp(file->path, path) != 0)
    file++;
  return file->path ? file->text : "#error The description names a template that does not exist.\n";
}

static void print_table(const struct kernel_description *kernel, const struct number_table *table,
                        struct buffer *source) {
  enum { PER_LINE = 9 };
  const bool one_line = table->count <= PER_LINE;
  buffer_print(source, "/* %s */\nstatic %sconst int %s[] = {", table->meaning,
               languages[kernel->device].table_qualifier, table->name);
  for (int i = 0; i < table->count; i++)
    buffer_print(source, "%s%s%d", i ? "," : "",
                 one_line       ? (i ? " " : "")
                 : i % PER_LINE ? " "
                                : "\n    ",
                 table->numbers[i]);
  buffer_print(source, "};\n");
}

/* Every constant is written here, and those that no code is left to use are dropped afterwards. */
static void print_choices(const struct kernel_description *kernel, struct buffer *source) {
  buffer_print(source, "/* ---- The choices made for this matrix ---- */\n\n");
  for (const struct constant *c = kernel->constants; c < kernel->constants + kernel->constant_count;
       c++)
    buffer_print(source, "#define %-15s %-4" PRId64 " /* %s */\n", c->name, c->value, c->meaning);
  for (int i = 0; i < kernel->table_count; i++)
    print_table(kernel, &kernel->tables[i], source);
}

void emit_code(const struct kernel_description *kernel, const char *epilogue,
               struct buffer *source) {
  struct buffer whole = {0};
  if (kernel->overflowed)
    buffer_print(&whole, "#error The description has outgrown a limit in description.h.\n");
  print_choices(kernel, &whole);
  for (int i = 0; i < kernel->template_count; i++) {
    buffer_print(&whole, "\n");
    resolve_conditionals(template_text(kernel->templates[i]), kernel, &whole);
    /* The first template declares the integer types that these name. */
    for (int t = 0; i == 0 && t < kernel->type_count; t++)
      buffer_print(&whole, "%stypedef %s %s;\n", t ? "" : "\n", kernel->types[t].type,
                   kernel->types[t].name);
  }
  if (epilogue)
    resolve_conditionals(epilogue, kernel, &whole);
  if (languages[kernel->device].last_template)
    resolve_conditionals(template_text(languages[kernel->device].last_template), kernel, &whole);
  source->failed |= whole.failed;
  keep_live_code(buffer_text(&whole), source);
  buffer_free(&whole);
}

void emit_heading(const struct problem *problem, const struct candidate *choice,
                  struct buffer *source) {
  const spmv_matrix *A = problem->matrix;
  buffer_print(source, "/* %s, written by spmv-jit " SPMV_JIT_VERSION ".\n *\n",
               operations[problem->operation]->formula);
  buffer_print(source, " * Measured:  %" PRId64 " x %" PRId64 ", %s, with %" PRId64 " entries\n",
               A->rows, A->cols, type_name(A->flags), A->entries);
  buffer_print(source, " *            %.1f entries a row, and %" PRId64 " in the longest\n",
               (double)A->entries / (double)larger(A->rows, 1), A->longest);
  buffer_print(source, " * Chosen:    %s\n *            ", choice->strategy->summary);
  recipe_print(&choice->recipe, source);
  buffer_print(source, " */\n\n");
}

void emit_source(const struct problem *problem, const struct candidate *choice,
                 struct buffer *source) {
  struct kernel_description kernel;
  describe_kernel(&kernel, problem, choice, FOR_JIT);
  emit_heading(problem, choice, source);
  emit_code(&kernel, NULL, source);
}
