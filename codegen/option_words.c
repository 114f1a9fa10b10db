#include "codegen/option_words.h"

#include "base/error.h"
#include "base/number.h"
#include "codegen/parameters.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define FIELD(name) offsetof(struct options, name)

static bool parse_fraction(const char *value, void *field) {
  char word[64];
  double *fraction = field;
  return snprintf(word, sizeof word, "%s", value) < (int)sizeof word &&
         parse_real(word, fraction) && isgreater(*fraction, 0) && *fraction <= 1;
}

static bool parse_restart(const char *value, void *field) {
  int64_t count = 0;
  const bool counts = parse_integer(value, &count) && count > 0 && count <= INT32_MAX;
  *(double *)field = (double)count;
  return counts || parse_fraction(value, field);
}

static bool parse_grid(const char *value, void *field) {
  ((int64_t *)field)[2] = 1;
  return parse_extents(value, field, 3) >= 2;
}

enum {
  CHANGES_RESULTS = 1, /* Only the program may set it, and the environment may not. */
  INHERITED = 2,       /* It is policy, which holds for an operator's children too. */
  SOLVING = 4 | CHANGES_RESULTS
};

#define WORD_OF_INVERSE(ID, word, kind) "|" #word

/* The options that are not parameters of a strategy. */
static const struct plain_option {
  size_t field; /* its offset in struct options */
  int traits;
  struct option_row row;
  bool (*parse)(const char *value, void *field); /* for OPTION_OTHER */
} plain_options[] = {
    {FIELD(method),
     SOLVING,
     {"method", OPTION_WORD, "auto|bicgstab|cg|gmres|minres|direct|d4-bicgstab|d4-direct|walk",
      .help = "cg is for a symmetric definite matrix, and d4 for a grid"}},
    {FIELD(tolerance),
     SOLVING,
     {"tolerance", OPTION_OTHER, "a number above 0 and at most 1",
      .help = "on |b - A x| / |b|, or on a walk's change in a step; 1e-8, or 1e-5 for float"},
     parse_fraction},
    {FIELD(iterations),
     SOLVING,
     {"iterations", OPTION_COUNT, "", 1, INT64_MAX, "the most allowed"}},
    {FIELD(preconditioner),
     SOLVING,
     {"preconditioner", OPTION_WORD, "auto|none" FOR_EACH_PRECONDITIONER(WORD_OF_INVERSE),
      .help = "ic0 is for cg, and ilu0 for the others"}},
    {FIELD(grid),
     SOLVING,
     {"grid", OPTION_OTHER, "NxM or NxMxK", .help = "for d4; detected by default"},
     parse_grid},
    {FIELD(restart),
     SOLVING,
     {"restart", OPTION_OTHER,
      "a number above 0 and at most 1 for a walk, or a whole number for gmres",
      .help = "the chance that a walk starts again, 0.15; or the iterations between restarts, 30"},
     parse_restart},

    {FIELD(device),
     CHANGES_RESULTS | INHERITED,
     {"device", OPTION_DEVICE, "cpu|cuda", 0, 1023, "where to multiply"}},
    {FIELD(op),
     CHANGES_RESULTS,
     {"op", OPTION_WORD, "none|transpose|adjoint",
      .help = "multiply by A, or by its transpose or conjugate transpose"}},
    {FIELD(target),
     CHANGES_RESULTS | INHERITED,
     {"target", OPTION_NAME, "host", .help = "the machine to make the kernel for"}},
    {FIELD(threads),
     INHERITED,
     {"threads", OPTION_COUNT, "auto", 1, 1024,
      "the most threads to use; auto is one for each core"}},
    {FIELD(calls),
     INHERITED,
     {"calls", OPTION_COUNT, "many|adaptive", 1, INT64_MAX,
      "products expected, to weigh against set-up; adaptive counts them as they come"}},
    {FIELD(tune),
     INHERITED,
     {"tune", OPTION_WORD, "model|measure|online",
      .help = "choose by the model, or by timing before or during use"}},
    {FIELD(candidates),
     INHERITED,
     {"candidates", OPTION_WORD, "ranked|classic",
      .help = "what to time: the model's best, or the classic formats"}},
    {FIELD(experiments),
     INHERITED,
     {"experiments", OPTION_WORD, "parallel|sequential",
      .help = "whether MPI ranks time different candidates at once"}},
    {FIELD(values),
     INHERITED,
     {"values", OPTION_WORD, "fixed|changing",
      .help = "changing gives up compression for quick updates"}},
    {FIELD(memory),
     INHERITED,
     {"memory", OPTION_WORD, "fast|in-place",
      .help = "in-place copies neither values nor columns"}},
    {FIELD(reorder),
     0,
     {"reorder", OPTION_WORD, "auto|off|on",
      .help = "renumber the rows and columns inside the plan"}},
    {FIELD(symmetry),
     CHANGES_RESULTS,
     {"symmetry", OPTION_WORD, "exact|assume",
      .help = "assume lets either triangle stand for both"}},
    {FIELD(storage),
     CHANGES_RESULTS | INHERITED,
     {"storage", OPTION_WORD, "exact|float", .help = "float lets the values be rounded"}},
    {FIELD(inverse),
     CHANGES_RESULTS,
     {"inverse", OPTION_WORD, "none" FOR_EACH_INVERSE(WORD_OF_INVERSE),
      .help = "apply a triangular solve or a preconditioner in place of A"}},
    {FIELD(diagonal),
     CHANGES_RESULTS,
     {"diagonal", OPTION_WORD, "stored|unit",
      .help = "unit takes a triangle's diagonal as all ones"}},
    {FIELD(degree),
     CHANGES_RESULTS,
     {"degree", OPTION_COUNT, "", 1, 1000,
      "of the polynomial, for chebyshev or a multigrid cycle"}},
    {FIELD(vectors),
     0,
     {"vectors", OPTION_COUNT, "", 1, 4096, "the width to specialise spmv_apply_many for"}},
    {FIELD(reproducible),
     INHERITED,
     {"reproducible", OPTION_WORD, "no|yes",
      .help = "the same bits for any thread count and machine"}},
    {FIELD(jit),
     INHERITED,
     {"jit", OPTION_WORD, "auto|required|cached|off", .help = "when to start a compiler"}},
    {FIELD(cache),
     INHERITED,
     {"cache", OPTION_WORD, "on|read-only|off", .help = "keep kernels and choices on disk"}},
    {FIELD(log),
     INHERITED,
     {"log", OPTION_WORD, "off|on", .help = "one line a decision, on standard error"}},
    {FIELD(wanted.strategy),
     0,
     {"strategy", OPTION_NAME, "auto", .help = "how to multiply; the rest are its parameters"}},
};

