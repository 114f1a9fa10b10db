#include "matrix/convert.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/threads/parallel.h"
#include "matrix/sort.h"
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

/* ---- A counting sort of the entries by row ----
 * Each thread has a stretch of the entries, and its own position in each row. */

struct conversion {
  const spmv_matrix *from;
  spmv_matrix *to;
  int64_t op, rows, stretches;
  int64_t *next; /* for each stretch: how many entries it has in each row, then where they go */
};

static struct walk walk_stretch(const struct conversion *on, int64_t stretch, int64_t *end) {
  *end = share_begin(on->from->entries, on->stretches, stretch + 1);
  return walk_from(on->from, share_begin(on->from->entries, on->stretches, stretch));
}

/* If the rows of the result are the minor indices of a whole matrix, this returns those. */
static const int32_t *transposed_rows(const struct conversion *on) {
  const spmv_matrix *A = on->from;
  if (!A->offsets || (A->flags & (MIRROR_FLAGS | SPMV_INDICES_64 | SPMV_ONE_BASED)) ||
      (A->format == FORMAT_CSR) != (on->op != OP_NONE))
    return NULL;
  return A->format == FORMAT_CSR ? A->columns : A->row_indices;
}

static void count_stretch(void *context, int64_t stretch, int thread) {
  const struct conversion on = *(const struct conversion *)context;
  const int32_t *rows = transposed_rows(&on);
  int64_t *count = memset(on.next + stretch * on.rows, 0, (size_t)on.rows * sizeof *count), end = 0;
  struct walk w = walk_stretch(&on, stretch, &end);
  (void)thread;
  for (int64_t k = w.entry + 1; rows && k < end; k++)
    count[rows[k]]++;
  while (!rows && walk_next(&w) && w.entry < end) {
    count[on.op ? w.column : w.row]++;
    if ((on.from->flags & MIRROR_FLAGS) && w.row != w.column)
      count[on.op ? w.row : w.column]++;
  }
}

static inline void place(spmv_matrix *B, int64_t k, int64_t column, const struct walk *from,
                         bool conjugate) {
  int64_t origin = conjugate && (B->flags & SPMV_COMPLEX) ? ~from->entry : from->entry;
  ((int32_t *)B->columns)[k] = (int32_t)column;
  fetch_value(B, k, from->matrix->values, origin);
  if (B->origin)
    ((int64_t *)B->origin)[k] = origin;
}

static void place_any(const struct conversion *on, int64_t *next, struct walk w, int64_t end) {
  const unsigned flags = on->from->flags;
  const bool conjugate = on->op == OP_ADJOINT;
  while (walk_next(&w) && w.entry < end) {
    const int64_t row = on->op ? w.column : w.row, column = on->op ? w.row : w.column;
    place(on->to, next[row]++, column, &w, conjugate);
    if (!(flags & MIRROR_FLAGS) || row == column)
      continue;
    const int64_t k = next[column]++;
    place(on->to, k, row, &w, conjugate != ((flags & SPMV_HERMITIAN) != 0));
    for (int c = 0; (flags & MATRIX_SKEW) && c < components(flags); c++)
      negate((void *)on->to->values, flags, k * components(flags) + c);
  }
}

/* This is place_any for a plain transpose. Each entry goes to two cache lines that are far from the
 * last one's, so those are fetched some entries ahead. */
INLINE void place_transposed(const struct conversion *on, int64_t *next, struct walk w, int64_t end,
                             size_t size) {
  enum { AHEAD = 16 };
  const spmv_matrix from = arrays_of(on->from);
  const int32_t *rows = transposed_rows(on);
  int32_t *columns = (int32_t *)on->to->columns;
  int64_t *origin = (int64_t *)on->to->origin;
  char *values = (char *)on->to->values;
  for (int64_t k = w.entry + 1, line = w.line + 1; k < end; line++)
    for (const int64_t line_end = smaller(row_begin(&from, line + 1), end); k < line_end; k++) {
      const int64_t later = next[rows[smaller(k + AHEAD, end - 1)]], to = next[rows[k]]++;
      __builtin_prefetch(columns + later, 1);
      __builtin_prefetch(values + (size_t)later * size, 1);
      columns[to] = (int32_t)line;
      memcpy(values + (size_t)to * size, (const char *)from.values + (size_t)k * size, size);
      if (origin)
        origin[to] = k;
    }
}

