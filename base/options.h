/* The one table of options, for the C API, the tool and SPMV_JIT_OPTIONS. */
#ifndef SPMV_BASE_OPTIONS_H
#define SPMV_BASE_OPTIONS_H

#include "base/buffer.h"

enum { NAME_BYTES = 32, MANY_CALLS = 100000 };

/* Each enumeration is in the order of its words in the table, with the default first. */
enum { OP_NONE, OP_TRANSPOSE, OP_ADJOINT };
enum { TUNE_MODEL, TUNE_MEASURE, TUNE_ONLINE };
enum { CANDIDATES_RANKED, CANDIDATES_CLASSIC };
enum { EXPERIMENTS_PARALLEL, EXPERIMENTS_SEQUENTIAL };
enum { VALUES_FIXED, VALUES_CHANGING };
enum { MEMORY_FAST, MEMORY_IN_PLACE };
enum { JIT_AUTO, JIT_REQUIRED, JIT_CACHED, JIT_OFF };
enum { CACHE_ON, CACHE_READ_ONLY, CACHE_OFF };
enum { COEFFICIENTS_STORED = 1, COEFFICIENTS_CONSTANT, COEFFICIENTS_SYMMETRIC };
enum {
  ENCODING_PLAIN = 1,
  ENCODING_FLOAT,
  ENCODING_BYTE,
  ENCODING_TABLE,
  ENCODING_CONSTANT,
  ENCODING_BY_COLUMN,
  ENCODING_BY_ROW,
  ENCODING_INDIRECT /* for ahead-of-time output alone */
};
enum { PADDING_STORED = 1, PADDING_SKIPPED };
enum { COLUMNS_NATURAL = 1, COLUMNS_HOT_FIRST };
enum { PAIRS_OFF = 1, PAIRS_ON };
enum { GATHER_LOADS = 1, GATHER_HARDWARE };
enum { STORES_CACHED = 1, STORES_STREAMED };
enum { PREFETCH_OFF = 1, PREFETCH_ON };

/* A strategy and its parameters. Zero means "planner's choice" in a request, and "not a parameter
 * of this strategy" in a result. The text form is option words, so a recipe can be asked for. */
struct recipe {
  char strategy[NAME_BYTES];
  int64_t unroll, lanes;
  int64_t block; /* 10 rows + columns */
  int64_t fill;
  int64_t coefficients, encoding, padding, columns, pairs, gather, streams, stores, prefetch, simd;
};

static inline int block_rows(const struct recipe *recipe) { return (int)recipe->block / 10; }
static inline int block_cols(const struct recipe *recipe) { return (int)recipe->block % 10; }

struct options {
  char target[NAME_BYTES];
  int64_t device; /* 0 for the CPU, 1 for cuda, and 2 + N for cuda:N */
  int64_t op, threads, calls, tune, candidates, experiments, values, memory, vectors, reproducible,
      jit, cache, log;
  struct recipe wanted;
};

static inline bool on_gpu(const struct options *options) { return options->device > 0; }

/* The GPU asked for by number, or -1 for the current one. */
static inline int gpu_ordinal(const struct options *options) { return (int)options->device - 2; }

enum option_kind {
  OPTION_WORD,
  OPTION_COUNT,
  OPTION_POWER,
  OPTION_NAME,
  OPTION_BLOCK,
  OPTION_DEVICE
};

struct option_row {
  const char *key;
  size_t field; /* its offset in struct options */
  enum option_kind kind;
  const char *words; /* separated by '|'; the nth stands for n */
  int64_t least, most;
  const char *help;
};

extern const struct option_row option_table[];
extern const int option_count;

/* SPMV_JIT_OPTIONS, and then `words`, which may be NULL. */
spmv_status options_read(struct options *options, const char *words);

/* Sets options from key=value words, or one from its two halves. */
spmv_status options_parse(struct options *options, const char *words);
spmv_status option_set(struct options *options, const char *key, const char *value);

typedef spmv_status option_setter(void *target, const char *key, const char *value);
spmv_status for_each_option(const char *words, option_setter *set, void *target);

/* The values that a key takes, as in "auto|1..1024". */
void option_describe(const struct option_row *row, struct buffer *text);

/* Append key=value words for everything that is set. */
void options_print(const struct options *options, struct buffer *text);
void recipe_print(const struct recipe *recipe, struct buffer *text);

/* Whether `recipe` has every parameter that `wanted` sets. */
bool recipe_grants(const struct recipe *recipe, const struct recipe *wanted);

/* One line on standard error, under log=on. */
void log_line(const struct options *options, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
