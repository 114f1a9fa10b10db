/* Defines the loops of a sparse product for one type of value. The file that includes this defines
 * FLAGS as the type's flags, and NAME as the name to give their table. */
#include "matrix/multiply.h"
#include "matrix/sort.h"
#include "matrix/terms.h"

/* Sums row i in the cells, and lists its columns. */
INLINE void list_row(const spmv_matrix *A, const spmv_matrix *B, int64_t i, struct summing sum) {
  for (int64_t k = row_begin(A, i), last = row_begin(A, i + 1); k < last; k++) {
    fetch_ahead(A, B, k, sizeof(number));
    add_terms(&sum, ((const number *)A->values)[k], B, column_of(A, k), LONGEST_CHUNK);
  }
  finish_sum(&sum);
}

/* The same for a row whose columns are known. */
INLINE void sum_row(const spmv_matrix *A, const spmv_matrix *B, int64_t i, number *cells) {
  const number *a = A->values, *b = B->values;
  for (int64_t k = row_begin(A, i), last = row_begin(A, i + 1); k < last; k++) {
    const number factor = a[k];
    for (int64_t n = row_begin(B, column_of(A, k)), stop = row_begin(B, column_of(A, k) + 1);
         n < stop; n++)
      cells[column_of(B, n)] += factor * b[n];
  }
}

INLINE void fill_rows(const spmv_matrix *A, const spmv_matrix *B, const struct multiplication *on,
                      int64_t first, int64_t end, int thread) {
  const struct accumulator row = accumulator_of(&on->accumulators, thread);
  const spmv_matrix C = arrays_of(on->C);
  number *cells = row.cells;
  struct batch batch;
  for (int64_t i = first; i < end; i++) {
    const int64_t length = row_length(&C, i), shift = i > first ? on->shifts[i] : NEW_ROW;
    int32_t *columns = (int32_t *)C.columns + row_begin(&C, i);
    number *values = (number *)C.values + row_begin(&C, i);
    if (shift == NEW_ROW) {
      list_row(A, B, i, (struct summing){row, &batch});
      sort_columns(columns, row, length);
    } else {
      sum_row(A, B, i, cells);
      for (int64_t n = 0; n < length; n++)
        columns[n] = (int32_t)(columns[n - length] + shift);
    }
    for (int64_t n = 0; n < length; n++) {
      const int32_t j = columns[n];
      values[n] = cells[j];
      cells[j] = 0;
      row.touched[j] = false;
    }
  }
}

VECTORISED static void fill(void *context, int64_t first, int64_t end, int thread) {
  const struct multiplication *on = context;
  WITH_INDICES(fill_rows, on, first, end, thread);
}

/* Each cell is one more than a column's place in C. One that is left from another row is outside
 * this one. */
INLINE void refill_rows(const spmv_matrix *A, const spmv_matrix *B, struct multiplication *on,
                        int64_t first, int64_t end, int thread) {
  int64_t *places = accumulator_of(&on->accumulators, thread).cells;
  const spmv_matrix C = arrays_of(on->C);
  const number *a = A->values, *b = B->values;
  for (int64_t i = first; i < end; i++) {
    const int64_t begin = row_begin(&C, i), length = row_length(&C, i);
    number *values = (number *)C.values + begin;
    for (int64_t n = 0; n < length; n++) {
      places[((const int32_t *)C.columns)[begin + n]] = begin + n + 1;
      values[n] = 0;
    }
    for (int64_t k = row_begin(A, i), last = row_begin(A, i + 1); k < last; k++) {
      const number factor = a[k];
      fetch_ahead(A, B, k, sizeof factor);
      for (int64_t n = row_begin(B, column_of(A, k)), stop = row_begin(B, column_of(A, k) + 1);
           n < stop; n++) {
        const uint64_t place = (uint64_t)(places[column_of(B, n)] - begin - 1);
        if (place >= (uint64_t)length) {
          on->misfits = true;
          return;
        }
        values[place] += factor * b[n];
      }
    }
  }
}

static void refill(void *context, int64_t first, int64_t end, int thread) {
  struct multiplication *on = context;
  WITH_INDICES(refill_rows, on, first, end, thread);
}

const struct multiplier NAME = {fill, refill};
