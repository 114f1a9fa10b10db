#include "matrix/multiply.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "matrix/sample.h"

#include <inttypes.h>

/* ---- Rows that repeat the one before ---- */

/* 0 or 1, if row i's columns are those of the row before plus that; or else NEW_ROW. */
static inline int shift_of_row(const spmv_matrix *M, int64_t i) {
  const int64_t begin = row_begin(M, i), length = row_length(M, i);
  if (i == 0 || length == 0 || length != row_length(M, i - 1))
    return NEW_ROW;
  const int64_t shift = column_of(M, begin) - column_of(M, begin - length);
  int64_t differs = shift & ~1;
  for (int64_t k = begin + 1, end = differs ? k : begin + length; k < end; k++)
    differs |= column_of(M, k) - column_of(M, k - length) - shift;
  return differs ? NEW_ROW : (int)shift;
}

INLINE void find_shifts(const spmv_matrix *A, const spmv_matrix *B, const struct multiplication *on,
                        int64_t first, int64_t end) {
  (void)A;
  for (int64_t j = first; j < end; j++)
    on->shifts[on->A->rows + j] = (int8_t)shift_of_row(B, j);
}

static void find_shifts_of_B(void *context, int64_t first, int64_t end, int thread) {
  const struct multiplication *on = context;
  (void)thread;
  WITH_INDICES(find_shifts, on, first, end);
}

static inline int shift_of_product(const spmv_matrix *A, const int8_t *shifts_of_B, int64_t i) {
  const int shift = shift_of_row(A, i);
  bool follows = true;
  for (int64_t k = row_begin(A, i); shift == 1 && k < row_begin(A, i + 1); k++)
    follows &= shifts_of_B[column_of(A, k)] == 1;
  return follows ? shift : NEW_ROW;
}

/* ---- Counting the entries ---- */

struct counting {
  const spmv_matrix *A, *B;
  struct accumulators
      *accumulators; /* Each cell is one more than the last row that had its column. */
  int8_t *shifts;
  int32_t *lengths;
  int64_t most;
  _Atomic int64_t total;
};

/* It stops once the rows so far are too many for the memory. */
INLINE void count_rows(const spmv_matrix *A, const spmv_matrix *B, struct counting *on,
                       int64_t first, int64_t end, int thread) {
  enum { REPORTED = 1 << 20 };
  int32_t *seen = accumulator_of(on->accumulators, thread).cells;
  int64_t total = 0;
  for (int64_t i = first; i < end; i++) {
    const int shift = i > first ? shift_of_product(A, on->shifts + on->A->rows, i) : NEW_ROW;
    int32_t length = shift == NEW_ROW ? 0 : on->lengths[i - 1];
    on->shifts[i] = (int8_t)shift;
    for (int64_t k = row_begin(A, i), last = shift == NEW_ROW ? row_begin(A, i + 1) : k; k < last;
         k++) {
      fetch_ahead(A, B, k, 0);
      for (int64_t n = row_begin(B, column_of(A, k)), stop = row_begin(B, column_of(A, k) + 1);
           n < stop; n++) {
        const int64_t j = column_of(B, n);
        length += seen[j] != i + 1;
        seen[j] = (int32_t)(i + 1);
      }
    }
    total += on->lengths[i] = length;
    if (total < REPORTED && i + 1 < end)
      continue;
    if ((on->total += total) > on->most)
      return;
    total = 0;
  }
}

static void count_range(void *context, int64_t first, int64_t end, int thread) {
  struct counting *on = context;
  WITH_INDICES(count_rows, on, first, end, thread);
}

/* A row of the product has at least the columns of each row of B that it takes. Such a row is
 * counted only as far as its columns rise, since they may be repeated. */
static int64_t fewest_entries(const spmv_matrix *A, const spmv_matrix *B) {
  int32_t *rising = allocate(B->rows, sizeof *rising);
  int64_t total = 0;
  for (int64_t j = 0; rising && j < B->rows; j++) {
    rising[j] = 0;
    for (int64_t k = row_begin(B, j), last = -1; k < row_begin(B, j + 1);
         last = larger(last, column_of(B, k++)))
      rising[j] += column_of(B, k) > last;
  }
  for (int64_t i = 0; rising && i < A->rows; i++) {
    int64_t longest = 0;
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      longest = larger(longest, rising[column_of(A, k)]);
    total += longest;
  }
  free(rising);
  return total;
}

