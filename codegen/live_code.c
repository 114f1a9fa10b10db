#include "codegen/live_code.h"

#include <stdlib.h>

enum { NAME_BUCKETS = 4096 };

struct token {
  const char *text;
  size_t length;
};

/* One definition with its comment, a whole conditional, or a comment that stands by itself. */
struct item {
  const char *begin, *end;
  size_t first_name, end_name; /* the names that it defines */
  bool is_comment, live, scanned;
};

struct outline {
  struct buffer items, names;
  struct token mentioned[NAME_BUCKETS]; /* an open hash table of the names in live code */
};

static bool is_letter(char c) {
  return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

static bool is(struct token token, const char *word) {
  return token.length == strlen(word) && memcmp(token.text, word, token.length) == 0;
}

/* A token is a word, a comment, a string, or any other one character. */
static struct token next_token(const char **at) {
  const char *begin = *at, *end = begin + 1;
  if (is_letter(*begin))
    while (is_letter(*end))
      end++;
  else if (*begin == '/' && *end == '*')
    end = strstr(end, "*/") + 2;
  else if (*begin == '"')
    end = strchr(end, '"') + 1;
  else if (*begin == '\\')
    end++;
  *at = end;
  return (struct token){begin, (size_t)(end - begin)};
}

static bool is_blank(struct token token) {
  return *token.text == ' ' || *token.text == '\\' || (*token.text == '/' && token.length > 1);
}

/* Reads the rest of a line that began with '#', and returns its change to the nesting. */
static int read_directive(const char **at, struct item *item, struct buffer *names) {
  const struct token keyword = next_token(at);
  bool names_next = names && is(keyword, "define");
  item->live |= names && (is(keyword, "pragma") || is(keyword, "include") || is(keyword, "error"));
  while (**at && **at != '\n') {
    const struct token token = next_token(at);
    if (names_next && is_letter(*token.text)) {
      buffer_append(names, &token, sizeof token);
      names_next = false;
    }
  }
  return strncmp(keyword.text, "if", 2) == 0 ? 1 : is(keyword, "endif") ? -1 : 0;
}

/* What has been seen of one declaration. */
struct declaration {
  int depth;         /* of brackets of any kind */
  struct token last; /* the last word outside them that could be the name */
  bool begun, named, is_private, is_enum, expects_enumerator;
};

/* The name is the last word before the first bracket, '=' or ';'. A typedef's may also follow its
 * braces, and an enumeration defines each of its enumerators. */
static void read_code(struct token token, struct declaration *on, struct buffer *names) {
  static const char *const private_words[] = {"static",  "INLINE", "APART", "DEVICE",
                                              "typedef", "struct", "enum",  "template"};
  const char c = *token.text;
  for (int i = 0; !on->begun && i < COUNT_OF(private_words); i++)
    on->is_private |= is(token, private_words[i]);
  on->is_enum |= !on->begun && is(token, "enum");
  on->begun = true;
  on->is_private &= !is(token, "operator"); /* Code uses an operator without naming it. */
  if (is_letter(c) && on->expects_enumerator)
    buffer_append(names, &token, sizeof token);
  const bool is_keyword = is(token, "typedef") || is(token, "enum") || is(token, "struct") ||
                          (c == '_' && token.text[1] == '_');
  if (is_letter(c) && on->depth == 0 && !on->named && !is_keyword)
    on->last = token;
  if (on->depth == 0 && on->last.length && !on->named && strchr("([{=;", c) &&
      !(c == '(' && token.text[-1] == '_')) {
    buffer_append(names, &on->last, sizeof on->last);
    on->named = true;
  }
  on->depth += (strchr("([{", c) != NULL) - (strchr(")]}", c) != NULL);
  on->expects_enumerator = on->is_enum && on->depth == 1 && (c == '{' || c == ',');
}

static struct item read_item(const char *at, struct buffer *names) {
  struct item item = {at, .first_name = names->size / sizeof(struct token), .is_comment = true};
  struct declaration on = {0};
  int nesting = 0;
  for (char last = ';'; *at;) {
    const struct token token = next_token(&at);
    if (*token.text == '#') {
      nesting += read_directive(&at, &item, on.depth == 0 ? names : NULL);
      item.is_comment = false;
    } else if (*token.text != '\n' && !is_blank(token)) {
      read_code(token, &on, names);
      item.is_comment = false;
      last = *token.text;
    } else if (*token.text == '\n' && on.depth == 0 && (last == ';' || last == '}')) {
      item.live |= on.begun && !on.is_private;
      on = (struct declaration){0};
      if (nesting == 0 && (!item.is_comment || *at == '\n'))
        break;
    }
  }
  item.end = at;
  item.end_name = names->size / sizeof(struct token);
  return item;
}

static struct token *bucket_of(struct outline *outline, struct token name) {
  size_t hash = 0;
  for (size_t i = 0; i < name.length; i++)
    hash = 31 * hash + (unsigned char)name.text[i];
  struct token *bucket = NULL;
  while ((bucket = &outline->mentioned[hash++ % NAME_BUCKETS])->length &&
         (bucket->length != name.length || memcmp(bucket->text, name.text, name.length) != 0))
    continue;
  return bucket;
}

/* Returns whether the item has just been found to be live. A name that follows a dot is a struct's
 * member, and does not make a definition live. */
static bool visit(struct outline *outline, struct item *item) {
  const struct token *names = (const struct token *)outline->names.data;
  for (size_t n = item->first_name; n < item->end_name; n++)
    item->live |= bucket_of(outline, names[n])->length > 0;
  if (!item->live || item->scanned)
    return false;
  for (const char *at = item->begin; at < item->end;) {
    const struct token token = next_token(&at);
    if (is_letter(*token.text) && *token.text > '9' &&
        (token.text == item->begin || token.text[-1] != '.'))
      *bucket_of(outline, token) = token;
  }
  return item->scanned = true;
}

static bool is_heading(const struct item *item) { return strncmp(item->begin, "/* ----", 7) == 0; }

/* One blank line is kept wherever any stood between two live items. */
static void print_live(const struct item *items, size_t count, struct buffer *live) {
  bool gap = false, first = true;
  for (size_t i = 0; i < count; i++) {
    bool keeps = items[i].live;
    for (size_t j = i + 1; items[i].is_comment && j < count && !is_heading(&items[j]); j++)
      keeps |= items[j].live;
    gap |= i > 0 && items[i].begin > items[i - 1].end;
    if (!keeps)
      continue;
    buffer_append(live, "\n", gap && !first);
    buffer_append(live, items[i].begin, (size_t)(items[i].end - items[i].begin));
    gap = first = false;
  }
}

void keep_live_code(const char *source, struct buffer *live) {
  struct outline *outline = calloc(1, sizeof *outline);
  live->failed |= !outline;
  if (!outline)
    return;
  while (*(source += strspn(source, "\n"))) {
    const struct item item = read_item(source, &outline->names);
    buffer_append(&outline->items, &item, sizeof item);
    source = item.end;
  }
  live->failed |= outline->items.failed || outline->names.failed;
  struct item *items = (struct item *)outline->items.data;
  const size_t count = live->failed ? 0 : outline->items.size / sizeof *items;
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = count; i > 0; i--)
      changed |= visit(outline, &items[i - 1]);
  }
  print_live(items, count, live);
  buffer_free(&outline->items);
  buffer_free(&outline->names);
  free(outline);
}
