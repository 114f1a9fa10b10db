#include "formulas/tokens.h"

#include "base/error.h"
#include "base/number.h"
#include "spmv_jit_formula.h"

#include <stdio.h>

spmv_status fault_at(struct position at, const char *format, ...) {
  char cause[MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  return FAIL(SPMV_ERROR_ARGUMENT, "line %d, column %d: %s", at.line, at.column, cause);
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); }

/* A number runs on through any letters, so that "2x" is one faulty token. */
static int word_length(const char *text, bool is_number) {
  int n = 0;
  while (is_letter(text[n]) || is_digit(text[n]) ||
         (is_number &&
          (text[n] == '.' || ((text[n] == '+' || text[n] == '-') && (text[n - 1] | 32) == 'e'))))
    n++;
  return n;
}

static spmv_status read_number(struct token *token) {
  const char *text = token->text;
  const bool imaginary = (text[token->length - 1] | 32) == 'j';
  char digits[SPMV_FORMULA_MOST_NAME_BYTES + 1] = "";
  for (int i = 0, kept = 0; i < token->length - imaginary; i++)
    if (text[i] != '_' || !is_digit(text[i - 1]) || !is_digit(text[i + 1]))
      digits[kept++] = text[i];
  return !digits[strspn(digits, "0123456789.eE+-")] && parse_real(digits, &token->number[imaginary])
             ? SPMV_OK
             : fault_at(token->at, "%.*s is not a number", token->length, text);
}

/* Fills in a token whose text, position and depth are set. */
static spmv_status read_token(struct token *token) {
  const char *text = token->text;
  const bool is_number = is_digit(*text) || (*text == '.' && is_digit(text[1]));
  if (is_number || is_letter(*text)) {
    token->kind = is_number ? TOKEN_NUMBER : TOKEN_NAME;
    token->length = word_length(text, is_number);
    if (token->length > SPMV_FORMULA_MOST_NAME_BYTES)
      return fault_at(token->at, "a name or a number may have at most %d characters",
                      SPMV_FORMULA_MOST_NAME_BYTES);
    return is_number ? read_number(token) : SPMV_OK;
  }
  if (*text && (*text < ' ' || *text > '~') && *text != '\n')
    return fault_at(token->at, "outside comments, only printable ASCII is allowed");
  token->kind = !*text ? TOKEN_END : strchr(";\n", *text) ? TOKEN_SEPARATOR : TOKEN_SYMBOL;
  token->length = *text != '\0';
  if (*text &&
      ((strchr("+-*/<>=!", *text) && text[1] == '=') || (strchr("*/", *text) && text[1] == *text)))
    token->length = 2;
  return SPMV_OK;
}

spmv_status read_tokens(const char *text, struct buffer *tokens) {
  if (strnlen(text, SPMV_FORMULA_MOST_BYTES + 1) > SPMV_FORMULA_MOST_BYTES)
    return fault_at((struct position){1, 1}, "a formula may have at most %d bytes",
                    SPMV_FORMULA_MOST_BYTES);
  const char *line_start = text;
  int line = 1, depth = 0;
  for (struct token token = {0}; token.kind != TOKEN_END;) {
    text += strspn(text, " \t\r\f");
    const bool continues = *text == '\\' && text[1 + (text[1] == '\r')] == '\n';
    const struct position at = {line, (int)(text - line_start) + 1};
    if (*text == '#' || continues)
      text += strcspn(text, "\n");
    depth -= (*text == ')' || *text == ']') && depth > 0;
    token = (struct token){.text = text, .at = at, .depth = depth};
    TRY(read_token(&token));
    if (*text != '\n' || (depth == 0 && !continues))
      buffer_append(tokens, &token, sizeof token);
    depth += *text == '(' || *text == '[';
    if (*text == '\n') {
      line++;
      line_start = text + 1;
    }
    text += token.length;
  }
  return buffer_status(tokens);
}
