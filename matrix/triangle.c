#include "matrix/triangle.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "matrix/convert.h"
#include "matrix/number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

struct extraction {
  const spmv_matrix *matrix;
  void *diagonal;
  int64_t *lengths; /* of each row of the triangle, if one is being made */
  struct triangle *triangle;
  atomic_bool unsorted;
};

static void count_rows(void *context, int64_t first, int64_t end, int thread) {
  const struct extraction *on = context;
  const spmv_matrix A = arrays_of(on->matrix);
  (void)thread;
  for (int64_t i = first; i < end; i++) {
    const int64_t begin = row_begin(&A, i), stop = row_begin(&A, i + 1);
    int64_t before = 0, equal = 0, last = 0;
    for (int64_t k = begin; k < stop; k++) {
      const int64_t j = column_of(&A, k);
      before += j < i;
      equal += j == i;
      last = j == i ? k : last;
    }
    double complex sum = equal ? number_at(A.values, A.flags, last) : 0;
    for (int64_t k = begin; equal > 1 && k < last; k++)
      sum += column_of(&A, k) == i ? number_at(A.values, A.flags, k) : 0;
    set_number(on->diagonal, A.flags, i, sum);
    if (on->lengths && on->triangle->upper)
      on->lengths[A.rows - 1 - i] = stop - begin - before - equal;
    else if (on->lengths)
      on->lengths[i] = before;
  }
}

void *diagonal_of(const spmv_matrix *A, int threads) {
  struct extraction on = {A, allocate(A->rows, value_size(A->flags))};
  if (on.diagonal)
    parallel_ranges(A->rows, threads_for_pass(threads, A->entries), count_rows, &on);
  return on.diagonal;
}

/* Each entry is written, and kept only if it is in the triangle, since a branch on that could not
 * be predicted in an unsorted row. A row of an upper triangle is read from its end. */
static void copy_rows(void *context, int64_t first, int64_t end, int thread) {
  struct extraction *on = context;
  const spmv_matrix A = arrays_of(on->matrix), B = arrays_of(on->triangle->strict);
  const int64_t last = on->triangle->upper ? A.rows - 1 : 0, step = on->triangle->upper ? -1 : 1;
  int32_t *columns = (int32_t *)B.columns;
  bool unsorted = false;
  (void)thread;
  for (int64_t row = first; row < end; row++) {
    const int64_t i = last + step * row, begin = row_begin(&B, row), stop = row_begin(&B, row + 1);
    for (int64_t to = begin, k = step > 0 ? row_begin(&A, i) : row_begin(&A, i + 1) - 1; to < stop;
         k += step) {
      const int64_t column = last + step * column_of(&A, k);
      columns[to] = (int32_t)column;
      copy_value((void *)value_of(&B, to), value_of(&A, k), value_size(A.flags));
      to += column < row;
    }
    for (int64_t k = begin + 1; k < stop; k++)
      unsorted |= columns[k - 1] >= columns[k];
  }
  if (unsorted)
    on->unsorted = true;
}

static void sum_repeats(spmv_matrix *B) {
  int32_t *columns = (int32_t *)B->columns;
  void *values = (void *)B->values;
  int64_t kept = 0;
  for (int64_t i = 0, k = 0; i < B->rows; i++) {
    for (const int64_t first = kept, end = row_begin(B, i + 1); k < end; k++) {
      if (kept > first && columns[kept - 1] == columns[k]) {
        set_number(values, B->flags, kept - 1,
                   number_at(values, B->flags, kept - 1) + number_at(values, B->flags, k));
      } else if (kept++ != k) {
        columns[kept - 1] = columns[k];
        copy_value((void *)value_of(B, kept - 1), value_of(B, k), value_size(B->flags));
      }
    }
    set_row_begin(B, i + 1, kept);
  }
  B->entries = kept;
}

/* Gives the triangle rows of these lengths, and leaves in their place where each row begins. */
static spmv_status allocate_rows(struct triangle *T, int64_t rows, int64_t *lengths,
                                 unsigned type) {
  int64_t entries = 0;
  for (int64_t i = 0; i < rows; i++) {
    entries += lengths[i];
    lengths[i] = entries - lengths[i];
  }
  if (!(T->strict = matrix_allocate(rows, rows, entries, type)))
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i <= rows; i++)
    set_row_begin(T->strict, i, i < rows ? lengths[i] : entries);
  return SPMV_OK;
}

