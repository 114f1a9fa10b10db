/* Parses numbers from text, whatever the host program's locale. Each parser takes a whole word. */
#ifndef SPMV_BASE_NUMBER_H
#define SPMV_BASE_NUMBER_H

#include "base/common.h"

#include <locale.h>

/* The "C" locale, which lasts as long as the process. */
locale_t c_locale(void);

/* Parses a decimal integer with an optional sign. Returns false if it is anything else, or too
 * large. */
bool parse_integer(const char *word, int64_t *result);

/* Accepts what strtod does, and Fortran's 1.0D+00, for which the word is changed and then restored.
 * A number beyond the range of a double becomes infinite, so the caller must check for that. */
bool parse_real(char *word, double *result);

/* Parses up to `most` positive integers joined by 'x', as in 256x128. Returns how many, or 0. */
int parse_extents(const char *word, int64_t *extents, int most);

/* Parses a whole number of bytes, with an optional K, M or G for powers of 1024. */
bool parse_bytes(const char *word, int64_t *bytes);

/* Parses a whole number followed by a unit: s, m, h or d. */
bool parse_seconds(const char *word, int64_t *seconds);

#endif
