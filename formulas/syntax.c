/* Recursive descent, with Python's precedence. Each function returns the number of the term that it
 * read. After a fault the text seems to end, so that they all return without any test of their own.
 */
#include "formulas/syntax.h"

#include "base/error.h"

#include <stdio.h>

struct parser {
  struct syntax *syntax;
  const struct token *next, *end;
  spmv_status status;
  int nesting;
  const struct token *column; /* the j of the "for j in A" whose body is being read, or NULL */
  int side;                   /* its A */
};

static int stop(struct parser *parser, spmv_status status) {
  parser->status = status;
  parser->next = parser->end;
  return 0;
}

/* Only the first fault is recorded. */
#define REFUSE(parser, fault) stop(parser, (parser)->status ? (parser)->status : (fault))
#define FAULT(parser, token, ...) REFUSE(parser, fault_at((token)->at, __VA_ARGS__))
#define SPELLING(token) (token)->length, (token)->text

int find_identifier(const identifier *list, int count, const char *name) {
  for (int i = 0; name && i < count; i++)
    if (strcmp(list[i], name) == 0)
      return i;
  return NONE;
}

bool syntax_uses(const struct syntax *syntax, enum opcode code, int side) {
  for (int t = 0; t < syntax->term_count; t++)
    if (syntax->terms[t].code == code && syntax->terms[t].side == side)
      return true;
  return false;
}

spmv_status too_many_terms(struct position at) {
  return fault_at(at, "a formula may have at most %d names, numbers and operations", MOST_TERMS);
}

/* ---- Tokens and names ---- */

static bool accept(struct parser *parser, const char *word) {
  const bool found = token_is(parser->next, word);
  parser->next += found;
  return found;
}

static int expected(struct parser *parser, const char *what) {
  const struct token *found = parser->next;
  if (found->kind == TOKEN_END || *found->text == '\n')
    return FAULT(parser, found, "expected %s, but the line ends", what);
  return FAULT(parser, found, "expected %s, but found '%.*s'", what, SPELLING(found));
}

static void expect(struct parser *parser, const char *word) {
  char quoted[8];
  snprintf(quoted, sizeof quoted, "'%s'", word);
  if (!accept(parser, word))
    expected(parser, quoted);
}

static int add_term(struct parser *parser, const struct token *token, struct term term) {
  struct syntax *syntax = parser->syntax;
  if (syntax->term_count == MOST_TERMS)
    return REFUSE(parser, too_many_terms(token->at));
  term.at = token->at;
  syntax->terms[syntax->term_count] = term;
  return syntax->term_count++;
}

static bool is_name(const struct token *token) {
  return token->kind == TOKEN_NAME && !token_is(token, "for") && !token_is(token, "in");
}

static int find_token(const identifier *list, int count, const struct token *token) {
  identifier name;
  snprintf(name, sizeof name, "%.*s", SPELLING(token));
  return is_name(token) ? find_identifier(list, count, name) : NONE;
}

static int matrix_named(const struct parser *parser, const struct token *token) {
  const struct syntax *syntax = parser->syntax;
  return find_token(syntax->matrices, syntax->matrix_count, token);
}

/* Reads the name of a scalar or a vector, and returns its number. */
static int read_name(struct parser *parser) {
  struct syntax *syntax = parser->syntax;
  const struct token *token = parser->next;
  if (!is_name(token))
    return expected(parser, "a name");
  if (matrix_named(parser, token) != NONE)
    return FAULT(parser, token, "%.*s is a matrix, so it cannot be assigned", SPELLING(token));
  parser->next++;
  const int found = find_token((const identifier *)syntax->names, syntax->name_count, token);
  if (found != NONE)
    return found;
  if (syntax->name_count == MOST_NAMES)
    return FAULT(parser, token, "a formula may have at most %d different names", MOST_NAMES);
  memcpy(syntax->names[syntax->name_count], token->text, (size_t)token->length);
  return syntax->name_count++;
}

/* Reads A or A.T, and returns the number of that side. */
static int read_side(struct parser *parser) {
  const int matrix = matrix_named(parser, parser->next);
  if (matrix == NONE)
    return expected(parser, "the name of one of the matrices");
  parser->next++;
  const bool transposed = accept(parser, ".");
  if (transposed)
    expect(parser, "T");
  return 2 * matrix + transposed;
}

