/* What a field holds, and its value if that is a number. */
#include "base/number.h"
#include "cli/tables/table.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

/* The bytes of $, £, ¥ and €, which may stand before or after a number. */
static const char currency_bytes[] = " $\xc2\xa3\xa5\xe2\x82\xac";

/* A spreadsheet writes #N/A, #DIV/0! and the like where a formula has failed. */
bool is_error_cell(const char *text) {
  const size_t length = *text == '#' ? strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0") + 1 : 0;
  return length > 3 && (text[length] == '!' || text[length] == '?' || !strncmp(text, "#N/A", 4));
}

/* The decimal mark that a number shows, or 0. That of "1,200" may separate thousands instead. */
static char decimal_mark(const char *text) {
  const char *mark = text + strcspn(text, ".,"), *whole = mark;
  while (whole > text && isdigit((unsigned char)whole[-1]))
    whole--;
  if (*mark && strpbrk(mark + 1, ".,"))
    return *mark == '.' ? ',' : '.';
  const bool ambiguous = *mark && mark > whole && mark - whole <= 3 && *whole != '0' &&
                         strspn(mark + 1, DIGITS) == 3 && !isalpha((unsigned char)mark[4]);
  return ambiguous ? '\0' : *mark;
}

/* Leaves out a currency sign, and whatever separates thousands. */
static bool parse_number(char *text, char decimal, double *number) {
  char plain[128], *end = plain;
  if (decimal != ',' && parse_real(text, number))
    return true;
  for (text += strspn(text, currency_bytes); text[strspn(text, currency_bytes)]; text++) {
    const bool thousands = end > plain && strchr(".,' ", *text) && strspn(text + 1, DIGITS) == 3;
    if (end == plain + sizeof plain - 1)
      return false;
    if (*text == decimal || !thousands)
      *end++ = *text == decimal ? '.' : *text;
  }
  *end = '\0';
  return parse_real(plain, number);
}

/* A missing value such as "NA" counts as a number, so that it is refused with its line. */
enum field_kind kind_of(char *field) {
  if (parse_number(field, decimal_mark(field), &(double){0}) || is_error_cell(field) ||
      !fnmatch("@(na|n/a|null)", field, FNM_EXTMATCH | FNM_CASEFOLD))
    return NUMBER;
  const char *mark = field + strspn(field, DIGITS), *digit = strpbrk(field, DIGITS);
  if (mark > field && *mark && strchr("-/.:", *mark) && (*mark == ':' || strchr(mark + 1, *mark)))
    return DATE;
  if (is_attributes(field))
    return ATTRIBUTES;
  /* A few characters may come first, as in "USD 5" and "(5)", but not as in "h5". */
  return !*field ? EMPTY
         : digit && digit - field <= 4 && (digit == field || !isalpha((unsigned char)digit[-1]))
             ? AMOUNT
             : TEXT;
}

/* The commonest kind of field in a column, from this row to the end of the sample. */
enum field_kind column_kind(const struct row *row, int column) {
  int votes[FIELD_KINDS] = {0};
  enum field_kind best = EMPTY;
  for (; row->count; row++)
    votes[kind_of(field_at(row, column))]++;
  for (enum field_kind kind = TEXT; kind < FIELD_KINDS; kind++)
    if (votes[kind] && (best == EMPTY || votes[kind] >= votes[best]))
      best = kind;
  return best;
}

/* A table has one decimal mark. If the sample does not show it before an ambiguous number needs it,
 * it can only be the usual one: a comma between semicolons, and otherwise a point. */
spmv_status read_number(struct table *table, const struct row *row, char *text, double *number) {
  const char shown = decimal_mark(text), *mark = table->decimal ? NULL : strpbrk(text, ".,");
  for (const struct row *other = table->sample; mark && !table->decimal && other->count; other++)
    table->decimal = decimal_mark(field_at(other, table->column[WEIGHT]));
  if (mark && !table->decimal && (shown || *mark == (*row->separator == ';' ? ',' : '.')))
    table->decimal = shown ? shown : *mark;
  if (!*text)
    return ROW_FAIL(table, row, "a number is missing; fill it in");
  if (!parse_number(text, shown ? shown : table->decimal, number))
    return ROW_FAIL(table, row, "\"%.40s\" is not a number", text);
  if (mark && !table->decimal)
    return ROW_FAIL(table, row, "%s is ambiguous; give --decimal point or --decimal comma", text);
  if (shown && shown != table->decimal)
    return ROW_FAIL(table, row, "%.40s does not have the table's decimal mark, '%c'", text,
                    table->decimal);
  const char *sign = strpbrk(text, "$\xa3\xa5\xac");
  if (sign && table->currency && *sign != table->currency)
    return ROW_FAIL(table, row, "\"%.40s\" is in another currency than the rows above", text);
  table->currency = sign ? *sign : table->currency;
  return SPMV_OK;
}

/* A walk divides by sums of weights, so those must be finite too. */
spmv_status read_weight(struct table *table, const struct row *row, char *text, double *weight) {
  TRY(read_number(table, row, text, weight));
  if (!isfinite(*weight) || *weight < 0)
    return ROW_FAIL(table, row, "the weight %.40s is not a finite number of at least 0", text);
  return isfinite(table->total += *weight)
             ? SPMV_OK
             : ROW_FAIL(table, row, "the weights add up to more than a double holds");
}