static void place_stretch(void *context, int64_t stretch, int thread) {
  const struct conversion *on = context;
  int64_t *next = on->next + stretch * on->rows, end = 0;
  const struct walk w = walk_stretch(on, stretch, &end);
  const size_t size = value_size(on->from->flags);
  (void)thread;
  if (!transposed_rows(on) || (on->op == OP_ADJOINT && (on->from->flags & SPMV_COMPLEX)))
    place_any(on, next, w, end);
  else if (size == 8)
    place_transposed(on, next, w, end, 8);
  else if (size == 4)
    place_transposed(on, next, w, end, 4);
  else
    place_transposed(on, next, w, end, 16);
}

/* Turns the counts into positions, and returns the number of entries. */
static int64_t add_up_counts(const struct conversion *on) {
  int64_t total = 0;
  for (int64_t i = 0; i < on->rows; i++)
    for (int64_t *next = on->next + i; next < on->next + on->stretches * on->rows;
         next += on->rows) {
      const int64_t count = *next;
      *next = total;
      total += count;
    }
  return total;
}

spmv_matrix *matrix_to_csr_on(const spmv_matrix *A, int64_t op, bool keep_origin,
                              int64_t most_threads) {
  if (matrix_is_csr(A, op))
    return op == OP_NONE ? matrix_retain(A) : view_transpose(A);
  /* A thread's counts must cost much less, in time and in memory, than its entries do. */
  enum { LEAST_ENTRIES_PER_COUNT = 2 };
  const int64_t rows = op ? A->cols : A->rows;
  const int threads = (int)clamp(A->entries / (LEAST_ENTRIES_PER_COUNT * (rows + 1)), 1,
                                 threads_for_pass(most_threads, A->entries));
  struct conversion on = {A, NULL, op, rows, threads, allocate(threads * rows, sizeof *on.next)};
  if (!on.next)
    return NULL;
  parallel_for(threads, threads, count_stretch, &on);
  spmv_matrix *B = on.to =
      matrix_allocate(rows, op ? A->rows : A->cols, add_up_counts(&on), A->flags);
  if (B && keep_origin)
    B->origin = B->owned[3] = allocate(B->entries, sizeof *B->origin);
  if (B && (B->origin || !keep_origin)) {
    for (int64_t i = 0; i <= rows; i++)
      set_row_begin(B, i, i < rows ? on.next[i] : B->entries);
    parallel_for(threads, threads, place_stretch, &on);
    carry_spaces(B, A);
    B->mirrored =
        A->flags & (A->flags & SPMV_COMPLEX ? SPMV_SYMMETRIC : SPMV_SYMMETRIC | SPMV_HERMITIAN);
  } else {
    spmv_matrix_free(B);
    B = NULL;
  }
  free(on.next);
  return B;
}

/* ---- New values ---- */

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
  spmv_matrix *next = matrix_to_csr_on(given, op, keep_origin, threads);
  if (!next)
    return SPMV_ERROR_MEMORY;
  spmv_matrix_free(*csr);
  *csr = next;
  return SPMV_OK;
}

/* ---- Sorting rows ---- */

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

enum { LONGEST_COUNTED = 12 * COUNTED_AT_ONCE };

static void sort_short_row(int32_t *columns, char *values, int length, size_t size) {
  int32_t old_columns[LONGEST_COUNTED], smaller_ones[LONGEST_COUNTED];
  char old_values[LONGEST_COUNTED * sizeof(double[2])];
  uint8_t repeats[LONGEST_COUNTED] = {0};
  memcpy(old_columns, columns, (size_t)length * sizeof *columns);
  memcpy(old_values, values, (size_t)length * size);
  count_smaller(smaller_ones, old_columns, length);
  for (int j = 0; j < length; j++) {
    const int place = smaller_ones[j] + repeats[smaller_ones[j]]++;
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
