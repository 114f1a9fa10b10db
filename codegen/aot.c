#include "codegen/aot.h"

#include "base/error.h"
#include "codegen/emit.h"
#include "codegen/encodings/encoder.h"

#include <inttypes.h>

enum { LONGEST_NAME = 100, MOST_ENTRIES = 5000000, MOST_SCRATCH_BYTES = 64 << 10 };

static const struct aot_language aot_languages[] = {
    [DEVICE_CPU] = {"c", "x86-64", "", "void", "", .remark = "", "", "",
                    .drivers[0] = {"cpu/traps.h", "cpu/schedule.h", "cpu/spmv_phases.h",
                                   "cpu/aot.h"},
                    .drivers[1] = {"cpu/traps.h", "cpu/aot_sweeps.h"}},
    [DEVICE_CUDA] = {"cu", "sm_80", "extern \"C\" ", "int", "return ", .has_device_form = true,
                     .allocates_scratch = true,
                     "\n * The first takes host pointers, and waits. The second takes device "
                     "pointers and a stream, and\n * after its first call only enqueues. Both "
                     "return a cudaError_t. One product may be in flight.",
                     "namespace aot {\n\n", "\n} /* namespace aot */\n",
                     .drivers[0] = {"cuda/aot.cuh"}}};

const struct aot_language *aot_language_for(const struct options *options) {
  return &aot_languages[device_kind_of(options)];
}

static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";

spmv_status check_aot_name(const char *name) {
  if (!*name || strlen(name) > LONGEST_NAME || name[strspn(name, letters)] ||
      (*name >= '0' && *name <= '9'))
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the name \"%s\" is not a C identifier of at most %d characters", name,
                LONGEST_NAME);
  if (strncmp(name, "__", 2) == 0)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the name \"%s\" begins with two underscores, which C keeps for the compiler",
                name);
  if (strcmp(name, "spmv") == 0 || strcmp(name, "spmv_jit") == 0)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the name \"%s\" would clash with this library's spmv_apply or spmv_jit.h", name);
  return SPMV_OK;
}

spmv_status check_aot_size(const spmv_matrix *A) {
  if (A->entries <= MOST_ENTRIES && A->rows <= MOST_ENTRIES)
    return SPMV_OK;
  return FAIL(
      SPMV_ERROR_UNSUPPORTED,
      "ahead-of-time output holds at most %d entries and as many rows, and this matrix has %" PRId64
      " and %" PRId64 "; use \"spmv-jit cache warm\" and jit=cached instead",
      MOST_ENTRIES, A->entries, A->rows);
}

static bool takes_values(const struct problem *problem) {
  return problem->options->values == VALUES_CHANGING;
}

static bool suits_aot(const struct problem *problem, const struct candidate *candidate) {
  return aot_language_for(problem->options)->allocates_scratch ||
         (!(takes_values(problem) && candidate->tally.count[EXPANSIONS] > 0) &&
          (!prepares_x(&candidate->recipe, &candidate->tally) ||
           problem->matrix->cols * (int64_t)value_size(problem->matrix->flags) <=
               MOST_SCRATCH_BYTES));
}

static void print_prototype(struct buffer *text, const struct problem *problem, const char *name,
                            bool on_device) {
  const unsigned type = problem->matrix->flags & TYPE_FLAGS;
  const char *element = type & SPMV_COMPLEX ? "void" : type_name(type),
             *scalar = type & SPMV_COMPLEX ? "const void *"
                       : type              ? "float "
                                           : "double ";
  buffer_print(text, "%s %s_apply%s%s(", aot_language_for(problem->options)->result, name,
               takes_values(problem) ? "_values" : "", on_device ? "_device" : "");
  if (takes_values(problem))
    buffer_print(text, "const %s *values, ", element);
  buffer_print(text, "%salpha, const %s *x, %sbeta, %s *y%s)", scalar, element, scalar, element,
               on_device ? ", void *stream" : "");
}

static void print_sizes(struct buffer *header, const spmv_matrix *A, const char *name) {
  buffer_print(header,
               "#define %1$s_ROWS %2$" PRId64 "\n#define %1$s_COLS %3$" PRId64
               "\n#define %1$s_ENTRIES %4$" PRId64 "\n",
               name, A->rows, A->cols, A->entries);
}

