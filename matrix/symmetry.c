#include "matrix/symmetry.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/threads/parallel.h"
#include "matrix/convert.h"
#include "matrix/number.h"

#include <inttypes.h>
#include <math.h>

/* What the passes over a matrix share. It owns `largest`. */
struct comparison {
  const spmv_matrix *matrix;
  double *largest; /* the largest magnitude in each row; NULL if mirror images must be exact */
  bool upper;      /* whether the pass is over the upper triangle, or else the lower */
  atomic_bool unsorted;
  _Atomic int64_t unmatched; /* the entries of the other triangle that no entry led to */
  _Atomic int64_t culprit;   /* the first entry that differs from its mirror image, or INT64_MAX */
};

/* The first entry of a row whose column is not less than `column`. The search has no branches to
 * mispredict. */
static int64_t find_entry(const spmv_matrix *A, int64_t row, int64_t column) {
  int64_t first = row_begin(A, row), count = row_length(A, row);
  for (; count > 1; count -= count / 2)
    first += column_of(A, first + count / 2 - 1) < column ? count / 2 : 0;
  return first + (count && column_of(A, first) < column);
}

/* The sum of the entries that are stored for one element. */
static double complex element(const spmv_matrix *A, int64_t row, int64_t column) {
  double complex sum = 0;
  for (int64_t k = find_entry(A, row, column);
       k < row_begin(A, row + 1) && column_of(A, k) == column; k++)
    sum += number_at(A->values, A->flags, k);
  return sum;
}

static void survey_rows(void *context, int64_t first, int64_t end, int thread) {
  struct comparison *on = context;
  const spmv_matrix *A = on->matrix;
  bool unsorted = false;
  (void)thread;
  for (int64_t i = first; i < end && !unsorted; i++) {
    const int64_t begin = row_begin(A, i), last = row_begin(A, i + 1);
    double largest = 0;
    for (int64_t k = begin + 1; k < last; k++)
      unsorted |= column_of(A, k) < column_of(A, k - 1);
    for (int64_t k = begin; on->largest && k < last; k++) {
      const double size = magnitude_of(number_at(A->values, A->flags, k));
      largest = size > largest ? size : largest;
    }
    if (on->largest)
      on->largest[i] = largest;
  }
  if (unsorted)
    on->unsorted = true;
}

static bool is_near_mirror(const struct comparison *on, int64_t row, int64_t column) {
  const spmv_matrix *A = on->matrix;
  const double complex value = element(A, row, column), mirror = conj(element(A, column, row));
  const double gap = cabs(value - mirror);
  return value == mirror ||
         (isfinite(gap) &&
          gap <= symmetry_tolerance(A->flags) * fmax(on->largest[row], on->largest[column]));
}

/* The quick test, which nearly all real pairs pass. `largest` is that of entry k's row, or NULL. */
static inline bool are_surely_mirrors(const spmv_matrix *A, int64_t k, int64_t mirror,
                                      const double *largest) {
  if (!largest)
    return same_value(value_of(A, k), value_of(A, mirror), value_size(A->flags));
  const double gap = real_at(A->values, A->flags, k) - real_at(A->values, A->flags, mirror);
  return !(A->flags & SPMV_COMPLEX) && fabs(gap) < symmetry_tolerance(A->flags) * *largest;
}

static inline bool is_only_entry(const spmv_matrix *A, int64_t k, int64_t row, int64_t column) {
  const int64_t begin = row_begin(A, row), end = row_begin(A, row + 1);
  return k >= begin && k < end && column_of(A, k) == column &&
         (k == begin || column_of(A, k - 1) != column) &&
         (k + 1 == end || column_of(A, k + 1) != column);
}

/* Mirror images are scattered over memory. So entries are compared in batches, and each step is
 * taken for a whole batch while the next step's data is fetched. */
enum { BATCH = 128 };

struct pair {
  int64_t entry, mirror;
  int32_t row, column;
};

static void note_culprit(struct comparison *on, int64_t k) {
  for (int64_t known = on->culprit;
       k < known && !atomic_compare_exchange_weak(&on->culprit, &known, k);)
    ;
}

