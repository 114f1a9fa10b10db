#include "files/triplets.h"

#include "base/options.h"
#include "matrix/convert.h"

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
  spmv_matrix *A = whole ? matrix_to_csr(&view, OP_NONE, false) : NULL;
  triplets_free(triplets);
  if (!A || matrix_sort_rows(A, 1) == SPMV_OK)
    return A;
  spmv_matrix_free(A);
  return NULL;
}

void triplets_free(struct triplets *triplets) {
  buffer_free(&triplets->rows);
  buffer_free(&triplets->columns);
  buffer_free(&triplets->values);
}
