#include "base/number.h"

#include <stdlib.h>
#include <string.h>

/* glibc and musl both answer with a static object here, so this neither fails nor leaks. */
static locale_t the_c_locale;
__attribute__((constructor)) static void find_c_locale(void) {
  the_c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

locale_t c_locale(void) { return the_c_locale; }

/* Returns the end of the digits, or NULL if there are none or too many. */
static const char *scan_digits(const char *text, int64_t *result) {
  const char *end = text;
  int64_t n = 0;
  for (; *end >= '0' && *end <= '9'; end++)
    if (__builtin_mul_overflow(n, 10, &n) || __builtin_add_overflow(n, *end - '0', &n))
      return NULL;
  *result = n;
  return end == text ? NULL : end;
}

bool parse_integer(const char *word, int64_t *result) {
  const char *end = scan_digits(word + (*word == '-' || *word == '+'), result);
  if (end && *word == '-')
    *result = -*result;
  return end && !*end;
}

bool parse_real(char *word, double *result) {
  char *end = NULL;
  *result = strtod_l(word, &end, c_locale());
  if (end != word && (*end == 'D' || *end == 'd')) {
    char *exponent = end;
    char letter = *exponent;
    *exponent = 'e';
    *result = strtod_l(word, &end, c_locale());
    *exponent = letter;
  }
  return end != word && !*end;
}

int parse_extents(const char *word, int64_t *extents, int most) {
  for (int count = 0; count < most; word++) {
    word = scan_digits(word, &extents[count]);
    if (!word || extents[count++] == 0)
      return 0;
    if (*word != 'x')
      return *word ? 0 : count;
  }
  return 0;
}

static bool parse_with_unit(const char *word, const char *units, const int64_t *factors,
                            int64_t *result) {
  const char *end = scan_digits(word, result);
  const char *unit = end && *end && !end[1] ? strchr(units, *end) : NULL;
  return unit && !__builtin_mul_overflow(*result, factors[unit - units], result);
}

bool parse_bytes(const char *word, int64_t *bytes) {
  static const int64_t factors[] = {1 << 10, 1 << 20, 1 << 30, 1 << 10, 1 << 20, 1 << 30};
  return parse_with_unit(word, "KMGkmg", factors, bytes) ||
         (parse_integer(word, bytes) && *bytes >= 0);
}

bool parse_seconds(const char *word, int64_t *seconds) {
  static const int64_t factors[] = {1, 60, 3600, 86400};
  return parse_with_unit(word, "smhd", factors, seconds);
}
