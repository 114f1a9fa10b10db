#include "base/csv.h"

#include "base/text.h"

#include <string.h>

/* A signed number is harmless. Apostrophes are skipped so that the names =A1 and '=A1 each gain
 * one, and stay distinct. */
static bool looks_like_formula(const char *text) {
  text += strspn(text, "' \t\n");
  if (!*text || !strchr("=+-@", *text))
    return false;
  const bool signed_number =
      strchr("+-", *text) && text[1] && !text[1 + strspn(text + 1, "0123456789.")];
  return !signed_number;
}

void write_csv_text(FILE *file, const char *text, bool to_terminal) {
  /* In some countries a spreadsheet also splits cells at semicolons. */
  const char *quote = strpbrk(text, "\",;\t\n") || *text == ' ' ? "\"" : "";
  fputs(quote, file);
  if (looks_like_formula(text))
    fputc('\'', file);
  while (*text) {
    const struct character character = first_character(text);
    if (character.kind == CHARACTER_CONTROL && !strchr("\t\n", *text))
      fprintf(file, "\\u%04x", character.code);
    else if (character.kind == CHARACTER_INVALID && to_terminal)
      fputc('?', file);
    else if (*text == '"')
      fputs("\"\"", file);
    else
      fwrite(text, 1, (size_t)character.bytes, file);
    text += character.bytes;
  }
  fputs(quote, file);
}
