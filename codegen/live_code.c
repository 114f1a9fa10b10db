#include "codegen/live_code.h"

#include "codegen/outline.h"

#include <stdlib.h>

struct liveness {
  struct words mentioned; /* in the live items */
  bool is_live[];         /* for each item */
};

static bool is_needed(const struct outline *outline, const struct item *item,
                      const struct words *mentioned) {
  const struct token *names = (const struct token *)outline->names.data;
  bool needed = item->is_public;
  for (size_t n = item->first_name; n < item->end_name; n++)
    needed |= mentioned->place[find_word(mentioned, names[n])].length > 0;
  return needed;
}

/* A name that follows a dot is a struct's member, and does not make a definition live. */
static void note_mentions(const struct item *item, struct words *mentioned) {
  for (const char *at = item->begin; at < item->end;) {
    const struct token token = next_token(&at);
    if (is_word(token) && (token.text == item->begin || token.text[-1] != '.'))
      mentioned->place[find_word(mentioned, token)] = token;
  }
}

static void find_live(const struct outline *outline, struct liveness *found) {
  const struct item *items = (const struct item *)outline->items.data;
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = outline->count; i-- > 0;)
      if (!found->is_live[i] && is_needed(outline, &items[i], &found->mentioned)) {
        note_mentions(&items[i], &found->mentioned);
        changed = found->is_live[i] = true;
      }
  }
}

static bool is_heading(const struct item *item) { return strncmp(item->begin, "/* ----", 7) == 0; }

/* One blank line is kept wherever any stood between two live items. */
static void print_live(const struct item *items, const bool *is_live, size_t count,
                       struct buffer *live) {
  bool gap = false, first = true;
  for (size_t i = 0; i < count; i++) {
    bool keeps = is_live[i];
    for (size_t j = i + 1; items[i].is_comment && j < count && !is_heading(&items[j]); j++)
      keeps |= is_live[j];
    gap |= i > 0 && items[i].begin > items[i - 1].end;
    if (!keeps)
      continue;
    buffer_append(live, "\n", gap && !first);
    buffer_append(live, items[i].begin, (size_t)(items[i].end - items[i].begin));
    gap = first = false;
  }
}

void keep_live_code(const char *source, struct buffer *live) {
  struct outline outline;
  live->failed |= !outline_read(&outline, source);
  struct liveness *found = calloc(1, sizeof *found + outline.count * sizeof *found->is_live);
  live->failed |= !found;
  if (found) {
    find_live(&outline, found);
    print_live((const struct item *)outline.items.data, found->is_live, outline.count, live);
  }
  free(found);
  outline_free(&outline);
}
