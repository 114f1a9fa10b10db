#include "files/triplets.h"

#include "base/options.h"
#include "base/threads/threads.h"
#include "matrix/convert.h"

static void move_buffer(struct buffer *to, struct buffer *from) {
  buffer_append(to, from->data, from->size);
  to->failed |= from->failed;
  from->size = 0;
}

bool triplets_move(struct triplets *to, struct triplets *from) {
  move_buffer(&to->rows, &from->rows);
  move_buffer(&to->columns, &from->columns);
  move_buffer(&to->values, &from->values);
  to->count += from->count;
  to->above |= from->above;
  to->below |= from->below;
  from->count = 0;
  return triplets_are_whole(to);
}

spmv_matrix *triplets_finish(struct triplets *triplets, int64_t rows, int64_t cols) {
  spmv_matrix view = {FORMAT_COO,
                      triplets->flags,
                      rows,
                      cols,
                      triplets->count,
                      .row_indices = triplets->rows.data,
                      .columns = triplets->columns.data,
                      .values = triplets->values.data};
  bool whole = !buffer_status(&triplets->rows) && !buffer_status(&triplets->columns) &&
               !buffer_status(&triplets->values);
  spmv_matrix *A = whole ? matrix_to_csr_on(&view, OP_NONE, false, 0) : NULL;
  triplets_free(triplets);
  if (!A || matrix_sort_rows(A, threads_for_pass(0, A->entries)) == SPMV_OK)
    return A;
  spmv_matrix_free(A);
  return NULL;
}

void triplets_free(struct triplets *triplets) {
  buffer_free(&triplets->rows);
  buffer_free(&triplets->columns);
  buffer_free(&triplets->values);
}