/* Returns the number of entries in the other triangle that were matched. */
static int64_t compare_batch(struct comparison *on, struct pair *pairs, int count) {
  const spmv_matrix view = arrays_of(on->matrix), *A = &view;
  int64_t matched = 0, place = 0;
  for (const struct pair *p = pairs; p < pairs + count; p++) {
    const int64_t begin = row_begin(A, p->column), length = row_length(A, p->column);
    for (int half = 0; half <= 2; half++)
      __builtin_prefetch((const char *)A->columns +
                         (begin + half * length / 2) * (int64_t)index_size(A->flags));
  }
  for (struct pair *p = pairs; p < pairs + count; p++) {
    const int64_t begin = row_begin(A, p->column);
    /* The rows of a dense block are alike, so a mirror often has the place that the last had. */
    if (place >= row_length(A, p->column) || column_of(A, begin + place) != p->row)
      place = find_entry(A, p->column, p->row) - begin;
    p->mirror = begin + place;
    __builtin_prefetch(value_of(A, p->mirror));
  }
  for (const struct pair *p = pairs; p < pairs + count; p++) {
    const double *largest = on->largest ? on->largest + p->row : NULL;
    const bool paired = is_only_entry(A, p->mirror, p->column, p->row) &&
                        is_only_entry(A, p->entry, p->row, p->column);
    matched += paired && p->row != p->column;
    if (paired && are_surely_mirrors(A, p->entry, p->mirror, largest))
      continue;
    const bool repeated =
        p->entry > row_begin(A, p->row) && column_of(A, p->entry - 1) == p->column;
    if (!largest || !(repeated || is_near_mirror(on, p->row, p->column)))
      note_culprit(on, p->entry);
  }
  return matched;
}

static void compare_rows(void *context, int64_t first, int64_t end, int thread) {
  struct comparison *on = context;
  const spmv_matrix *A = on->matrix;
  struct pair pairs[BATCH];
  int64_t unmatched = 0;
  int count = 0;
  (void)thread;
  for (int64_t i = first; i < end && row_begin(A, i) < on->culprit; i++) {
    const int64_t split = find_entry(A, i, i + 1), begin = on->upper ? split : row_begin(A, i),
                  last = on->upper ? row_begin(A, i + 1) : split;
    unmatched += row_length(A, i) - (last - begin);
    for (int64_t k = begin; k < last; k++) {
      pairs[count++] = (struct pair){k, 0, (int32_t)i, (int32_t)column_of(A, k)};
      if (count == BATCH) {
        unmatched -= compare_batch(on, pairs, count);
        count = 0;
      }
    }
  }
  on->unmatched += unmatched - compare_batch(on, pairs, count);
}

/* Mirror images are found by bisection. If A's rows are not sorted, this compares its transpose,
 * whose rows are. The caller frees that. */
static spmv_status compare(struct comparison *on, int threads, spmv_matrix **transpose) {
  const int64_t rows = on->matrix->rows;
  threads = threads_for_pass(threads, on->matrix->entries);
  parallel_ranges(rows, threads, survey_rows, on);
  if (on->unsorted) {
    if (!(on->matrix = *transpose = matrix_to_csr(on->matrix, OP_TRANSPOSE, false)))
      return SPMV_ERROR_MEMORY;
    parallel_ranges(rows, threads, survey_rows, on);
  }
  parallel_ranges(rows, threads, compare_rows, on);
  on->upper = on->largest && on->unmatched && on->culprit == INT64_MAX;
  if (on->upper)
    parallel_ranges(rows, threads, compare_rows, on);
  return SPMV_OK;
}

spmv_status prove_symmetry(const spmv_matrix *A, int threads, bool *symmetric) {
  struct comparison found = {A, .culprit = INT64_MAX};
  spmv_matrix *transpose = NULL;
  const spmv_status status = compare(&found, threads, &transpose);
  *symmetric = !status && found.culprit == INT64_MAX && found.unmatched == 0;
  spmv_matrix_free(transpose);
  return status;
}

static spmv_status name_pair(const spmv_matrix *A, int64_t k) {
  const int64_t row = row_of_entry(A, k), column = column_of(A, k);
  return FAIL(SPMV_ERROR_MATRIX,
              "the entries (%" PRId64 ", %" PRId64 ") and (%" PRId64 ", %" PRId64
              "), counting from 1, differ by %.3g%s, which is more than %g of the "
              "largest entry in their rows",
              row + 1, column + 1, column + 1, row + 1,
              cabs(element(A, row, column) - conj(element(A, column, row))),
              A->flags & SPMV_COMPLEX ? " once one is conjugated" : "",
              symmetry_tolerance(A->flags));
}

spmv_status check_near_symmetry(const spmv_matrix *A, int threads) {
  TRY(check_square("symmetry=assume", A->rows, A->cols));
  struct comparison found = {A, allocate(A->rows, sizeof *found.largest), .culprit = INT64_MAX};
  spmv_matrix *transpose = NULL;
  spmv_status status = found.largest ? compare(&found, threads, &transpose) : SPMV_ERROR_MEMORY;
  if (!status && found.culprit < INT64_MAX)
    status = name_pair(found.matrix, found.culprit);
  free(found.largest);
  spmv_matrix_free(transpose);
  return status;
}