static spmv_status allocate_product(struct multiplication *on, int32_t *lengths, int threads) {
  const spmv_matrix *A = on->A, *B = on->B;
  const double entry_bytes = (double)(sizeof(int32_t) + value_size(A->flags)),
               unchecked_bytes = 1 << 28,
               most_bytes = (double)A->entries * (double)B->longest * entry_bytes;
  const double limit =
      most_bytes < unchecked_bytes ? unchecked_bytes : memory_limit() - csr_bytes(A);
  struct counting counting = {A,          B,       &on->accumulators,
                              on->shifts, lengths, (int64_t)(limit / entry_bytes)};
  const int64_t fewest = most_bytes > limit ? fewest_entries(A, B) : 0;
  parallel_ranges(B->rows, threads, find_shifts_of_B, on);
  if (fewest <= counting.most)
    parallel_ranges(A->rows, threads, count_range, &counting);
  const int64_t entries = larger(fewest, counting.total);
  if (entries > counting.most)
    return FAIL(SPMV_ERROR_MEMORY,
                "the product has at least %" PRId64
                " entries, which need %.0f MB, and there are only %.0f MB of memory",
                entries, (double)entries * entry_bytes / 1e6, limit / 1e6);
  if (!(on->C = matrix_allocate(A->rows, B->cols, entries, A->flags)))
    return SPMV_ERROR_MEMORY;
  set_row_begin(on->C, 0, 0);
  for (int64_t i = 0, k = 0; i < A->rows; i++)
    set_row_begin(on->C, i + 1, k += lengths[i]);
  return SPMV_OK;
}

/* ---- The whole ---- */

/* The multiplications are estimated from a sample of A's entries. */
static int threads_for_product(const spmv_matrix *A, const spmv_matrix *B, int wanted) {
  const int64_t samples = smaller(A->entries, 64);
  int64_t lengths = 0;
  for (int64_t s = 0; s < samples; s++)
    lengths += 1 + row_length(B, column_of(A, sample_position(A->entries, samples, s)));
  return threads_to_accumulate(wanted, B->cols, 4 * (A->entries * (lengths / larger(samples, 1))));
}

spmv_matrix *matrix_multiply(const spmv_matrix *A, const spmv_matrix *B, int threads) {
  struct multiplication on = {A, B};
  threads = threads_for_product(A, B, threads);
  int32_t *lengths = allocate(A->rows, sizeof *lengths);
  on.shifts = lengths ? allocate(A->rows + B->rows, sizeof *on.shifts) : NULL;
  if (on.shifts && !accumulators_open(&on.accumulators, threads, B->cols, value_size(A->flags)) &&
      !allocate_product(&on, lengths, threads)) {
    memset(on.accumulators.cleared, 0, (size_t)threads * sizeof *on.accumulators.cleared);
    parallel_ranges(A->rows, threads, multipliers[A->flags & TYPE_FLAGS]->fill, &on);
  }
  accumulators_free(&on.accumulators);
  free(on.shifts);
  free(lengths);
  return on.C;
}

spmv_status matrix_multiply_again(const spmv_matrix *A, const spmv_matrix *B, spmv_matrix *C,
                                  int threads) {
  struct multiplication on = {A, B, C};
  threads = threads_for_product(A, B, threads);
  const spmv_status status = accumulators_open(&on.accumulators, threads, B->cols, sizeof(int64_t));
  if (!status)
    parallel_ranges(A->rows, threads, multipliers[A->flags & TYPE_FLAGS]->refill, &on);
  accumulators_free(&on.accumulators);
  return on.misfits ? FAIL(SPMV_ERROR_MATRIX, "A B has an entry where C has none, so a pattern has "
                                              "changed; call spmv_matrix_multiply")
                    : status;
}
