#include "base/options.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define FIELD(name) offsetof(struct options, name)

const struct option_row option_table[] = {
    {"device", FIELD(device), OPTION_DEVICE, "cpu|cuda", 0, 1023, "where to multiply"},
    {"op", FIELD(op), OPTION_WORD, "none|transpose|adjoint", 0, 0,
     "multiply by A, or by its transpose or conjugate transpose"},
    {"target", FIELD(target), OPTION_NAME, "host", 0, 0, "the machine to make the kernel for"},
    {"threads", FIELD(threads), OPTION_COUNT, "auto", 1, 1024,
     "the most threads to use; auto is OpenMP's count"},
    {"calls", FIELD(calls), OPTION_COUNT, "many", 1, INT64_MAX,
     "products expected, to weigh against set-up"},
    {"tune", FIELD(tune), OPTION_WORD, "model|measure|online", 0, 0,
     "choose by the model, or by timing before or during use"},
    {"candidates", FIELD(candidates), OPTION_WORD, "ranked|classic", 0, 0,
     "what to time: the model's best, or the classic formats"},
    {"experiments", FIELD(experiments), OPTION_WORD, "parallel|sequential", 0, 0,
     "whether MPI ranks time different candidates at once"},
    {"values", FIELD(values), OPTION_WORD, "fixed|changing", 0, 0,
     "changing gives up compression for quick updates"},
    {"memory", FIELD(memory), OPTION_WORD, "fast|in-place", 0, 0,
     "in-place copies neither values nor columns"},
    {"vectors", FIELD(vectors), OPTION_COUNT, "", 1, 4096,
     "the width to specialise spmv_apply_many for"},
    {"reproducible", FIELD(reproducible), OPTION_WORD, "no|yes", 0, 0,
     "the same bits for any thread count and machine"},
    {"jit", FIELD(jit), OPTION_WORD, "auto|required|cached|off", 0, 0, "when to start a compiler"},
    {"cache", FIELD(cache), OPTION_WORD, "on|read-only|off", 0, 0,
     "keep kernels and choices on disk"},
    {"log", FIELD(log), OPTION_WORD, "off|on", 0, 0, "one line a decision, on standard error"},
    {"strategy", FIELD(wanted.strategy), OPTION_NAME, "auto", 0, 0,
     "how to multiply; the rest are its parameters"},
    {"unroll", FIELD(wanted.unroll), OPTION_POWER, "auto", 4, 16,
     "terms in one pass of Duff's device"},
    {"lanes", FIELD(wanted.lanes), OPTION_POWER, "auto", 2, 32,
     "threads for each row of csr-vector"},
    {"block", FIELD(wanted.block), OPTION_BLOCK, "auto", 2, 6, "rows x columns of a block"},
    {"fill", FIELD(wanted.fill), OPTION_COUNT, "auto", 1, 8, "the fewest entries that make a run"},
    {"coefficients", FIELD(wanted.coefficients), OPTION_WORD, "auto|stored|constant|symmetric", 0,
     0, "where a stencil's values come from"},
    {"encoding", FIELD(wanted.encoding), OPTION_WORD,
     "auto|plain|float|byte|table|constant|by-column|by-row", 0, 0,
     "how values are stored; all are lossless"},
    {"padding", FIELD(wanted.padding), OPTION_WORD, "auto|stored|skipped", 0, 0,
     "whether the gaps in a run take space"},
    {"columns", FIELD(wanted.columns), OPTION_WORD, "auto|natural|hot-first", 0, 0,
     "hot-first copies x into order of use"},
    {"pairs", FIELD(wanted.pairs), OPTION_WORD, "auto|off|on", 0, 0,
     "load neighbouring elements of x together"},
    {"gather", FIELD(wanted.gather), OPTION_WORD, "auto|loads|hardware", 0, 0,
     "scalar loads, or the gather instruction"},
    {"streams", FIELD(wanted.streams), OPTION_POWER, "auto", 1, 4,
     "stretches of memory to read values from at once"},
    {"stores", FIELD(wanted.stores), OPTION_WORD, "auto|cached|streamed", 0, 0,
     "streamed writes y past the caches"},
    {"prefetch", FIELD(wanted.prefetch), OPTION_WORD, "auto|off|on", 0, 0,
     "fetch the matrix ahead of its use"},
    {"simd", FIELD(wanted.simd), OPTION_WORD, "auto|sse2|avx2|avx512|neon", 0, 0,
     "the instruction set"},
};
const int option_count = COUNT_OF(option_table);

