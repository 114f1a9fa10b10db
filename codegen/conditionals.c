#include "codegen/conditionals.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_NESTED = 8 };

/* Moves past `token` and any spaces before it, if it comes next. */
static bool accept(const char **text, const char *token) {
  *text += strspn(*text, " ");
  const bool found = strncmp(*text, token, strlen(token)) == 0;
  *text += found ? strlen(token) : 0;
  return found;
}

static int64_t read_operand(const char **text, const struct kernel_description *kernel,
                            struct buffer *source) {
  const bool negated = accept(text, "!");
  const size_t length = strspn(*text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
  char word[NAME_BYTES];
  snprintf(word, sizeof word, "%.*s", (int)length, *text);
  *text += length;
  const struct constant *constant = find_constant(kernel, word);
  if (!constant && *word > '9')
    buffer_print(source, "#error A template tests %s, which the description lacks.\n", word);
  const int64_t value = constant ? constant->value : strtoll(word, NULL, 10);
  return negated ? !value : value;
}

static bool read_comparison(const char **text, const struct kernel_description *kernel,
                            struct buffer *source) {
  const int64_t left = read_operand(text, kernel, source);
  if (accept(text, "=="))
    return left == read_operand(text, kernel, source);
  if (accept(text, ">="))
    return left >= read_operand(text, kernel, source);
  if (accept(text, "<="))
    return left <= read_operand(text, kernel, source);
  if (accept(text, ">"))
    return left > read_operand(text, kernel, source);
  if (accept(text, "<"))
    return left < read_operand(text, kernel, source);
  return left != 0;
}

/* A condition that cannot be read to its end leaves an #error in the source. */
static bool holds(const char *text, const struct kernel_description *kernel,
                  struct buffer *source) {
  bool any = false;
  do {
    bool all = true;
    do
      all &= read_comparison(&text, kernel, source);
    while (accept(&text, "&&"));
    any |= all;
  } while (accept(&text, "||"));
  if (*text != '\n' && !accept(&text, "/*"))
    buffer_print(source, "#error A template has a condition that the emitter cannot read.\n");
  return any;
}

struct conditional {
  bool resolved; /* The constants decide it, so its #if, #else and #endif are dropped. */
  bool taken;    /* One of its branches so far has held. */
  bool live;     /* The present branch holds, and so do all those around it. */
};

/* Follows one line, and returns whether it belongs in the source. `open` is the innermost
 * conditional, in a stack whose bottom stands for the whole file. */
static bool follow(const char *line, struct conditional **open,
                   const struct kernel_description *kernel, struct buffer *source) {
  struct conditional *inner = *open;
  if (*line != '#')
    return inner->live;
  if (accept(&line, "#if")) {
    const bool resolved = !accept(&line, "def") && !accept(&line, "ndef"),
               taken = !resolved || !inner->live || holds(line, kernel, source);
    *++*open = (struct conditional){resolved, taken, inner->live && taken};
    return inner->live && !resolved;
  }
  if (accept(&line, "#endif"))
    return (--*open)->live && !inner->resolved;
  if (inner->resolved && (accept(&line, "#elif") || strncmp(line, "#else", 5) == 0)) {
    const bool chosen = !inner->taken && (*line == '#' || holds(line, kernel, source));
    *inner = (struct conditional){true, inner->taken || chosen, inner[-1].live && chosen};
    return false;
  }
  return inner->live && !accept(&line, "#pragma once");
}

/* The stack has a spare place at each end, where a template that nests wrongly is caught. */
void resolve_conditionals(const char *template, const struct kernel_description *kernel,
                          struct buffer *source) {
  struct conditional stack[1 + MOST_NESTED + 1] = {[1] = {.live = true}}, *open = stack + 1;
  for (size_t length = 0; *template && open > stack && open <= stack + MOST_NESTED;
       template += length) {
    length = strcspn(template, "\n");
    length += template[length] == '\n';
    if (follow(template, &open, kernel, source))
      buffer_append(source, template, length);
  }
  if (open != stack + 1)
    buffer_print(source, "#error A template has conditionals that are unpaired or too deep.\n");
}
