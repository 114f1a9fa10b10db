/* Reads a kernel's source as a list of its definitions, each with the names that it defines. It
 * knows only as much of C and CUDA as the templates use. */
#ifndef SPMV_CODEGEN_OUTLINE_H
#define SPMV_CODEGEN_OUTLINE_H

#include "base/buffer.h"

/* A word, a comment, a string, or any other one character. It points into the source. */
struct token {
  const char *text;
  size_t length;
};

/* One definition with its comment, a whole conditional, or a comment that stands by itself. */
struct item {
  const char *begin, *end;
  size_t first_name, end_name; /* the names that it defines */
  bool is_comment;
  bool is_public; /* It matters though nothing names it, as the kernel or a #pragma does. */
};

/* It points into the source, and owns its buffers. */
struct outline {
  struct buffer items; /* struct item */
  struct buffer names; /* struct token */
  size_t count;        /* of items, which is 0 if memory ran out */
};

/* Returns false if memory ran out. The caller frees the outline even then. */
bool outline_read(struct outline *outline, const char *source);
void outline_free(struct outline *outline);

struct token next_token(const char **at);
bool token_is(struct token token, const char *word);

/* Whether the token is an identifier or a keyword. */
bool is_word(struct token token);

/* An open hash table, with room for many more words than a kernel has. It starts zeroed. */
enum { WORD_PLACES = 4096 };
struct words {
  struct token place[WORD_PLACES];
};

/* Returns the place that holds the word, or else the empty one where it would go. */
size_t find_word(const struct words *words, struct token word);

#endif