static const char blanks[] = " \t\r\n";

static int64_t *number_in(const struct options *options, const struct option_row *row) {
  return (int64_t *)((char *)options + row->field);
}

static char *name_in(const struct options *options, const struct option_row *row) {
  return (char *)options + row->field;
}

/* The nth of the row's words and its length, which is 0 past the last. */
static const char *nth_word(const struct option_row *row, int64_t n, int *length) {
  const char *word = row->words;
  for (; n > 0 && *word; n--) {
    word += strcspn(word, "|");
    word += *word == '|';
  }
  *length = (int)strcspn(word, "|");
  return word;
}

void option_describe(const struct option_row *row, struct buffer *text) {
  buffer_print(text, "%s%s", row->words, *row->words && row->kind != OPTION_WORD ? "|" : "");
  if (row->kind == OPTION_NAME)
    buffer_print(text, "NAME");
  else if (row->kind == OPTION_DEVICE)
    buffer_print(text, "cuda:N");
  else if (row->kind == OPTION_BLOCK)
    buffer_print(text, "%1$" PRId64 "x%1$" PRId64 "..%2$" PRId64 "x%2$" PRId64, row->least,
                 row->most);
  else if (row->kind == OPTION_COUNT && row->most == INT64_MAX)
    buffer_print(text, "%" PRId64 "..", row->least);
  else if (row->kind == OPTION_COUNT)
    buffer_print(text, "%" PRId64 "..%" PRId64, row->least, row->most);
  for (int64_t n = row->least; row->kind == OPTION_POWER && n <= row->most; n *= 2)
    buffer_print(text, "%" PRId64 "%s", n, n < row->most ? "|" : "");
}

static bool in_range(const struct option_row *row, int64_t n) {
  return n >= row->least && n <= row->most;
}

static bool parse_number(const struct option_row *row, const char *value, int64_t *number) {
  int length = 0;
  for (*number = 0; *nth_word(row, *number, &length); ++*number)
    if (strlen(value) == (size_t)length &&
        memcmp(value, nth_word(row, *number, &length), (size_t)length) == 0)
      return true;
  if (row->kind == OPTION_DEVICE) {
    bool valid = strncmp(value, "cuda:", 5) == 0 && parse_integer(value + 5, number) &&
                 in_range(row, *number);
    *number = valid ? *number + 2 : 0;
    return valid;
  }
  if (row->kind == OPTION_BLOCK) {
    int64_t sides[2];
    int count = parse_extents(value, sides, 2);
    if (!count || !in_range(row, sides[0]) || !in_range(row, sides[count - 1]))
      return false;
    *number = 10 * sides[0] + sides[count - 1];
    return true;
  }
  return row->kind != OPTION_WORD && parse_integer(value, number) && in_range(row, *number) &&
         (row->kind != OPTION_POWER || (*number & (*number - 1)) == 0);
}

static spmv_status set_row(struct options *options, const struct option_row *row,
                           const char *value) {
  int64_t number = 0;
  if (row->kind == OPTION_NAME && *value && strlen(value) < NAME_BYTES) {
    /* Names are checked by whoever owns their table. */
    strncpy(name_in(options, row), strcmp(value, "auto") ? value : "", NAME_BYTES);
    return SPMV_OK;
  }
  if (row->kind != OPTION_NAME && parse_number(row, value, &number)) {
    *number_in(options, row) = number;
    return SPMV_OK;
  }
  struct buffer valid = {0};
  option_describe(row, &valid);
  record_failure(SPMV_ERROR_ARGUMENT, "%s=%.64s is not valid; %s takes %s", row->key, value,
                 row->key, buffer_text(&valid));
  buffer_free(&valid);
  return SPMV_ERROR_ARGUMENT;
}

