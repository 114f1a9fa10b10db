/* The program that the build runs to write one file of prebuilt kernels:
 *
 *     prebuild FILE NAME SIMD GROUP MACHINES
 *
 * The file holds the kernels of one group for one instruction set, and defines a table of them,
 * `const struct prebuilt_kernel NAME[]`, which ends with zeros. MACHINES is "any", or else "this"
 * to leave out the kernels that the tool would not choose unasked on this machine. Those include
 * the ones for 64-bit column indices, except the built-in ones. */
#include "base/error.h"
#include "base/output.h"
#include "codegen/emit.h"
#include "codegen/encodings/encoding.h"
#include "codegen/merge.h"
#include "codegen/prebuilt.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PATH = 1, NAME, SIMD, GROUP, MACHINES, ARGUMENTS };

/* The kernels of a group have much code in common, and the build compiles them in the same way.
 * Each type has a group for plain values with 32-bit indices. */
static const char *group_of(const struct prebuilt *kernel) {
  if (kernel->built_in)
    return "built-in";
  const bool plain = encoding_of(&kernel->choice.recipe) == encodings;
  return plain && kernel->flags <= TYPE_FLAGS ? type_name(kernel->flags) : "other";
}

static void print_kernel(struct merger *merger, const char *table, const struct prebuilt *kernel) {
  struct kernel_description description;
  struct buffer code = {0};
  describe_prebuilt(&description, kernel);
  emit_code(&description, NULL, &code);
  buffer_print(&merger->source, "/* ==== %s, %s: ", operations[kernel->operation]->formula,
               type_name(kernel->flags));
  recipe_print(&kernel->choice.recipe, &merger->source);
  buffer_print(&merger->source, " ==== */\n\n#undef KERNEL_NAME\n#define KERNEL_NAME %s_%d\n\n",
               table, merger->kernels);
  merge_kernel(merger, buffer_text(&code));
  merger->source.failed |= code.failed;
  buffer_free(&code);
}

static void print_group(struct merger *merger, const char *table, enum simd simd, const char *group,
                        bool for_any_machine) {
  struct buffer list = {0}, rows = {0};
  const struct problem here = {.target = host_target()};
  const bool takes_all = for_any_machine || strcmp(group, "built-in") == 0;
  if (takes_all || is_worth_considering(&here, simd))
    list_prebuilt(&list, simd);
  const struct listed_kernel *listed = (const struct listed_kernel *)list.data;
  for (size_t i = 0; i < list.size / sizeof *listed; i++)
    if (strcmp(group_of(&listed[i].kernel), group) == 0 &&
        (takes_all || !(listed[i].kernel.flags & SPMV_INDICES_64))) {
      buffer_print(&rows, "    {%" PRIu64 "U, %s_%d},\n", listed[i].key, table, merger->kernels);
      print_kernel(merger, table, &listed[i].kernel);
    }
  buffer_print(
      &merger->source,
      "struct layout;\nstruct call;\nstruct part;\n"
      "const struct prebuilt_kernel {\n  __UINT64_TYPE__ key;\n"
      "  void (*function)(const struct layout *, const struct call *, const struct part *);\n"
      "} %s[] = {\n%s    {0}};\n",
      table, buffer_text(&rows));
  merger->source.failed |= list.failed || rows.failed;
  buffer_free(&list);
  buffer_free(&rows);
}

/* A file that is already right is left alone, so that the build does not compile it again. */
static bool is_up_to_date(const char *path, const struct buffer *source) {
  FILE *file = fopen(path, "re");
  char *stored = malloc(source->size + 1);
  const bool same = file && stored && fread(stored, 1, source->size + 1, file) == source->size &&
                    memcmp(stored, source->data, source->size) == 0;
  free(stored);
  if (file)
    fclose(file);
  return same;
}

static spmv_status write_group(char **arguments) {
  int64_t simd = 0;
  if (parameter_without_room)
    return FAIL(SPMV_ERROR_ARGUMENT, "a recipe has no room for \"%s\"; raise MOST_PARAMETERS",
                parameter_without_room->row.key);
  TRY(option_parse(&simd_parameter.row, arguments[SIMD], &simd));
  struct merger merger = {0};
  const struct buffer *source = &merger.source;
  print_group(&merger, arguments[NAME], (enum simd)simd, arguments[GROUP],
              strcmp(arguments[MACHINES], "this") != 0);
  const spmv_status status = source->failed || is_up_to_date(arguments[PATH], source)
                                 ? buffer_status(source)
                                 : write_file(arguments[PATH], source->data, source->size);
  merger_free(&merger);
  return status;
}

int main(int count, char **arguments) {
  if (count == ARGUMENTS && write_group(arguments) == SPMV_OK)
    return EXIT_SUCCESS;
  fprintf(stderr, "prebuild: %s\n", count == ARGUMENTS ? spmv_last_error() : "wrong arguments");
  return EXIT_FAILURE;
}
