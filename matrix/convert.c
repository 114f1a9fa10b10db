#include "matrix/convert.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/threads/parallel.h"
#include "matrix/spaces.h"
#include "matrix/walk.h"

bool matrix_is_csr(const spmv_matrix *A, int64_t op) {
  if (A->flags & MIRROR_FLAGS)
    return false;
  if (op == OP_NONE)
    return A->format == FORMAT_CSR;
  return A->format == FORMAT_CSC && (op == OP_TRANSPOSE || !(A->flags & SPMV_COMPLEX));
}

/* The arrays of A in CSC are those of its transpose in CSR. */
static spmv_matrix *view_transpose(const spmv_matrix *A) {
  spmv_matrix *B = matrix_share(A);
  if (!B)
    return NULL;
  B->format = FORMAT_CSR;
  B->rows = A->cols;
  B->cols = A->rows;
  B->columns = A->row_indices;
  B->row_indices = NULL;
  return B;
}

static inline void negate(void *values, unsigned flags, int64_t i) {
  set_real(values, flags, i, -real_at(values, flags, i));
}

static inline void fetch_value(spmv_matrix *B, int64_t k, const void *values, int64_t origin) {
  size_t size = value_size(B->flags);
  copy_value((void *)value_of(B, k),
             (const char *)values + (size_t)(origin < 0 ? ~origin : origin) * size, size);
  if (origin < 0)
    negate((void *)B->values, B->flags, 2 * k + 1);
}

static inline void place(spmv_matrix *B, int64_t k, int64_t column, const struct walk *from,
                         bool conjugate) {
  int64_t origin = conjugate && (B->flags & SPMV_COMPLEX) ? ~from->entry : from->entry;
  ((int32_t *)B->columns)[k] = (int32_t)column;
  fetch_value(B, k, from->matrix->values, origin);
  if (B->origin)
    ((int64_t *)B->origin)[k] = origin;
}

/* The second half of a counting sort: next[i] is where row i's next entry goes. */
static void place_entries(spmv_matrix *B, const spmv_matrix *A, int64_t op, int64_t *next) {
  bool conjugate = op == OP_ADJOINT;
  for (struct walk w = walk_start(A); walk_next(&w);) {
    int64_t row = op ? w.column : w.row, column = op ? w.row : w.column;
    place(B, next[row]++, column, &w, conjugate);
    if (!(A->flags & MIRROR_FLAGS) || row == column)
      continue;
    int64_t k = next[column]++;
    place(B, k, row, &w, conjugate != ((A->flags & SPMV_HERMITIAN) != 0));
    for (int c = 0; (A->flags & MATRIX_SKEW) && c < components(A->flags); c++)
      negate((void *)B->values, B->flags, k * components(A->flags) + c);
  }
}

/* Leaves the start of each row in next[0..rows]. */
static void count_rows(const spmv_matrix *A, int64_t op, int64_t rows, int64_t *next) {
  for (struct walk w = walk_start(A); walk_next(&w);) {
    next[(op ? w.column : w.row) + 1]++;
    if ((A->flags & MIRROR_FLAGS) && w.row != w.column)
      next[(op ? w.row : w.column) + 1]++;
  }
  for (int64_t i = 0; i < rows; i++)
    next[i + 1] += next[i];
}

spmv_matrix *matrix_to_csr(const spmv_matrix *A, int64_t op, bool keep_origin) {
  if (matrix_is_csr(A, op))
    return op == OP_NONE ? matrix_retain(A) : view_transpose(A);
  int64_t rows = op ? A->cols : A->rows;
  int64_t *next = allocate_zeroed(rows + 1, sizeof *next);
  if (!next)
    return NULL;
  count_rows(A, op, rows, next);
  spmv_matrix *B = matrix_allocate(rows, op ? A->rows : A->cols, next[rows], A->flags);
  if (B && keep_origin)
    B->origin = B->owned[3] = allocate(B->entries, sizeof *B->origin);
  if (B && (B->origin || !keep_origin)) {
    for (int64_t i = 0; i <= rows; i++)
      set_row_begin(B, i, next[i]);
    place_entries(B, A, op, next);
    carry_spaces(B, A);
    B->mirrored =
        A->flags & (A->flags & SPMV_COMPLEX ? SPMV_SYMMETRIC : SPMV_SYMMETRIC | SPMV_HERMITIAN);
  } else {
    spmv_matrix_free(B);
    B = NULL;
  }
  free(next);
  return B;
}

