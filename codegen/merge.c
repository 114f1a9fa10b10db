#include "codegen/merge.h"

#include "base/digest.h"
#include "codegen/outline.h"

#include <stdlib.h>

struct definition {
  struct digest text; /* with the suffixes of the names that it uses */
  int owner;          /* the kernel that had it first */
};

/* The private names that one kernel has defined so far, and the owner of each one's definition. */
struct scope {
  struct words names;
  int owner[WORD_PLACES];
};

/* Whether the word follows a dot or an arrow, or is being declared in a struct's body. */
static bool is_member(struct token word, const char *begin, bool in_struct) {
  const char *text = word.text;
  return (text - begin >= 2 && (text[-1] == '.' || (text[-2] == '-' && text[-1] == '>'))) ||
         (in_struct && strchr(";,[", text[word.length]));
}

/* A struct's body opens on the line of its keyword. Any other brace there follows ')', '=' or
 * '{'. */
static void print_renamed(const struct item *item, const struct scope *scope, struct buffer *text) {
  bool may_open_struct = false, in_struct = false;
  char before = ';';
  for (const char *at = item->begin; at < item->end;) {
    const struct token token = next_token(&at);
    const char c = *token.text;
    may_open_struct = token_is(token, "struct") || (may_open_struct && c != '\n');
    if (c == '{' || c == '}')
      in_struct = c == '{' && may_open_struct && !strchr(")={", before);
    if (c != ' ')
      before = c;
    const int owner = is_word(token) && !is_member(token, item->begin, in_struct)
                          ? scope->owner[find_word(&scope->names, token)]
                          : 0;
    buffer_append(text, token.text, token.length);
    if (owner)
      buffer_print(text, "_%d", owner);
  }
}

/* Returns the first kernel that had this definition, which may be the present one. */
static int owner_of(struct merger *merger, const struct item *item, const struct scope *scope) {
  struct buffer text = {0};
  print_renamed(item, scope, &text);
  const struct definition given = {digest_text(buffer_text(&text)), merger->kernels};
  merger->source.failed |= text.failed;
  buffer_free(&text);
  const struct definition *known = (const struct definition *)merger->definitions.data;
  for (size_t i = 0; i < merger->definitions.size / sizeof *known; i++)
    if (strcmp(known[i].text.text, given.text.text) == 0)
      return known[i].owner;
  buffer_append(&merger->definitions, &given, sizeof given);
  return given.owner;
}

static void merge_item(struct merger *merger, const struct item *item, const struct token *names,
                       struct scope *scope) {
  const int owner = item->is_public ? merger->kernels : owner_of(merger, item, scope);
  for (size_t n = item->first_name; n < item->end_name && !item->is_public; n++) {
    const size_t place = find_word(&scope->names, names[n]);
    scope->names.place[place] = names[n];
    scope->owner[place] = owner;
  }
  if (owner == merger->kernels) {
    print_renamed(item, scope, &merger->source);
    buffer_print(&merger->source, "\n");
  }
}

void merge_kernel(struct merger *merger, const char *source) {
  struct outline outline;
  struct scope *scope = calloc(1, sizeof *scope);
  merger->source.failed |= !outline_read(&outline, source) || !scope;
  for (size_t i = 0; scope && i < outline.count; i++)
    merge_item(merger, (const struct item *)outline.items.data + i,
               (const struct token *)outline.names.data, scope);
  merger->source.failed |= merger->definitions.failed;
  merger->kernels++;
  outline_free(&outline);
  free(scope);
}

void merger_free(struct merger *merger) {
  buffer_free(&merger->source);
  buffer_free(&merger->definitions);
}
