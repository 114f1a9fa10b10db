/* Sparse times sparse, by Gustavson's method. Each element is summed in the order of A's row, so
 * the result does not depend on the number of threads. */
#ifndef SPMV_MATRIX_MULTIPLY_H
#define SPMV_MATRIX_MULTIPLY_H

#include "matrix/accumulator.h"
#include "matrix/matrix.h"

/* A and B are general CSR of one type, and fit. Returns A B with sorted columns, or NULL on
 * failure. */
spmv_matrix *matrix_multiply(const spmv_matrix *A, const spmv_matrix *B, int threads);

/* Overwrites C's values with those of A B. It fails if that has an entry where C has none. */
spmv_status matrix_multiply_again(const spmv_matrix *A, const spmv_matrix *B, spmv_matrix *C,
                                  int threads);

/* ---- The arithmetic. The build includes multiply_of_type.h once for each type of value. ---- */

enum { NEW_ROW = -1 };

struct multiplication {
  const spmv_matrix *A, *B;
  spmv_matrix *C;
  struct accumulators accumulators;
  atomic_bool misfits;

  /* On a grid, or within a node of a mesh, a row has the columns of the one before plus 1 or 0, so
   * they need not be found or sorted. This is that shift, or NEW_ROW, for each row of C and then of
   * B. */
  int8_t *shifts;
};

/* Each is a range_body over the rows. The first fills in columns and values, and the second only
 * values. */
struct multiplier {
  void (*fill)(void *multiplication, int64_t first, int64_t end, int thread);
  void (*refill)(void *multiplication, int64_t first, int64_t end, int thread);
};

extern const struct multiplier *const multipliers[4];

/* The rows of B that A's next entries name are scattered, so they are fetched this far ahead. A row
 * of a mesh has about 16 entries, which may begin anywhere in a cache line. */
INLINE void fetch_ahead(const spmv_matrix *A, const spmv_matrix *B, int64_t k, size_t value_bytes) {
  enum { AHEAD = 8 };
  if (k + 2 * (int64_t)AHEAD >= A->entries)
    return;
  const size_t next = (size_t)row_begin(B, column_of(A, k + AHEAD));
  __builtin_prefetch((const char *)B->offsets +
                     (size_t)column_of(A, k + 2 * (int64_t)AHEAD) * offset_size(B->flags));
  for (size_t at = 0; at <= 64; at += 64)
    __builtin_prefetch((const char *)B->columns + next * index_size(B->flags) + at);
  for (size_t at = 0; value_bytes && at <= 128; at += 64)
    __builtin_prefetch((const char *)B->values + next * value_bytes + at);
}

/* Calls a function whose first arguments are A and B, with the usual indices as a case of its own.
 */
#define WITH_INDICES(function, on, ...)                                                            \
  do {                                                                                             \
    spmv_matrix left = arrays_of((on)->A), right = arrays_of((on)->B);                             \
    left.entries = (on)->A->entries;                                                               \
    right.entries = (on)->B->entries;                                                              \
    if ((left.flags | right.flags) & (SPMV_OFFSETS_64 | SPMV_INDICES_64 | SPMV_ONE_BASED)) {       \
      function(&left, &right, on, __VA_ARGS__);                                                    \
    } else {                                                                                       \
      left.flags = right.flags = 0;                                                                \
      function(&left, &right, on, __VA_ARGS__);                                                    \
    }                                                                                              \
  } while (0)

#endif
