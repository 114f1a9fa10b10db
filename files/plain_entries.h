/* Reads many entries of a coordinate file at once, on threads, for as long as each line holds two
 * indices and its values and nothing else. It reports no errors in the text: it leaves any other
 * line to the caller, who has the whole grammar. */
#ifndef SPMV_FILES_PLAIN_ENTRIES_H
#define SPMV_FILES_PLAIN_ENTRIES_H

#include "files/input.h"
#include "files/triplets.h"

/* What a plain entry is. Its indices count from one, and its values are at most `largest` in size.
 */
struct entry_form {
  int64_t rows, cols;
  int value_words;
  double largest;
};

/* Takes at most `most` lines from the input, and adds their entries to the triplets. */
spmv_status read_plain_entries(struct input *input, struct entry_form form, int64_t most,
                               struct triplets *triplets);

#endif