const struct option_row *nth_option(int n) {
  if (n < COUNT_OF(plain_options))
    return &plain_options[n].row;
  n -= COUNT_OF(plain_options);
  return n < parameter_count ? &all_parameters[n]->row : NULL;
}

static bool has_traits(int n, int traits) {
  return n < COUNT_OF(plain_options) && (plain_options[n].traits & traits) == traits;
}

bool is_solver_option(int n) { return has_traits(n, SOLVING); }

/* Returns the option's number, or -1 with an error that lists the keys. */
static int find_option(const char *key, bool for_solver) {
  for (int n = 0; nth_option(n); n++)
    if (strcmp(key, nth_option(n)->key) == 0 && (for_solver || !is_solver_option(n)))
      return n;
  struct buffer keys = {0};
  for (int n = 0; nth_option(n); n++)
    if (for_solver || !is_solver_option(n))
      buffer_join(&keys, ", ", nth_option(n)->key);
  record_failure(SPMV_ERROR_ARGUMENT, "there is no option \"%.64s\"; the options are %s", key,
                 buffer_text(&keys));
  buffer_free(&keys);
  return -1;
}

spmv_status set_nth_option(struct options *options, int n, const char *value) {
  int64_t number = 0;
  if (n < 0)
    return SPMV_ERROR_ARGUMENT;
  if (n >= COUNT_OF(plain_options)) {
    TRY(option_parse(nth_option(n), value, &number));
    recipe_set(&options->wanted, all_parameters[n - COUNT_OF(plain_options)], (int)number);
    return SPMV_OK;
  }
  const struct plain_option *option = &plain_options[n];
  char *field = (char *)options + option->field;
  if (option->parse && option->parse(value, field))
    return SPMV_OK;
  if (option->row.kind == OPTION_NAME && *value && strlen(value) < NAME_BYTES) {
    strncpy(field, strcmp(value, "auto") ? value : "", NAME_BYTES);
    return SPMV_OK;
  }
  TRY(option_parse(&option->row, value, &number));
  *(int64_t *)field = number;
  return SPMV_OK;
}

spmv_status option_set(struct options *options, const char *key, const char *value) {
  return set_nth_option(options, find_option(key, false), value);
}

static spmv_status set_for_plan(void *options, const char *key, const char *value) {
  return option_set(options, key, value);
}

static spmv_status set_for_solver(void *options, const char *key, const char *value) {
  return set_nth_option(options, find_option(key, true), value);
}

static spmv_status set_default(void *options, const char *key, const char *value) {
  const int n = find_option(key, false);
  if (n >= 0 && has_traits(n, CHANGES_RESULTS))
    return FAIL(SPMV_ERROR_ARGUMENT,
                "%s changes what a program gets, so only the program may set it", key);
  return set_nth_option(options, n, value);
}

spmv_status options_parse(struct options *options, const char *words) {
  return for_each_option(words, set_for_plan, options);
}

spmv_status options_read(struct options *options, const char *words) {
  memset(options, 0, sizeof *options);
  if (for_each_option(secure_getenv("SPMV_JIT_OPTIONS"), set_default, options))
    return FAIL(SPMV_ERROR_ARGUMENT, "in SPMV_JIT_OPTIONS, %s", spmv_last_error());
  return options_parse(options, words);
}

spmv_status solver_options_read(struct options *options, const char *words) {
  TRY(options_read(options, NULL));
  return for_each_option(words, set_for_solver, options);
}

/* A recipe is meant for the matrix that the caller knows, so a child keeps only its instruction
 * set. */
struct options options_for_child(const struct options *options) {
  struct options child = {.waits_for_compiler = options->waits_for_compiler};
  for (int n = 0; n < COUNT_OF(plain_options); n++)
    if (has_traits(n, INHERITED))
      memcpy((char *)&child + plain_options[n].field,
             (const char *)options + plain_options[n].field,
             plain_options[n].row.kind == OPTION_NAME ? NAME_BYTES : sizeof(int64_t));
  recipe_set(&child.wanted, &simd_parameter, recipe_get(&options->wanted, &simd_parameter));
  return child;
}

void options_print(const struct options *options, struct buffer *text, size_t start) {
  for (int n = 0; n < COUNT_OF(plain_options); n++) {
    const struct option_row *row = nth_option(n);
    const char *field = (const char *)options + plain_options[n].field;
    if (row->kind == OPTION_NAME && *field)
      buffer_print(text, "%s%s=%s", text->size > start ? " " : "", row->key, field);
    else if (row->kind != OPTION_NAME && !is_solver_option(n) && *(const int64_t *)field)
      option_print(row, *(const int64_t *)field, text, start);
  }
  parameters_print(&options->wanted, text, start);
}