spmv_status option_set(struct options *options, const char *key, const char *value) {
  for (int i = 0; i < option_count; i++)
    if (strcmp(key, option_table[i].key) == 0)
      return set_row(options, &option_table[i], value);
  struct buffer keys = {0};
  for (int i = 0; i < option_count; i++)
    buffer_join(&keys, ", ", option_table[i].key);
  record_failure(SPMV_ERROR_ARGUMENT, "there is no option \"%.64s\"; the options are %s", key,
                 buffer_text(&keys));
  buffer_free(&keys);
  return SPMV_ERROR_ARGUMENT;
}

/* These change what a caller gets, so only the caller may set them. */
static bool changes_results(const char *key) {
  return strcmp(key, "device") == 0 || strcmp(key, "op") == 0 || strcmp(key, "target") == 0;
}

spmv_status for_each_option(const char *words, option_setter *set, void *target) {
  while (words && *(words += strspn(words, blanks))) {
    char key[128];
    size_t length = strcspn(words, blanks);
    snprintf(key, sizeof key, "%.*s", (int)smaller((int64_t)length, sizeof key), words);
    char *value = strchr(key, '=');
    if (!value || length >= sizeof key)
      return FAIL(SPMV_ERROR_ARGUMENT,
                  "\"%s\" is not an option: write key=value, with spaces between options", key);
    *value++ = '\0';
    TRY(set(target, key, value));
    words += length;
  }
  return SPMV_OK;
}

static spmv_status set_any(void *options, const char *key, const char *value) {
  return option_set(options, key, value);
}

static spmv_status set_default(void *options, const char *key, const char *value) {
  return changes_results(key)
             ? FAIL(SPMV_ERROR_ARGUMENT,
                    "%s changes what a program gets, so only the program may set it", key)
             : option_set(options, key, value);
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
  const char *space = "";
  for (const struct option_row *row = option_table; row < option_table + option_count; row++) {
    if (row->kind == OPTION_NAME ? !*name_in(options, row) : !*number_in(options, row))
      continue;
    buffer_print(text, "%s%s=", space, row->key);
    space = " ";
    int64_t number = row->kind == OPTION_NAME ? 0 : *number_in(options, row);
    int length = 0;
    const char *word = nth_word(row, number, &length);
    if (row->kind == OPTION_NAME)
      buffer_print(text, "%s", name_in(options, row));
    else if (length)
      buffer_print(text, "%.*s", length, word);
    else if (row->kind == OPTION_DEVICE)
      buffer_print(text, "cuda:%" PRId64, number - 2);
    else if (row->kind == OPTION_BLOCK)
      buffer_print(text, "%" PRId64 "x%" PRId64, number / 10, number % 10);
    else
      buffer_print(text, "%" PRId64, number);
  }
}

void recipe_print(const struct recipe *recipe, struct buffer *text) {
  options_print(&(struct options){.wanted = *recipe}, text);
}

/* A format that lacks one of these parameters behaves as its first value says. */
static bool first_value_is_off(const struct option_row *row) {
  return row->field >= FIELD(wanted.coefficients) && row->field <= FIELD(wanted.prefetch);
}

bool recipe_grants(const struct recipe *recipe, const struct recipe *wanted) {
  const struct options given = {.wanted = *recipe}, asked = {.wanted = *wanted};
  for (const struct option_row *row = option_table; row < option_table + option_count; row++)
    if (row->kind != OPTION_NAME && *number_in(&asked, row) &&
        *number_in(&asked, row) != *number_in(&given, row) &&
        !(!*number_in(&given, row) && *number_in(&asked, row) == 1 && first_value_is_off(row)))
      return false;
  return !*wanted->strategy || strcmp(wanted->strategy, recipe->strategy) == 0;
}

void log_line(const struct options *options, const char *format, ...) {
  if (!options->log)
    return;
  struct buffer line = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_print_list(&line, format, arguments);
  va_end(arguments);
  if (*buffer_text(&line))
    fprintf(stderr, "spmv-jit: %s\n", make_printable(line.data));
  buffer_free(&line);
}
