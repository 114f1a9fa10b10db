/* Options as key=value words, for the C API, the tool and SPMV_JIT_OPTIONS. The keys are those of a
 * plan, followed by the parameters that the strategies declare. */
#ifndef SPMV_CODEGEN_OPTION_WORDS_H
#define SPMV_CODEGEN_OPTION_WORDS_H

#include "base/option_row.h"
#include "base/options.h"

/* Returns the nth option, or NULL if there are not so many. */
const struct option_row *nth_option(int n);

/* Starts from the defaults, applies SPMV_JIT_OPTIONS, and then `words`, which may be NULL. */
spmv_status options_read(struct options *options, const char *words);

/* These change only the options that are named. */
spmv_status options_parse(struct options *options, const char *words);
spmv_status option_set(struct options *options, const char *key, const char *value);

/* Appends a word for each option that is not at its default. */
void options_print(const struct options *options, struct buffer *text);

#endif