/* Reads the spelling of one of these operations, or returns NONE. */
static int accept_operation(struct parser *parser, enum opcode first, enum opcode last) {
  for (int code = (int)first; code <= (int)last; code++)
    if (accept(parser, elementwise[code].spelling))
      return code;
  return NONE;
}

/* ---- Reductions, and the indices that they allow ---- */

static int read_expression(struct parser *parser);

static bool is_column(const struct parser *parser, const struct token *token) {
  return parser->column && token->length == parser->column->length &&
         !memcmp(token->text, parser->column->text, (size_t)token->length);
}

/* Reads i or j, and returns whether it was j. */
static bool read_index(struct parser *parser) {
  if (!parser->column)
    return FAULT(parser, parser->next, "an index needs a reduction with \"for j in A\" round it");
  const bool column = is_column(parser, parser->next);
  if (!column && !token_is(parser->next, "i"))
    return FAULT(parser, parser->next, "an index here must be i or %.*s", SPELLING(parser->column));
  parser->next++;
  return column;
}

/* Reads the rest of A[i,j]. A[j,i] is the entry of the transpose. */
static int read_entry(struct parser *parser, const struct token *matrix, int side) {
  const bool transposed = read_index(parser);
  expect(parser, ",");
  if (read_index(parser) == transposed || (side ^ transposed) != parser->side)
    return FAULT(parser, matrix, "the only entry here is %s%s[i,%.*s]",
                 parser->syntax->matrices[parser->side / 2], parser->side % 2 ? ".T" : "",
                 SPELLING(parser->column));
  expect(parser, "]");
  return add_term(parser, matrix, (struct term){DO_ENTRY, .side = parser->side});
}

/* The "for" in the brackets that have just been opened, or NULL. */
static const struct token *find_loop(const struct token *first) {
  const int depth = first[-1].depth + 1;
  for (const struct token *token = first; token->kind != TOKEN_END && token->depth >= depth;
       token++)
    if (token->depth == depth && token_is(token, "for"))
      return token;
  return NULL;
}

/* The loop is read first, since it says what the indices in the body mean. */
static struct term read_loop(struct parser *parser, const struct token *loop) {
  const struct token *body = parser->next;
  if (parser->column)
    FAULT(parser, loop, "one \"for\" cannot be inside another; assign the inner one to a name");
  else if (!is_name(loop + 1) || token_is(loop + 1, "i"))
    FAULT(parser, loop + 1, "expected a name for the column, other than i");
  else
    parser->next = loop + 2;
  expect(parser, "in");
  parser->side = read_side(parser);
  if (parser->status)
    return (struct term){0};
  const struct token *after = parser->next;
  parser->column = loop + 1;
  parser->next = body;
  const int operand = read_expression(parser);
  parser->column = NULL;
  expect(parser, "for");
  if (!parser->status)
    parser->next = after;
  return (struct term){DO_REDUCE_ROW, {operand}, .side = parser->side};
}

static int read_reduction(struct parser *parser, const struct token *name, enum opcode reduction) {
  const struct token *loop = find_loop(parser->next);
  struct term term =
      loop ? read_loop(parser, loop) : (struct term){DO_REDUCE, {read_expression(parser)}};
  if (token_is(parser->next, ","))
    FAULT(parser, parser->next, "%.*s takes one argument; minimum and maximum take two",
          SPELLING(name));
  expect(parser, ")");
  term.reduction = reduction;
  return add_term(parser, name, term);
}

/* ---- Expressions, from the tightest to the loosest ---- */

static int read_call(struct parser *parser) {
  const struct token *name = parser->next;
  parser->next += 2;
  for (int code = 0; code < ELEMENTWISE_COUNT; code++) {
    if (reductions[code].spelling && token_is(name, reductions[code].spelling))
      return read_reduction(parser, name, (enum opcode)code);
    if (!token_is(name, elementwise[code].spelling))
      continue;
    struct term term = {(enum opcode)code};
    const int wanted = operand_count(term.code);
    int count = 0;
    do
      term.operand[count++] = read_expression(parser);
    while (count < wanted && accept(parser, ","));
    if (token_is(parser->next, count < wanted ? ")" : ","))
      FAULT(parser, name, "%.*s takes %d argument%s", SPELLING(name), wanted,
            wanted > 1 ? "s" : "");
    expect(parser, count < wanted ? "," : ")");
    return add_term(parser, name, term);
  }
  return FAULT(parser, name, "there is no function called %.*s", SPELLING(name));
}

