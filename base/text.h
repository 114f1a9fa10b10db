/* Text that comes from users, such as the names of files and nodes. It is shown in messages,
 * reports and plots, where it must not be able to steer a terminal or break the format. */
#ifndef SPMV_BASE_TEXT_H
#define SPMV_BASE_TEXT_H

#include <stdint.h>

enum character_kind {
  CHARACTER_PRINTABLE,
  /* C0 and C1 controls, DEL, Unicode's line separators, its overrides of the writing direction,
   * and the two noncharacters that XML forbids. All are below U+10000. */
  CHARACTER_CONTROL,
  CHARACTER_INVALID /* one byte that does not begin valid UTF-8 */
};

struct character {
  enum character_kind kind;
  int bytes;
  uint32_t code;
};

/* Decodes the first character of a UTF-8 string that is not empty. */
struct character first_character(const char *text);

/* Replaces each character that is not printable with '?', in place, and returns `text`. */
char *make_printable(char *text);

#endif