struct refill {
  spmv_matrix *copy;
  const void *values;
};

static void refill_range(void *context, int64_t begin, int64_t end, int thread) {
  const struct refill *on = context;
  (void)thread;
  for (int64_t k = begin; k < end; k++)
    fetch_value(on->copy, k, on->values, on->copy->origin[k]);
}

void matrix_refill(spmv_matrix *copy, const void *values, int threads) {
  parallel_ranges(copy->entries, threads, refill_range, &(struct refill){copy, values});
}

spmv_status matrix_follow(spmv_matrix **csr, const spmv_matrix *given, int64_t op, bool keep_origin,
                          int64_t threads) {
  if (!matrix_is_csr(given, op) && (*csr)->origin) {
    matrix_refill(*csr, given->values, threads_for_pass(threads, (*csr)->entries));
    return SPMV_OK;
  }
  spmv_matrix *next = matrix_to_csr(given, op, keep_origin);
  if (!next)
    return SPMV_ERROR_MEMORY;
  spmv_matrix_free(*csr);
  *csr = next;
  return SPMV_OK;
}

struct sorted_entry {
  int64_t column, position;
  char value[16];
};

static int by_column(const void *left, const void *right) {
  const struct sorted_entry *a = left, *b = right;
  if (a->column != b->column)
    return a->column < b->column ? -1 : 1;
  return a->position < b->position ? -1 : 1;
}

/* A short row is sorted by counting, for each entry, those that come before it. That has no branch
 * to mispredict, and makes vector code. */
enum { LONGEST_COUNTED = 96 };

static void sort_short_row(int32_t *columns, char *values, int length, size_t size) {
  int32_t old_columns[LONGEST_COUNTED];
  char old_values[LONGEST_COUNTED * sizeof(double[2])];
  uint8_t repeats[LONGEST_COUNTED] = {0};
  memcpy(old_columns, columns, (size_t)length * sizeof *columns);
  memcpy(old_values, values, (size_t)length * size);
  for (int j = 0; j < length; j++) {
    int place = 0;
#pragma omp simd reduction(+ : place)
    for (int other = 0; other < length; other++)
      place += old_columns[other] < old_columns[j];
    place += repeats[place]++;
    columns[place] = old_columns[j];
    copy_value(values + (size_t)place * size, old_values + (size_t)j * size, size);
  }
}

static bool sort_long_row(int32_t *columns, char *values, int64_t length, size_t size) {
  struct sorted_entry *row = allocate(length, sizeof *row);
  if (!row)
    return false;
  for (int64_t j = 0; j < length; j++) {
    row[j] = (struct sorted_entry){.column = columns[j], .position = j};
    copy_value(row[j].value, values + (size_t)j * size, size);
  }
  qsort(row, (size_t)length, sizeof *row, by_column);
  for (int64_t j = 0; j < length; j++) {
    columns[j] = (int32_t)row[j].column;
    copy_value(values + (size_t)j * size, row[j].value, size);
  }
  free(row);
  return true;
}

struct sorting {
  spmv_matrix *matrix;
  atomic_bool failed;
};

static void sort_range(void *context, int64_t first, int64_t end, int thread) {
  struct sorting *on = context;
  const spmv_matrix *A = on->matrix;
  (void)thread;
  for (int64_t i = first; i < end; i++) {
    int64_t begin = row_begin(A, i), length = row_length(A, i), ordered = 1;
    int32_t *columns = (int32_t *)A->columns + begin;
    char *values = (char *)value_of(A, begin);
    while (ordered < length && columns[ordered - 1] <= columns[ordered])
      ordered++;
    if (ordered >= length)
      continue;
    if (length <= LONGEST_COUNTED)
      sort_short_row(columns, values, (int)length, value_size(A->flags));
    else if (!sort_long_row(columns, values, length, value_size(A->flags)))
      on->failed = true;
  }
}

spmv_status matrix_sort_rows(spmv_matrix *A, int threads) {
  struct sorting on = {A};
  parallel_ranges(A->rows, threads, sort_range, &on);
  return on.failed ? FAIL(SPMV_ERROR_MEMORY, "there is not enough memory to sort a row") : SPMV_OK;
}