static void write_header(struct buffer *header, const struct aot_contents *contents,
                         const char *name) {
  const struct problem *problem = contents->problems[0];
  const struct aot_language *language = aot_language_for(problem->options);
  char capitals[LONGEST_NAME + 1] = "";
  for (int i = 0; name[i]; i++)
    capitals[i] = (char)(name[i] >= 'a' ? name[i] - 'a' + 'A' : name[i]);
  buffer_print(header,
               "/* One %s sparse matrix and its %s, written by spmv-jit " SPMV_JIT_VERSION
               ". */\n#ifndef SPMV_AHEAD_%s_H\n#define SPMV_AHEAD_%s_H\n\n",
               type_name(problem->matrix->flags), problem->triangle ? "inverse" : "product", name,
               name);
  print_sizes(header, contents->matrix, name);
  if (strcmp(name, capitals) != 0)
    print_sizes(header, contents->matrix, capitals);
  buffer_print(header,
               "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n/* y = alpha %s x + beta y, "
               "where x and y do not overlap. With beta = 0, y is not read.",
               problem->triangle ? "M^-1" : "A");
  if (problem->matrix->flags & SPMV_COMPLEX)
    buffer_print(header, "\n * Complex numbers are pairs of parts, and scalars go by pointer.");
  if (takes_values(problem))
    buffer_print(header,
                 "\n * The values are in CSR order, with sorted columns and stored zeros kept.");
  buffer_print(header, "%s */\n", language->remark);
  for (int on_device = 0; on_device <= language->has_device_form; on_device++) {
    print_prototype(header, problem, name, on_device);
    buffer_print(header, ";\n");
  }
  buffer_print(header, "\n#ifdef __cplusplus\n}\n#endif\n#endif\n");
}

/* The array is written as a string, which compilers read many times faster than a list of
 * numbers. */
static void print_array(struct buffer *source, const char *prefix, const char *name,
                        struct array array) {
  enum { LINE_BYTES = 24 };
  buffer_print(source, "static const char %s%s_data[] __attribute__((aligned(64))) =", prefix,
               name);
  for (int64_t first = 0; first < array.bytes; first += LINE_BYTES) {
    const uint8_t *bytes = (const uint8_t *)array.data + first;
    char line[4 * LINE_BYTES + 8] = "\n\"", *end = line + 2;
    for (int64_t i = 0; i < smaller(LINE_BYTES, array.bytes - first); i++) {
      *end++ = '\\';
      for (int shift = bytes[i] >= 64 ? 6 : bytes[i] >= 8 ? 3 : 0; shift >= 0; shift -= 3)
        *end++ = (char)('0' + (bytes[i] >> shift & 7));
    }
    *end++ = '"';
    buffer_append(source, line, (size_t)(end - line));
  }
  buffer_print(source, ";\n");
}

/* The names of the layout and its arrays begin with `prefix`. */
static void print_layout(struct buffer *source, const char *prefix, const struct layout *layout) {
  buffer_print(source,
               "\n/* ---- The layout ---- */\n\n#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != "
               "__ORDER_LITTLE_ENDIAN__\n#error these arrays are little-endian\n#endif\n");
  for (int i = 0; i < ARRAY_COUNT; i++)
    if (layout->array[i].bytes)
      print_array(source, prefix, array_names[i], layout->array[i]);
  const int64_t numbers[] = {
      layout->rows,      layout->cols,     layout->entries, layout->index_base, layout->parts,
      layout->fragments, layout->prepared, layout->blocks,  layout->streams,    layout->backward};
  buffer_print(source, "\nstatic const struct layout %swhole = {", prefix);
  for (int i = 0; i < COUNT_OF(numbers); i++)
    buffer_print(source, "%" PRId64 ", ", numbers[i]);
  buffer_print(source, "{\n");
  for (int i = 0; i < ARRAY_COUNT; i++)
    buffer_print(source, "    {%s%s%s, %" PRId64 "},\n", layout->array[i].bytes ? prefix : "",
                 layout->array[i].bytes ? array_names[i] : "0",
                 layout->array[i].bytes ? "_data" : "", layout->array[i].bytes);
  buffer_print(source, "}};\n\n");
}