spmv_status triangle_of(struct triangle *T, const spmv_matrix *A, bool upper, int threads) {
  *T = (struct triangle){.diagonal = allocate(A->rows, value_size(A->flags)), .upper = upper};
  struct extraction on = {A, T->diagonal, allocate(A->rows, sizeof *on.lengths), T};
  threads = threads_for_pass(threads, A->entries);
  spmv_status status = on.diagonal && on.lengths ? SPMV_OK : SPMV_ERROR_MEMORY;
  if (!status) {
    parallel_ranges(A->rows, threads, count_rows, &on);
    status = allocate_rows(T, A->rows, on.lengths, A->flags);
  }
  free(on.lengths);
  TRY(status);
  parallel_ranges(A->rows, threads, copy_rows, &on);
  if (on.unsorted) {
    TRY(matrix_sort_rows(T->strict, threads));
    sum_repeats(T->strict);
  }
  return SPMV_OK;
}

static void conjugate(void *values, unsigned type, int64_t count) {
  for (int64_t k = 0; (type & SPMV_COMPLEX) && k < count; k++)
    set_real(values, type, 2 * k + 1, -real_at(values, type, 2 * k + 1));
}

spmv_status triangle_adjoint(struct triangle *adjoint, const struct triangle *T) {
  const spmv_matrix A = arrays_of(T->strict);
  const int64_t last = A.rows - 1;
  const size_t size = value_size(A.flags);
  *adjoint = (struct triangle){.upper = !T->upper};
  if (T->diagonal && !(adjoint->diagonal = allocate_copy(T->diagonal, A.rows, size)))
    return SPMV_ERROR_MEMORY;
  int64_t *next = allocate_zeroed(A.rows, sizeof *next);
  if (!next)
    return SPMV_ERROR_MEMORY;
  for (int64_t k = 0; k < T->strict->entries; k++)
    next[last - column_of(&A, k)]++;
  const spmv_status status = allocate_rows(adjoint, A.rows, next, A.flags);
  for (int64_t i = last; !status && i >= 0; i--) {
    const spmv_matrix B = arrays_of(adjoint->strict);
    for (int64_t k = row_begin(&A, i), end = row_begin(&A, i + 1); k < end; k++) {
      const int64_t to = next[last - column_of(&A, k)]++;
      ((int32_t *)B.columns)[to] = (int32_t)(last - i);
      copy_value((void *)value_of(&B, to), value_of(&A, k), size);
    }
  }
  free(next);
  TRY(status);
  conjugate((void *)adjoint->strict->values, A.flags, adjoint->strict->entries);
  conjugate(adjoint->diagonal, A.flags, T->diagonal ? A.rows : 0);
  return SPMV_OK;
}

void triangle_make_unit(struct triangle *T) {
  free(T->diagonal);
  T->diagonal = NULL;
}

/* A row and the list of distances are both in order, so they are merged in one pass. */
void find_diagonals(struct triangle *T) {
  const spmv_matrix A = arrays_of(T->strict);
  int32_t *known = T->distance;
  int count = 0;
  T->diagonals = -1;
  for (int64_t i = 0; i < A.rows; i++)
    for (int64_t k = row_begin(&A, i), end = row_begin(&A, i + 1), at = 0; k < end; k++, at++) {
      const int32_t distance = (int32_t)(i - column_of(&A, k));
      while (at < count && known[at] > distance)
        at++;
      if (at < count && known[at] == distance)
        continue;
      if (count == MOST_DIAGONALS)
        return;
      memmove(known + at + 1, known + at, (size_t)(count++ - at) * sizeof *known);
      known[at] = distance;
    }
  T->diagonals = count;
}

void triangle_free(struct triangle *T) {
  spmv_matrix_free(T->strict);
  free(T->diagonal);
  *T = (struct triangle){0};
}

spmv_status check_pivot(const void *pivots, unsigned type, int64_t row, const char *method) {
  const double size = magnitude_of(number_at(pivots, type, row));
  if (isfinite(size) && size >= (type & SPMV_FLOAT ? FLT_MIN : DBL_MIN))
    return SPMV_OK;
  return FAIL(SPMV_ERROR_MATRIX,
              "%s divides by a pivot that is %s in row %" PRId64 ", counting from 1", method,
              size == 0        ? "zero or missing"
              : isfinite(size) ? "too small to invert"
                               : "not finite",
              row + 1);
}

spmv_status check_pivots(const void *pivots, unsigned type, int64_t rows, const char *method) {
  for (int64_t row = 0; row < rows; row++)
    TRY(check_pivot(pivots, type, row, method));
  return SPMV_OK;
}
