/* Cuts a formula's text into tokens, as Python would, except that indentation means nothing. */
#ifndef SPMV_FORMULAS_TOKENS_H
#define SPMV_FORMULAS_TOKENS_H

#include "base/buffer.h"

/* Both count from 1. */
struct position {
  int line, column;
};

enum token_kind { TOKEN_NAME, TOKEN_NUMBER, TOKEN_SYMBOL, TOKEN_SEPARATOR, TOKEN_END };

/* It points into the text. */
struct token {
  enum token_kind kind;
  const char *text;
  int length;
  struct position at;
  int depth;        /* the brackets that are open round it; a bracket is outside itself */
  double number[2]; /* real and imaginary parts */
};

/* Appends the tokens, of which the last is TOKEN_END. */
spmv_status read_tokens(const char *text, struct buffer *tokens);

static inline bool token_is(const struct token *token, const char *word) {
  return (size_t)token->length == strlen(word) && !memcmp(token->text, word, strlen(word));
}

/* Records a fault in the text, and returns SPMV_ERROR_ARGUMENT. */
spmv_status fault_at(struct position at, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
