/* The row and column of each entry of a matrix in any format, in stored order. */
#ifndef SPMV_MATRIX_WALK_H
#define SPMV_MATRIX_WALK_H

#include "matrix/matrix.h"

/* for (struct walk w = walk_start(A); walk_next(&w);) use w.entry, w.row and w.column; */
struct walk {
  const spmv_matrix *matrix;
  int64_t entry, row, column;
  int64_t line, line_end; /* the row of CSR or column of CSC, and the entry after its last */
};

static inline struct walk walk_start(const spmv_matrix *A) {
  return (struct walk){.matrix = A, .entry = -1, .line = -1};
}

/* A walk whose first entry will be this one. */
static inline struct walk walk_from(const spmv_matrix *A, int64_t entry) {
  const spmv_matrix lines = {.flags = A->flags,
                             .rows = A->format == FORMAT_CSC ? A->cols : A->rows,
                             .offsets = A->offsets};
  return (struct walk){
      .matrix = A, .entry = entry - 1, .line = A->offsets ? row_of_entry(&lines, entry) - 1 : -1};
}

static inline bool walk_next(struct walk *walk) {
  const spmv_matrix *A = walk->matrix;
  if (++walk->entry >= A->entries)
    return false;
  while (A->offsets && walk->entry >= walk->line_end)
    walk->line_end = row_begin(A, ++walk->line + 1);
  walk->column = A->format == FORMAT_CSC ? walk->line : column_of(A, walk->entry);
  walk->row =
      A->format == FORMAT_CSR
          ? walk->line
          : integer_at(A->row_indices, index_size(A->flags), walk->entry) - index_base(A->flags);
  return true;
}

#endif
