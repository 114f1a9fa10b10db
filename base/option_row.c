#include "base/option_row.h"

#include "base/error.h"
#include "base/number.h"

#include <inttypes.h>
#include <stdio.h>

static const char blanks[] = " \t\r\n";

/* Finds the nth of the row's words, and its length. That is 0 past the last word. */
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
  buffer_print(text, "%s%s", row->words,
               *row->words && row->kind != OPTION_WORD && row->kind != OPTION_OTHER ? "|" : "");
  if (row->kind == OPTION_NAME)
    buffer_print(text, "NAME");
  else if (row->kind == OPTION_DEVICE)
    buffer_print(text, "cuda:N");
  else if (row->kind == OPTION_SIDES)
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
        memcmp(value, nth_word(row, *number, &length), (size_t)length) == 0) {
      *number = row->kind == OPTION_COUNT ? -*number : *number;
      return true;
    }
  if (row->kind == OPTION_DEVICE) {
    bool valid = strncmp(value, "cuda:", 5) == 0 && parse_integer(value + 5, number) &&
                 in_range(row, *number);
    *number = valid ? *number + 2 : 0;
    return valid;
  }
  if (row->kind == OPTION_SIDES) {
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

spmv_status option_parse(const struct option_row *row, const char *value, int64_t *number) {
  if (row->kind < OPTION_OTHER && parse_number(row, value, number))
    return SPMV_OK;
  struct buffer valid = {0};
  option_describe(row, &valid);
  record_failure(SPMV_ERROR_ARGUMENT, "%s=%.64s is not valid; %s takes %s", row->key, value,
                 row->key, buffer_text(&valid));
  buffer_free(&valid);
  return SPMV_ERROR_ARGUMENT;
}

void option_print(const struct option_row *row, int64_t number, struct buffer *text, size_t start) {
  int length = 0;
  const char *word = nth_word(row,
                              row->kind != OPTION_COUNT ? number
                              : number > 0              ? INT64_MAX
                                                        : -number,
                              &length);
  buffer_print(text, "%s%s=", text->size > start ? " " : "", row->key);
  if (length)
    buffer_print(text, "%.*s", length, word);
  else if (row->kind == OPTION_DEVICE)
    buffer_print(text, "cuda:%" PRId64, number - 2);
  else if (row->kind == OPTION_SIDES)
    buffer_print(text, "%" PRId64 "x%" PRId64, number / 10, number % 10);
  else
    buffer_print(text, "%" PRId64, number);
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
