/* The grammar of Matrix Market: a banner, a size line, and one entry a line. Memory is taken as
 * entries arrive, because the size line may claim more than the file holds. */
#include "base/number.h"
#include "files/market.h"
#include "files/plain_entries.h"
#include "matrix/walk.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

enum { MOST_WORDS = 6 };

struct parser {
  struct input *input;
  unsigned precision; /* SPMV_FLOAT if the values must fit in floats, and otherwise 0 */
  char *words[MOST_WORDS];
  int word_count; /* -1 at the end of the file */

  bool dense;
  int value_words; /* 0 for a pattern, 1 for a real value, and 2 for a complex one */
  int64_t rows, cols, entries;
  struct triplets triplets;
};

/* Splits the next line that is not blank. A word that begins with '%' starts a comment. */
static spmv_status next_words(struct parser *parser) {
  do {
    char *line = NULL;
    TRY(input_next_line(parser->input, &line));
    parser->word_count = line ? split_words(line, parser->words, MOST_WORDS) : -1;
    for (int i = 0; i < parser->word_count && i < MOST_WORDS; i++)
      if (*parser->words[i] == '%')
        parser->word_count = i;
  } while (parser->word_count == 0);
  return SPMV_OK;
}

/* The banner's words may be in either case. They are compared as ASCII, whatever the locale. */
static bool is_word(const char *word, const char *expected) {
  return strcasecmp_l(word, expected, c_locale()) == 0;
}

static spmv_status parse_field(struct parser *parser, const char *field) {
  if (is_word(field, "complex"))
    parser->value_words = 2;
  else if (is_word(field, "real") || is_word(field, "double") || is_word(field, "integer") ||
           is_word(field, "unsigned-integer"))
    parser->value_words = 1;
  else if (!is_word(field, "pattern"))
    return INPUT_FAIL(parser->input, "the field \"%.40s\" is not real, integer, complex or pattern",
                      field);
  else if (parser->dense)
    return INPUT_FAIL(parser->input, "an array cannot be a pattern, since it lists only values");
  parser->triplets.flags |= parser->value_words == 2 ? SPMV_COMPLEX : 0;
  return SPMV_OK;
}

static spmv_status parse_symmetry(struct parser *parser, const char *symmetry) {
  if (is_word(symmetry, "symmetric"))
    parser->triplets.flags |= SPMV_SYMMETRIC;
  else if (is_word(symmetry, "hermitian"))
    parser->triplets.flags |= SPMV_HERMITIAN;
  else if (is_word(symmetry, "skew-symmetric"))
    parser->triplets.flags |= MATRIX_SKEW;
  else if (!is_word(symmetry, "general"))
    return INPUT_FAIL(
        parser->input,
        "the symmetry \"%.40s\" is not general, symmetric, skew-symmetric or hermitian", symmetry);
  return SPMV_OK;
}

static spmv_status parse_banner(struct parser *parser, char *line) {
  static const char example[] = "%%MatrixMarket matrix coordinate real general";
  char **words = parser->words;
  int count = 0;
  while (line && (count = split_words(line, words, MOST_WORDS)) == 0)
    TRY(input_next_line(parser->input, &line));
  if (!line)
    return INPUT_FAIL(parser->input, "the file is empty");
  if (*words[0] != '%' || !is_word(words[0] + strspn(words[0], "%"), "MatrixMarket"))
    return INPUT_FAIL(parser->input,
                      "this is not a Matrix Market file, which begins with a line like \"%s\"",
                      example);
  if (count != 5)
    return INPUT_FAIL(parser->input, "the banner needs five words, as in \"%s\"", example);
  if (!is_word(words[1], "matrix"))
    return INPUT_FAIL(parser->input, "the object \"%.40s\" is not \"matrix\"", words[1]);
  parser->dense = is_word(words[2], "array");
  if (!parser->dense && !is_word(words[2], "coordinate"))
    return INPUT_FAIL(parser->input, "the format \"%.40s\" is not coordinate or array", words[2]);
  TRY(parse_field(parser, words[3]));
  return parse_symmetry(parser, words[4]);
}

static spmv_status parse_bounded(const struct parser *parser, int word, const char *what,
                                 int64_t least, int64_t most, int64_t *result) {
  const char *text = parser->words[word];
  if (parse_integer(text, result) && *result >= least && *result <= most)
    return SPMV_OK;
  const char *digits = text + (*text == '-' || *text == '+');
  if (!*digits || digits[strspn(digits, "0123456789")])
    return INPUT_FAIL(parser->input, "%s \"%.40s\" is not a whole number", what, text);
  return INPUT_FAIL(parser->input, "%s %.40s is outside %" PRId64 "..%" PRId64, what, text, least,
                    most);
}

