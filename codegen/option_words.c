#include "codegen/option_words.h"

#include "base/error.h"
#include "codegen/parameters.h"

#include <stdlib.h>

#define FIELD(name) offsetof(struct options, name)

/* The options that are not parameters of a strategy. */
static const struct plan_option {
  struct option_row row;
  size_t field;         /* its offset in struct options */
  bool changes_results; /* so only the program may set it, and the environment may not */
} plan_options[] = {
    {{"device", OPTION_DEVICE, "cpu|cuda", 0, 1023, "where to multiply"}, FIELD(device), true},
    {{"op", OPTION_WORD, "none|transpose|adjoint", 0, 0,
      "multiply by A, or by its transpose or conjugate transpose"},
     FIELD(op),
     true},
    {{"target", OPTION_NAME, "host", 0, 0, "the machine to make the kernel for"},
     FIELD(target),
     true},
    {{"threads", OPTION_COUNT, "auto", 1, 1024,
      "the most threads to use; auto is one for each core"},
     FIELD(threads)},
    {{"calls", OPTION_COUNT, "many", 1, INT64_MAX, "products expected, to weigh against set-up"},
     FIELD(calls)},
    {{"tune", OPTION_WORD, "model|measure|online", 0, 0,
      "choose by the model, or by timing before or during use"},
     FIELD(tune)},
    {{"candidates", OPTION_WORD, "ranked|classic", 0, 0,
      "what to time: the model's best, or the classic formats"},
     FIELD(candidates)},
    {{"experiments", OPTION_WORD, "parallel|sequential", 0, 0,
      "whether MPI ranks time different candidates at once"},
     FIELD(experiments)},
    {{"values", OPTION_WORD, "fixed|changing", 0, 0,
      "changing gives up compression for quick updates"},
     FIELD(values)},
    {{"memory", OPTION_WORD, "fast|in-place", 0, 0, "in-place copies neither values nor columns"},
     FIELD(memory)},
    {{"reorder", OPTION_WORD, "auto|off|on", 0, 0, "renumber the rows and columns inside the plan"},
     FIELD(reorder)},
    {{"symmetry", OPTION_WORD, "exact|assume", 0, 0, "assume lets either triangle stand for both"},
     FIELD(symmetry),
     true},
    {{"storage", OPTION_WORD, "exact|float", 0, 0, "float lets the values be rounded"},
     FIELD(storage),
     true},
    {{"inverse", OPTION_WORD, "none|lower|upper|jacobi|sgs|ilu0|ic0|chebyshev", 0, 0,
      "apply a triangular solve or a preconditioner in place of A"},
     FIELD(inverse),
     true},
    {{"diagonal", OPTION_WORD, "stored|unit", 0, 0, "unit takes a triangle's diagonal as all ones"},
     FIELD(diagonal),
     true},
    {{"degree", OPTION_COUNT, "", 1, 1000, "of the polynomial, for chebyshev or a multigrid cycle"},
     FIELD(degree),
     true},
    {{"vectors", OPTION_COUNT, "", 1, 4096, "the width to specialise spmv_apply_many for"},
     FIELD(vectors)},
    {{"reproducible", OPTION_WORD, "no|yes", 0, 0,
      "the same bits for any thread count and machine"},
     FIELD(reproducible)},
    {{"jit", OPTION_WORD, "auto|required|cached|off", 0, 0, "when to start a compiler"},
     FIELD(jit)},
    {{"cache", OPTION_WORD, "on|read-only|off", 0, 0, "keep kernels and choices on disk"},
     FIELD(cache)},
    {{"log", OPTION_WORD, "off|on", 0, 0, "one line a decision, on standard error"}, FIELD(log)},
    {{"strategy", OPTION_NAME, "auto", 0, 0, "how to multiply; the rest are its parameters"},
     FIELD(wanted.strategy)},
};

const struct option_row *nth_option(int n) {
  if (n < COUNT_OF(plan_options))
    return &plan_options[n].row;
  n -= COUNT_OF(plan_options);
  return n < parameter_count ? &all_parameters[n]->row : NULL;
}

/* Returns the option's number, or -1 with an error that lists the keys. */
static int find_option(const char *key) {
  for (int n = 0; nth_option(n); n++)
    if (strcmp(key, nth_option(n)->key) == 0)
      return n;
  struct buffer keys = {0};
  for (int n = 0; nth_option(n); n++)
    buffer_join(&keys, ", ", nth_option(n)->key);
  record_failure(SPMV_ERROR_ARGUMENT, "there is no option \"%.64s\"; the options are %s", key,
                 buffer_text(&keys));
  buffer_free(&keys);
  return -1;
}

spmv_status option_set(struct options *options, const char *key, const char *value) {
  const int n = find_option(key);
  int64_t number = 0;
  if (n < 0)
    return SPMV_ERROR_ARGUMENT;
  if (nth_option(n)->kind == OPTION_NAME && *value && strlen(value) < NAME_BYTES) {
    strncpy((char *)options + plan_options[n].field, strcmp(value, "auto") ? value : "",
            NAME_BYTES);
    return SPMV_OK;
  }
  TRY(option_parse(nth_option(n), value, &number));
  if (n < COUNT_OF(plan_options))
    *(int64_t *)((char *)options + plan_options[n].field) = number;
  else
    recipe_set(&options->wanted, all_parameters[n - COUNT_OF(plan_options)], (int)number);
  return SPMV_OK;
}

static spmv_status set_any(void *options, const char *key, const char *value) {
  return option_set(options, key, value);
}

static spmv_status set_default(void *options, const char *key, const char *value) {
  const int n = find_option(key);
  if (n >= 0 && n < COUNT_OF(plan_options) && plan_options[n].changes_results)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "%s changes what a program gets, so only the program may set it", key);
  return option_set(options, key, value);
}

spmv_status options_parse(struct options *options, const char *words) {
  return for_each_option(words, set_any, options);
}

spmv_status options_read(struct options *options, const char *words) {
  memset(options, 0, sizeof *options);
  if (for_each_option(secure_getenv("SPMV_JIT_OPTIONS"), set_default, options))
    return FAIL(SPMV_ERROR_ARGUMENT, "in SPMV_JIT_OPTIONS, %s", spmv_last_error());
  return options_parse(options, words);
}

void options_print(const struct options *options, struct buffer *text) {
  const size_t start = text->size;
  for (const struct plan_option *option = plan_options;
       option < plan_options + COUNT_OF(plan_options); option++) {
    const char *field = (const char *)options + option->field;
    if (option->row.kind == OPTION_NAME && *field)
      buffer_print(text, "%s%s=%s", text->size > start ? " " : "", option->row.key, field);
    else if (option->row.kind != OPTION_NAME && *(const int64_t *)field)
      option_print(&option->row, *(const int64_t *)field, text, start);
  }
  parameters_print(&options->wanted, text, start);
}
