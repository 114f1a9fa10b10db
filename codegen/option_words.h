/* Options as key=value words, for the C API, the tool and SPMV_JIT_OPTIONS. The keys are those of a
 * solver and of a plan, followed by the parameters that the strategies declare. */
#ifndef SPMV_CODEGEN_OPTION_WORDS_H
#define SPMV_CODEGEN_OPTION_WORDS_H

#include "base/option_row.h"
#include "base/options.h"

/* Returns the nth option, or NULL if there are not so many. */
const struct option_row *nth_option(int n);

bool is_solver_option(int n);
spmv_status set_nth_option(struct options *options, int n, const char *value);

/* Starts from the defaults, applies SPMV_JIT_OPTIONS, and then `words`, which may be NULL. Only the
 * second takes those of a solver. */
spmv_status options_read(struct options *options, const char *words);
spmv_status solver_options_read(struct options *options, const char *words);

/* These change only the options that are named. */
spmv_status options_parse(struct options *options, const char *words);
spmv_status option_set(struct options *options, const char *key, const char *value);

/* The policy alone, such as `threads` and `jit`, with nothing of what to compute. */
struct options options_for_child(const struct options *options);

/* Appends a word for each option of a plan that is not at its default, after a space unless it is
 * the first since `start`. */
void options_print(const struct options *options, struct buffer *text, size_t start);

#endif