static int words_per_entry(const struct parser *parser) {
  return parser->value_words + (parser->dense ? 0 : 2);
}

static spmv_status check_claims(const struct parser *parser) {
  unsigned flags = parser->triplets.flags;
  if ((flags & MIRROR_FLAGS) && parser->rows != parser->cols)
    return INPUT_FAIL(parser->input,
                      "a matrix with symmetry must be square, not %" PRId64 " x %" PRId64,
                      parser->rows, parser->cols);
  /* Each word takes a character and a separator at least. */
  if (parser->input->size >= 0 &&
      parser->entries > parser->input->size / 2 / words_per_entry(parser))
    return INPUT_FAIL(parser->input,
                      "%" PRId64 " entries are declared, but the file has only %" PRId64 " bytes",
                      parser->entries, parser->input->size);
  if (matrix_check_room(parser->rows, parser->cols,
                        (double)parser->entries * (flags & MIRROR_FLAGS ? 1.5 : 1), flags))
    return FAIL(SPMV_ERROR_MEMORY, "%s:%" PRId64 ": %s", parser->input->name, parser->input->line,
                spmv_last_error());
  return SPMV_OK;
}

static spmv_status parse_sizes(struct parser *parser) {
  TRY(next_words(parser));
  if (parser->word_count < 0)
    return INPUT_FAIL(parser->input, "the file ends before its size line");
  if (parser->word_count != (parser->dense ? 2 : 3))
    return INPUT_FAIL(parser->input, "the size line must hold %s, separated by spaces",
                      parser->dense ? "rows and columns" : "rows, columns and entries");
  TRY(parse_bounded(parser, 0, "the row count", 0, MOST_ROWS, &parser->rows));
  TRY(parse_bounded(parser, 1, "the column count", 0, MOST_ROWS, &parser->cols));
  unsigned flags = parser->triplets.flags;
  if (!parser->dense)
    TRY(parse_bounded(parser, 2, "the entry count", 0, INT64_MAX, &parser->entries));
  else if (flags & MIRROR_FLAGS)
    parser->entries = parser->rows * (parser->rows + (flags & MATRIX_SKEW ? -1 : 1)) / 2;
  else
    parser->entries = parser->rows * parser->cols;
  return check_claims(parser);
}

static double rounded(const struct parser *parser, double value) {
  return parser->precision ? (float)value : value;
}

/* A file may say "inf", but a finite number must not turn into it. */
static spmv_status parse_value(const struct parser *parser, char *word, double *value) {
  if (!parse_real(word, value))
    return INPUT_FAIL(parser->input, "\"%.40s\" is not a number%s", word,
                      strchr(word, ',') ? "; write a decimal point, and no commas" : "");
  if (isinf(rounded(parser, *value)) && !strpbrk(word, "iI"))
    return INPUT_FAIL(parser->input, "%.40s is too large for a %s", word,
                      type_name(parser->precision));
  return SPMV_OK;
}

/* `row` and `column` are the next position of an array, counting from one. A coordinate file gives
 * its own on each line. */
static spmv_status parse_entry(struct parser *parser, int64_t row, int64_t column) {
  static const char *const values[] = {"", "a value", "a real and an imaginary part"};
  int expected = words_per_entry(parser);
  if (parser->word_count != expected)
    return INPUT_FAIL(parser->input, "expected %s%s%s, separated by spaces, but found %d word%s",
                      parser->dense ? "" : "a row and a column",
                      !parser->dense && parser->value_words ? ", then " : "",
                      values[parser->value_words], parser->word_count,
                      parser->word_count == 1 ? "" : "s");
  if (!parser->dense) {
    TRY(parse_bounded(parser, 0, "row", 1, parser->rows, &row));
    TRY(parse_bounded(parser, 1, "column", 1, parser->cols, &column));
  }
  double value[2] = {1, 0};
  for (int c = 0; c < parser->value_words; c++)
    TRY(parse_value(parser, parser->words[expected - parser->value_words + c], &value[c]));
  return triplets_add(&parser->triplets, row - 1, column - 1, value)
             ? SPMV_OK
             : input_lacks_memory(parser->input);
}

