/* The layout for reductions over entries. The formats for products cannot serve, since they drop
 * stored zeros, keep repeats apart, and rely on padding that adds nothing.
 *
 * The rows are cut into stretches. Each stretch is sorted by length and cut into slices, whose
 * padding a routine masks by the lengths. With slices of two rows:
 *
 *     row 0:  a              rows 2, 1   lengths 3, 2   slots  d b | e c | f .
 *     row 1:  b c            rows 0, 0   lengths 1, 1   slots  a a
 *     row 2:  d e f */
#ifndef SPMV_FORMULAS_ENTRIES_H
#define SPMV_FORMULAS_ENTRIES_H

#include "base/buffer.h"
#include "matrix/matrix.h"
#include "templates/formula/operands.h"

/* A reduction adds up a stretch of rows in sequence, so this also bounds its rounding. */
enum { STRETCH_ROWS = 1024 };

struct stretch {
  int64_t first_row, first_slice;
};

/* It owns its buffers. A last stretch marks the end of the others. */
struct entry_layout {
  struct buffer stretches, slices;
  int64_t slots;
  int32_t *columns;
  void *values;
};

/* Fills a zeroed layout from a matrix in CSR. The caller frees it even on failure. The stretches do
 * not depend on the threads. */
spmv_status lay_out_entries(struct entry_layout *layout, const spmv_matrix *A, bool may_spread,
                            int threads);

/* Returns a copy of a matrix in CSR, with sorted rows and its repeats summed; or NULL. */
spmv_matrix *without_repeats(const spmv_matrix *A, int threads);

/* Frees what it holds, and zeroes it. */
void entry_layout_free(struct entry_layout *layout);

static inline int64_t stretch_count(const struct entry_layout *layout) {
  return (int64_t)(layout->stretches.size / sizeof(struct stretch)) - 1;
}
static inline const struct stretch *stretch_at(const struct entry_layout *layout, int64_t index) {
  return (const struct stretch *)layout->stretches.data + index;
}
static inline int64_t slice_count(const struct entry_layout *layout) {
  return (int64_t)(layout->slices.size / sizeof(struct row_slice));
}

#endif
