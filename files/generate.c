/* Parses a spec such as gen:laplace2d:50, and calls the generator that it names. */
#include "files/generate.h"

#include "base/error.h"
#include "base/number.h"

#include <stdio.h>

const char generator_help[] =
    "  gen:laplace2d:N or NxM      5-point Laplacian\n"
    "  gen:laplace3d:N or NxMxK    7-point Laplacian\n"
    "  gen:stencil27:N or NxMxK    27-point stencil\n"
    "  gen:mesh:NODES              unstructured 3D mesh; add :unknowns=3 for 3 a node,\n"
    "                              and :shuffled to number the nodes at random\n"
    "  gen:rmat:SCALE              R-MAT graph of 2^SCALE nodes; :degree=16 edges a node\n"
    "Add :constant, :variable or :symmetric to choose the coefficients, and :seed=N.\n";

static const struct generator {
  const char *name;
  spmv_matrix *(*generate)(const struct generator_spec *);
  struct generator_spec defaults;
} generators[] = {
    {"laplace2d", generate_grid, {.dimensions = 2}},
    {"laplace3d", generate_grid, {.dimensions = 3}},
    {"stencil27", generate_grid, {.dimensions = 3, .corners = true}},
    {"mesh", generate_mesh, {.dimensions = 1, .weights = WEIGHTS_SYMMETRIC, .unknowns = 1}},
    {"rmat", generate_rmat, {.dimensions = 1, .degree = 16}},
};

static bool parse_size(const char *word, struct generator_spec *spec) {
  int count = word ? parse_extents(word, spec->extents, spec->dimensions) : 0;
  for (int axis = count; axis < 3; axis++)
    spec->extents[axis] = axis < spec->dimensions ? spec->extents[0] : 1;
  return count == 1 || count == spec->dimensions;
}

static bool parse_setting(const char *word, const char *prefix, int64_t least, int64_t most,
                          int64_t *result) {
  return strncmp(word, prefix, strlen(prefix)) == 0 &&
         parse_integer(word + strlen(prefix), result) && *result >= least && *result <= most;
}

/* A generator takes "unknowns=" or "degree=" only if its default for that is not zero. */
static bool parse_modifier(const char *word, struct generator_spec *spec) {
  static const char *const weights[] = {"constant", "variable", "symmetric"};
  for (int i = 0; i < COUNT_OF(weights); i++)
    if (strcmp(word, weights[i]) == 0) {
      spec->weights = (enum weights)i;
      return true;
    }
  if (spec->unknowns && strcmp(word, "shuffled") == 0)
    return spec->shuffled = true;
  return parse_setting(word, "seed=", 0, INT64_MAX, &spec->seed) ||
         (spec->unknowns && parse_setting(word, "unknowns=", 1, 6, &spec->unknowns)) ||
         (spec->degree && parse_setting(word, "degree=", 1, 1024, &spec->degree));
}

static spmv_status parse_spec(char *text, const struct generator **generator,
                              struct generator_spec *spec) {
  const char *name = strsep(&text, ":");
  for (int i = 0; i < COUNT_OF(generators); i++)
    if (strcmp(name, generators[i].name) == 0)
      *generator = &generators[i];
  if (!*generator)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the generators are laplace2d, laplace3d, stencil27, mesh and rmat");
  *spec = (*generator)->defaults;
  static const char *const examples[] = {"", "16", "64 or 64x32", "64 or 64x32x16"};
  if (!parse_size(strsep(&text, ":"), spec))
    return FAIL(SPMV_ERROR_ARGUMENT, "%s needs a positive size, as in gen:%s:%s", name, name,
                examples[spec->dimensions]);
  for (const char *word = NULL; (word = strsep(&text, ":"));)
    if (!parse_modifier(word, spec))
      return FAIL(SPMV_ERROR_ARGUMENT,
                  "\"%s\" is not constant, variable, symmetric, seed=N, a mesh's shuffled or "
                  "unknowns=1..6, or a graph's degree=1..1024",
                  word);
  return SPMV_OK;
}

bool is_spec(const char *name) { return strncmp(name, "gen:", 4) == 0; }

spmv_matrix *matrix_generate(const char *spec) {
  char text[256];
  const struct generator *generator = NULL;
  struct generator_spec parsed;
  spmv_matrix *A = NULL;
  if (snprintf(text, sizeof text, "%s", spec + (is_spec(spec) ? 4 : 0)) >= (int)sizeof text)
    record_failure(SPMV_ERROR_ARGUMENT, "the spec is too long");
  else if (parse_spec(text, &generator, &parsed) == SPMV_OK)
    A = generator->generate(&parsed);
  if (!A)
    record_failure(spmv_last_status(), "%.256s: %s", spec, spmv_last_error());
  return A;
}

spmv_matrix *matrix_load(const char *name) {
  return is_spec(name) ? matrix_generate(name) : spmv_matrix_read(name);
}