/* An array lists columns in turn, each from the top, or from the diagonal if it has symmetry. */
static int64_t first_listed_row(const struct parser *parser, int64_t column) {
  unsigned flags = parser->triplets.flags;
  return flags & MATRIX_SKEW ? column + 1 : flags & MIRROR_FLAGS ? column : 1;
}

/* Plain entries are read many at a time. After a line that is not plain, this many are read singly,
 * since the text that was read in vain held about as many. */
enum { ENTRIES_BEFORE_RETRY = 1 << 16 };

static spmv_status parse_entries(struct parser *parser) {
  const struct entry_form form = {parser->rows, parser->cols, parser->value_words,
                                  parser->precision ? FLT_MAX : DBL_MAX};
  int64_t column = 1, row = first_listed_row(parser, column), retry = 0;
  for (int64_t k = 0; k < parser->entries; k++) {
    if (!parser->dense && k == retry) {
      TRY(read_plain_entries(parser->input, form, parser->entries - k, &parser->triplets));
      k = parser->triplets.count;
      retry = k + ENTRIES_BEFORE_RETRY;
      if (k == parser->entries)
        break;
    }
    TRY(next_words(parser));
    if (parser->word_count < 0)
      return INPUT_FAIL(parser->input, "the file ends after %" PRId64 " of its %" PRId64 " entries",
                        k, parser->entries);
    TRY(parse_entry(parser, row, column));
    if (++row > parser->rows)
      row = first_listed_row(parser, ++column);
  }
  TRY(next_words(parser));
  if (parser->word_count >= 0)
    return INPUT_FAIL(parser->input, "there are more entries than the %" PRId64 " declared",
                      parser->entries);
  /* A skew-symmetric array leaves out its diagonal of zeros, but every position of an array
   * counts as an entry. */
  for (int64_t i = 0; parser->dense && (parser->triplets.flags & MATRIX_SKEW) && i < parser->rows;
       i++)
    triplets_add(&parser->triplets, i, i, (double[2]){0});
  return SPMV_OK;
}

/* A file that says "symmetric" and lists both (i, j) and (j, i) may mean either their sum or one
 * of them. After mirroring, such a pair shows as a repeat. */
static spmv_status check_unambiguous(const struct parser *parser, const spmv_matrix *A) {
  if (!(parser->triplets.flags & MIRROR_FLAGS) || !parser->triplets.above ||
      !parser->triplets.below)
    return SPMV_OK;
  struct walk last = {0};
  for (struct walk w = walk_start(A); walk_next(&w); last = w)
    if (w.row != w.column && w.row == last.row && w.column == last.column)
      return FAIL(SPMV_ERROR_FILE,
                  "%s:1: the banner says that one triangle is stored, but the file lists both, and "
                  "gives (%" PRId64 ", %" PRId64
                  ") twice; if it holds the whole matrix, change the banner to \"general\"",
                  parser->input->name, w.row + 1, w.column + 1);
  return SPMV_OK;
}

/* Entries at the same position stand for their sum, which must not overflow either. They lie side
 * by side, since the rows are sorted. */
static spmv_status check_sums(const struct parser *parser, const spmv_matrix *A) {
  double sum[2] = {0};
  struct walk last = {.row = -1};
  for (struct walk w = walk_start(A); walk_next(&w); last = w)
    for (int c = 0; c < components(A->flags); c++) {
      const double before = w.row == last.row && w.column == last.column ? sum[c] : 0,
                   value = rounded(parser, real_at(value_of(A, w.entry), A->flags, c));
      sum[c] = rounded(parser, before + value);
      if (isinf(sum[c]) && isfinite(before) && isfinite(value))
        return FAIL(SPMV_ERROR_FILE,
                    "%s: the entries at (%" PRId64 ", %" PRId64 ") add up to more than a %s holds",
                    parser->input->name, w.row + 1, w.column + 1, type_name(parser->precision));
    }
  return SPMV_OK;
}

spmv_matrix *market_parse(struct input *input, char *first_line, unsigned type) {
  struct parser parser = {.input = input, .precision = type & SPMV_FLOAT};
  if (parse_banner(&parser, first_line) || parse_sizes(&parser) || parse_entries(&parser)) {
    triplets_free(&parser.triplets);
    return NULL;
  }
  spmv_matrix *A = triplets_finish(&parser.triplets, parser.rows, parser.cols);
  if (A && (check_unambiguous(&parser, A) || check_sums(&parser, A))) {
    spmv_matrix_free(A);
    return NULL;
  }
  return A;
}
