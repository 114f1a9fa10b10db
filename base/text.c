#include "base/text.h"

#include <stdbool.h>
#include <string.h>

static bool is_control(uint32_t code) {
  return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/* mbrtowc would follow the host program's locale, which need not be UTF-8. */
struct character first_character(const char *text) {
  static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000}; /* for each length */
  const unsigned char *byte = (const unsigned char *)text;
  const struct character invalid = {CHARACTER_INVALID, 1, *byte};
  if (*byte >= 0x80 && (*byte < 0xc0 || *byte >= 0xf8))
    return invalid;
  const int bytes = 1 + (*byte >= 0xc0) + (*byte >= 0xe0) + (*byte >= 0xf0);
  uint32_t code = bytes == 1 ? *byte : *byte & (0x7fU >> bytes);
  for (int i = 1; i < bytes; i++) {
    if ((byte[i] & 0xc0) != 0x80)
      return invalid;
    code = code << 6 | (byte[i] & 0x3fU);
  }
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < least_code[bytes] || code > 0x10ffff || surrogate)
    return invalid;
  return (struct character){is_control(code) ? CHARACTER_CONTROL : CHARACTER_PRINTABLE, bytes,
                            code};
}

char *make_printable(char *text) {
  char *to = text;
  for (const char *from = text; *from;) {
    const struct character character = first_character(from);
    if (character.kind == CHARACTER_PRINTABLE)
      to = (char *)memmove(to, from, (size_t)character.bytes) + character.bytes;
    else
      *to++ = '?';
    from += character.bytes;
  }
  *to = '\0';
  return text;
}