static int read_atom(struct parser *parser) {
  const struct token *token = parser->next;
  if (token->kind == TOKEN_NUMBER)
    return add_term(parser, parser->next++,
                    (struct term){DO_NUMBER, .number = {token->number[0], token->number[1]}});
  if (accept(parser, "(")) {
    const int inner = read_expression(parser);
    expect(parser, ")");
    return inner;
  }
  if (!is_name(token))
    return expected(parser, "a value");
  if (token_is(token + 1, "("))
    return read_call(parser);
  if (matrix_named(parser, token) != NONE) {
    const int side = read_side(parser);
    return accept(parser, "[")
               ? read_entry(parser, token, side)
               : FAULT(parser, token, "the matrix %.*s needs @ or [i,j] after it", SPELLING(token));
  }
  if (parser->column && (is_column(parser, token) || token_is(token, "i")))
    return FAULT(parser, token, "%.*s can only be an index here", SPELLING(token));
  return add_term(parser, token, (struct term){DO_NAME, .name = read_name(parser)});
}

static int read_element(struct parser *parser) {
  const struct token *first = parser->next;
  const int atom = read_atom(parser);
  if (!accept(parser, "["))
    return atom;
  if (token_is(parser->next + (parser->next < parser->end), ","))
    return FAULT(parser, first, "two indices need one of the matrices, and this is not one");
  const enum opcode code = read_index(parser) ? DO_AT_COLUMN : DO_AT_ROW;
  expect(parser, "]");
  return add_term(parser, first, (struct term){code, {atom}, .side = parser->side});
}

/* The @ that follows, if "A @" or "A.T @" comes next after any signs. Otherwise NULL. */
static const struct token *find_product(const struct parser *parser) {
  const struct token *token = parser->next;
  while (token_is(token, "-") || token_is(token, "+"))
    token++;
  if (matrix_named(parser, token++) == NONE)
    return NULL;
  if (token_is(token, ".") && token_is(token + 1, "T"))
    token += 2;
  return token_is(token, "@") ? token : NULL;
}

/* Python would apply the operator before a product to the matrix alone. */
static void refuse_product(struct parser *parser) {
  if (find_product(parser))
    FAULT(parser, parser->next, "this product needs brackets round it");
}

/* A factor is a power or a product with a matrix, after any signs. */
static int read_factor(struct parser *parser) {
  const struct token *first = parser->next;
  int result = 0;
  if (++parser->nesting > SPMV_FORMULA_MOST_NESTING) {
    FAULT(parser, first, "expressions may be nested at most %d deep", SPMV_FORMULA_MOST_NESTING);
  } else if (accept(parser, "+")) {
    result = read_factor(parser);
  } else if (accept(parser, "-")) {
    result = add_term(parser, first, (struct term){DO_NEGATE, {read_factor(parser)}});
  } else if (find_product(parser)) {
    const int side = read_side(parser);
    expect(parser, "@");
    result =
        add_term(parser, first, (struct term){DO_PRODUCT, {read_factor(parser)}, .side = side});
  } else {
    result = read_element(parser);
    const struct token *sign = parser->next;
    if (accept(parser, "**")) {
      refuse_product(parser);
      result = add_term(parser, sign, (struct term){DO_POWER, {result, read_factor(parser)}});
    }
  }
  parser->nesting--;
  return result;
}

static int read_factors(struct parser *parser) {
  const struct token *first = parser->next;
  int left = read_factor(parser);
  for (int code; (code = accept_operation(parser, DO_MULTIPLY, DO_DIVIDE)) != NONE;) {
    const struct token *sign = parser->next - 1;
    if (code == DO_DIVIDE)
      refuse_product(parser);
    const bool scales = find_product(parser);
    first = parser->next;
    left = add_term(
        parser, sign,
        (struct term){(enum opcode)code, {left, read_factor(parser)}, .scales_matrix = scales});
  }
  if (token_is(parser->next, "@"))
    FAULT(parser, first,
          "the left side of @ must be one of the matrices; a dot product is sum(x * y)");
  return left;
}

static int read_sum(struct parser *parser) {
  int left = read_factors(parser);
  for (int code; (code = accept_operation(parser, DO_ADD, DO_SUBTRACT)) != NONE;) {
    const struct token *sign = parser->next - 1;
    left = add_term(parser, sign, (struct term){(enum opcode)code, {left, read_factors(parser)}});
  }
  return left;
}

