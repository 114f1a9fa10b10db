/* The program that the build runs to write the source of each prebuilt kernel:
 *
 *     prebuild FILE NAME OPERATION FLAGS TABLE-SIZE OPTIONS
 *
 * FLAGS are a matrix's, and TABLE-SIZE is its number of distinct values. The options give a whole
 * recipe. The file defines `const struct prebuilt_kernel NAME`. */
#include "base/error.h"
#include "base/output.h"
#include "codegen/emit.h"
#include "codegen/option_words.h"

#include <inttypes.h>
#include <stdlib.h>

#define OPERATION_NAME(ID, name) #name,
static const char *const operation_names[] = {FOR_EACH_OPERATION(OPERATION_NAME)};

enum { PATH = 1, NAME, OPERATION, FLAGS, TABLE_SIZE, OPTIONS, ARGUMENTS };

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

static spmv_status write_kernel(char **arguments) {
  static struct profile profile;
  struct options options = {0};
  const spmv_matrix A = {.flags = (unsigned)strtoul(arguments[FLAGS], NULL, 10)};
  struct problem problem = {&A, &options, .profile = &profile};
  profile.values.table.size = (int)strtol(arguments[TABLE_SIZE], NULL, 10);
  while (problem.operation + 1 < OPERATION_COUNT &&
         strcmp(arguments[OPERATION], operation_names[problem.operation]) != 0)
    problem.operation++;
  if (strcmp(arguments[OPERATION], operation_names[problem.operation]) != 0)
    return FAIL(SPMV_ERROR_ARGUMENT, "there is no operation \"%s\"", arguments[OPERATION]);
  if (parameter_without_room)
    return FAIL(SPMV_ERROR_ARGUMENT, "a recipe has no room for \"%s\"; raise MOST_PARAMETERS",
                parameter_without_room->row.key);
  TRY(options_parse(&options, arguments[OPTIONS]));
  problem.vectors = options.vectors;
  const struct candidate choice = {find_strategy(options.wanted.strategy, &options),
                                   options.wanted};
  if (!choice.strategy)
    return SPMV_ERROR_ARGUMENT;
  struct kernel_description kernel;
  struct buffer source = {0};
  describe_kernel(&kernel, &problem, &choice, FOR_PREBUILDING);
  buffer_print(&source, "#define KERNEL_NAME %s_kernel\n", arguments[NAME]);
  emit_code(&kernel, NULL, &source);
  buffer_print(&source,
               "\nconst struct prebuilt_kernel {\n  __UINT64_TYPE__ key;\n  void (*function)(const "
               "struct layout *, const struct call *, const struct part *);\n} %s = {%" PRIu64
               "U, KERNEL_NAME};\n",
               arguments[NAME], description_key(&kernel));
  const spmv_status status = source.failed || is_up_to_date(arguments[PATH], &source)
                                 ? buffer_status(&source)
                                 : write_file(arguments[PATH], source.data, source.size);
  buffer_free(&source);
  return status;
}

int main(int count, char **arguments) {
  if (count == ARGUMENTS && write_kernel(arguments) == SPMV_OK)
    return EXIT_SUCCESS;
  fprintf(stderr, "prebuild: %s\n", count == ARGUMENTS ? spmv_last_error() : "wrong arguments");
  return EXIT_FAILURE;
}
