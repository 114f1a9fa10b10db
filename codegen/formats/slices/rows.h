/* Reading the rows of a part, and deciding which of them share a slice. `begin` is where the
 * entries of each row begin, counted from the part's first. It goes on for a slice of empty rows.
 */
#ifndef SPMV_CODEGEN_FORMATS_SLICES_ROWS_H
#define SPMV_CODEGEN_FORMATS_SLICES_ROWS_H

#include "codegen/formats/row_key.h"
#include "codegen/formats/slices/slices.h"

enum {
  NARROW_SPAN = 1 << 16, /* the columns that 16 bits can reach from a base */
  /* Moving a slice's entries to the window costs about one more step, so it pays only to avoid more
   * padding than this. */
  TOLERATED_PADDING = 6,
  /* Lengths up to this are sorted by counting; the few rows beyond, by comparison. */
  COUNTED_LENGTHS = 128,
  ROW_BEGINS = WINDOW_ROWS + SLICE_LANES + 1
};

void find_row_begins(uint16_t begin[ROW_BEGINS], const spmv_matrix *A, const struct part *part);

/* The idle slots if the 8 rows whose lists start at begin[0..8] were one slice. */
static inline int padding_of(const uint16_t *begin) {
  int longest = 0;
  for (int lane = 0; lane < SLICE_LANES; lane++)
    longest = (int)larger(longest, begin[lane + 1] - begin[lane]);
  return longest * SLICE_LANES - (begin[SLICE_LANES] - begin[0]);
}

bool sorting_pays(const uint16_t *begin, int rows);

/* Writes a row_key for each row that is not empty, longest first, and returns their number. Of two
 * rows of one length, that with the greater `second_rank` comes first. That may be NULL, and no
 * rank is more than COUNTED_LENGTHS. */
int sort_rows(const uint16_t *begin, int rows, const uint8_t *second_rank, uint32_t *keys);

/* Whether the first of these sorted rows is so much longer than the others of its slice that it
 * should be summed along its own length. Doing so leaves half a vector empty on average, and the
 * horizontal sum costs about two more. In a slice, the row would leave about half of its excess
 * over the shortest row empty in every other lane. */
static inline bool stands_alone(const uint32_t *keys, int count) {
  enum { MOST_EXCESS = 32 };
  const int shortest = count >= SLICE_LANES ? key_length(keys[SLICE_LANES - 1]) : 0;
  return key_length(*keys) - shortest > MOST_EXCESS;
}

/* Finds the least and the greatest of some columns. */
void find_column_range(const int32_t *column, int count, int32_t *lowest, int32_t *highest);

/* Returns a part's columns in 32 bits and from zero: the matrix's own array, or else `converted`.
 */
const int32_t *columns_of_part(const spmv_matrix *A, const struct part *part, int32_t *converted);

#endif