static void print_function(struct buffer *source, const struct problem *problem, const char *name,
                           bool on_device) {
  const unsigned type = problem->matrix->flags & TYPE_FLAGS;
  const struct aot_language *language = aot_language_for(problem->options);
  buffer_print(source, "\n%s", language->linkage);
  print_prototype(source, problem, name, on_device);
  buffer_print(source, " {\n");
  if (type & SPMV_COMPLEX)
    buffer_print(source, "  const real *a = (const real *)alpha, *b = (const real *)beta;\n  const "
                         "double scalars[2][2] = {{a[0], a[1]}, {b[0], b[1]}};\n");
  else
    buffer_print(source, "  const double scalars[2][2] = {{alpha, 0}, {beta, 0}};\n");
  buffer_print(source, "  %sapply%s(%s, scalars[0], x, scalars[1], y%s);\n}\n", language->verb,
               on_device ? "_device" : "", takes_values(problem) ? "values" : "0",
               on_device ? ", stream" : "");
}

/* Writes what follows the kernel: the layout, and the functions that run it. The emitter keeps any
 * definition that these use. */
static void write_epilogue(struct buffer *text, const struct aot_contents *contents,
                           const struct host_layout *layouts, const char *name) {
  const struct problem *problem = contents->problems[0];
  const struct aot_language *language = aot_language_for(problem->options);
  for (int n = 0; n < contents->count; n++)
    print_layout(text, n ? "second_" : "", &layouts[n].view);
  const char *const *drivers = language->drivers[problem->triangle != NULL];
  for (int n = 0; drivers[n]; n++)
    buffer_print(text, "%s%s", n ? "\n" : "", template_text(drivers[n]));
  for (int on_device = 0; on_device <= language->has_device_form; on_device++)
    print_function(text, problem, name, on_device);
}

static void write_source(struct buffer *source, const struct aot_contents *contents,
                         const struct host_layout *layout, const char *name) {
  const struct problem *problem = contents->problems[0];
  const struct candidate *choice = contents->choice;
  const struct aot_language *language = aot_language_for(problem->options);
  const bool limits_threads =
      choice->estimate.threads < problem->threads || problem->options->threads;
  struct kernel_description kernel;
  struct buffer epilogue = {0};
  describe_kernel(&kernel, problem, choice, FOR_AOT);
  if (layout->encoding == &indirect_encoding) {
    describe_encoding(&kernel, problem, &indirect_encoding);
    describe_constant(&kernel, "STREAMS", 1, "stretches of memory that hold the positions");
  }
  describe_constant(&kernel, "PREPARED_LENGTH", layout->view.prepared,
                    "elements in the copy of x, on the stack");
  describe_constant(&kernel, "FRAGMENTS", layout->view.fragments, "pieces of long rows");
  describe_constant(&kernel, "MOST_THREADS",
                    limits_threads ? choice->estimate.threads : larger(layout->view.parts, 1),
                    "threads that are worth waking");
  if (problem->triangle) {
    describe_constant(&kernel, "TWO_SWEEPS", contents->count == 2, "M is a product of triangles");
    describe_constant(&kernel, "SOLUTION_LENGTH", layout->view.rows + 1, "room for M^-1 x");
    describe_constant(&kernel, "FITS_STACK",
                      layout->view.rows * (int64_t)value_size(layout->type) <= MOST_SCRATCH_BYTES,
                      "that room is on the stack");
  }
  write_epilogue(&epilogue, contents, layout, name);
  emit_heading(problem, choice, source);
  buffer_print(source, "%s", language->opening);
  emit_code(&kernel, buffer_text(&epilogue), source);
  buffer_print(source, "%s", language->closing);
  source->failed |= epilogue.failed;
  buffer_free(&epilogue);
}

const struct candidate *choose_for_aot(const struct problem *problem,
                                       const struct candidate *candidates, int count) {
  for (int i = 0; i < count; i++)
    if (suits_aot(problem, &candidates[i]))
      return &candidates[i];
  return NULL;
}

spmv_status write_aot(const struct aot_contents *contents, const char *name, struct buffer *header,
                      struct buffer *source) {
  struct host_layout layouts[COUNT_OF(contents->problems)] = {0};
  spmv_status status = SPMV_OK;
  for (int n = 0; !status && n < contents->count; n++) {
    layouts[n].is_compact = true;
    status = pack_layout(&layouts[n], contents->problems[n], contents->choice);
  }
  if (!status && takes_values(contents->problems[0]))
    status = layout_leave_values(layouts);
  if (!status) {
    write_header(header, contents, name);
    write_source(source, contents, layouts, name);
  }
  for (int n = 0; n < contents->count; n++)
    layout_free(&layouts[n]);
  TRY(status);
  TRY(buffer_status(header));
  return buffer_status(source);
}
