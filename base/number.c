#include "base/number.h"

#include <float.h>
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

/* Most numbers in files have at most 19 digits and a small exponent. The digits and the power of
 * ten are then exact in x87's 64 bits, so their product is rounded once. Rounding that to a double
 * is right too, unless it lies exactly half way. This is several times faster than strtod. */
static bool parse_short_real(const char *word, double *result) {
  static const long double powers[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,
                                       1e7L,  1e8L,  1e9L,  1e10L, 1e11L, 1e12L, 1e13L,
                                       1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L,
                                       1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
  const char *first = word + (*word == '-' || *word == '+'), *at = first, *point = NULL;
  uint64_t digits = 0, significand = 0;
  int64_t exponent = 0;
  for (; (*at >= '0' && *at <= '9') || (*at == '.' && !point); at++) {
    if (*at == '.')
      point = at;
    else if (digits >= UINT64_MAX / 10)
      return false;
    else
      digits = 10 * digits + (uint64_t)(*at - '0');
  }
  if (LDBL_MANT_DIG != 64 || at == first + (point != NULL))
    return false;
  if (*at && !((*at == 'e' || *at == 'E') && parse_integer(at + 1, &exponent) && exponent > -999 &&
               exponent < 999))
    return false;
  exponent -= point ? at - point - 1 : 0;
  if (llabs(exponent) >= COUNT_OF(powers))
    return false;
  const long double value = exponent < 0 ? digits / powers[-exponent] : digits * powers[exponent];
  memcpy(&significand, &value, sizeof significand);
  *result = *word == '-' ? -(double)value : (double)value;
  return (significand & 0x7ff) != 0x400;
}

bool parse_real(char *word, double *result) {
  char *end = NULL;
  if (parse_short_real(word, result))
    return true;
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