static int read_expression(struct parser *parser) {
  const int left = read_sum(parser);
  const struct token *sign = parser->next;
  const int code = accept_operation(parser, DO_LESS, DO_UNEQUAL);
  if (code == NONE)
    return left;
  const int right = read_sum(parser);
  if (accept_operation(parser, DO_LESS, DO_UNEQUAL) != NONE)
    return FAULT(parser, parser->next - 1,
                 "comparisons cannot be chained; write (a < b) * (b < c)");
  return add_term(parser, sign, (struct term){(enum opcode)code, {left, right}});
}

/* ---- Statements ---- */

static void assign(struct parser *parser, const struct token *target, int name, int value) {
  parser->syntax->is_assigned[name] = true;
  add_term(parser, target, (struct term){DO_ASSIGN, {value}, .name = name});
}

/* Reads the rest of a statement such as x += e, if it is one. */
static bool read_update(struct parser *parser, const struct token *target, int name) {
  static const char *const signs[] = {
      [DO_ADD] = "+=", [DO_SUBTRACT] = "-=", [DO_MULTIPLY] = "*=", [DO_DIVIDE] = "/="};
  const struct token *sign = parser->next;
  for (int code = DO_ADD; code <= DO_DIVIDE; code++) {
    if (!accept(parser, signs[code]))
      continue;
    const int old = add_term(parser, target, (struct term){DO_NAME, .name = name});
    const struct term update = {(enum opcode)code, {old, read_expression(parser)}};
    assign(parser, target, name, add_term(parser, sign, update));
    return true;
  }
  return false;
}

/* All the values come before any assignment, which makes "a, b = b, a" an exchange. */
static void read_statement(struct parser *parser) {
  const struct token *targets = parser->next;
  int names[MOST_NAMES], values[MOST_NAMES], count = 0;
  do
    names[count++] = read_name(parser);
  while (count < MOST_NAMES && accept(parser, ","));
  if (count == 1 && read_update(parser, targets, names[0]))
    return;
  expect(parser, "=");
  for (int n = 0; n < count; n++) {
    if (n > 0)
      expect(parser, ",");
    values[n] = read_expression(parser);
  }
  for (int n = 0; n < count && !parser->status; n++)
    assign(parser, targets + 2 * n, names[n], values[n]);
}

static spmv_status name_matrices(struct syntax *syntax, int count, const char *const names[]) {
  if (count < 0 || count > MOST_MATRICES)
    return FAIL(SPMV_ERROR_ARGUMENT, "a formula takes from 0 to %d matrices, not %d", MOST_MATRICES,
                count);
  for (; syntax->matrix_count < count; syntax->matrix_count++) {
    const int m = syntax->matrix_count;
    if (!names || !names[m] || !*names[m] || strlen(names[m]) >= sizeof(identifier))
      return FAIL(SPMV_ERROR_ARGUMENT, "matrix %d needs a name of 1 to %d characters", m,
                  SPMV_FORMULA_MOST_NAME_BYTES);
    if (find_identifier((const identifier *)syntax->matrices, m, names[m]) != NONE)
      return FAIL(SPMV_ERROR_ARGUMENT, "two matrices are called %s", names[m]);
    snprintf(syntax->matrices[m], sizeof(identifier), "%s", names[m]);
  }
  return SPMV_OK;
}

static spmv_status read_statements(struct parser *parser) {
  while (parser->next != parser->end) {
    if (parser->next->kind != TOKEN_SEPARATOR)
      read_statement(parser);
    if (parser->next->kind == TOKEN_SEPARATOR)
      parser->next++;
    else if (parser->next != parser->end)
      expected(parser, "an operator or the end of the statement");
  }
  if (!parser->syntax->term_count)
    expected(parser, "a statement");
  return parser->status;
}

spmv_status parse_formula(struct syntax *syntax, const char *text, int matrix_count,
                          const char *const matrices[]) {
  TRY(name_matrices(syntax, matrix_count, matrices));
  struct buffer tokens = {0};
  spmv_status status = read_tokens(text, &tokens);
  const struct token *first = (const struct token *)tokens.data;
  if (!status)
    status =
        read_statements(&(struct parser){syntax, first, first + tokens.size / sizeof *first - 1});
  buffer_free(&tokens);
  return status;
}
