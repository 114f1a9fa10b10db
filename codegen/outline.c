#include "codegen/outline.h"

static bool is_letter(char c) {
  return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

bool is_word(struct token token) { return is_letter(*token.text) && *token.text > '9'; }

bool token_is(struct token token, const char *word) {
  return token.length == strlen(word) && memcmp(token.text, word, token.length) == 0;
}

struct token next_token(const char **at) {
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
  bool names_next = names && token_is(keyword, "define");
  item->is_public |= names && (token_is(keyword, "pragma") || token_is(keyword, "include") ||
                               token_is(keyword, "error"));
  while (**at && **at != '\n') {
    const struct token token = next_token(at);
    if (names_next && is_letter(*token.text)) {
      buffer_append(names, &token, sizeof token);
      names_next = false;
    }
  }
  return strncmp(keyword.text, "if", 2) == 0 ? 1 : token_is(keyword, "endif") ? -1 : 0;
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
    on->is_private |= token_is(token, private_words[i]);
  on->is_enum |= !on->begun && token_is(token, "enum");
  on->begun = true;
  on->is_private &= !token_is(token, "operator"); /* Code uses an operator without naming it. */
  if (is_letter(c) && on->expects_enumerator)
    buffer_append(names, &token, sizeof token);
  const bool is_keyword = token_is(token, "typedef") || token_is(token, "enum") ||
                          token_is(token, "struct") || (c == '_' && token.text[1] == '_');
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
      item.is_public |= on.begun && !on.is_private;
      on = (struct declaration){0};
      if (nesting == 0 && (!item.is_comment || *at == '\n'))
        break;
    }
  }
  item.end = at;
  item.end_name = names->size / sizeof(struct token);
  return item;
}

bool outline_read(struct outline *outline, const char *source) {
  *outline = (struct outline){0};
  while (*(source += strspn(source, "\n"))) {
    const struct item item = read_item(source, &outline->names);
    buffer_append(&outline->items, &item, sizeof item);
    source = item.end;
  }
  const bool failed = outline->items.failed || outline->names.failed;
  outline->count = failed ? 0 : outline->items.size / sizeof(struct item);
  return !failed;
}

void outline_free(struct outline *outline) {
  buffer_free(&outline->items);
  buffer_free(&outline->names);
}

size_t find_word(const struct words *words, struct token word) {
  size_t at = 0;
  for (size_t i = 0; i < word.length; i++)
    at = 31 * at + (unsigned char)word.text[i];
  for (;; at++) {
    const struct token held = words->place[at % WORD_PLACES];
    if (!held.length ||
        (held.length == word.length && memcmp(held.text, word.text, word.length) == 0))
      return at % WORD_PLACES;
  }
}
