/* Sums multiples of sparse rows in an accumulator, for a file that the build includes once for each
 * type of value.
 *
 * The rows are short and scattered. So they are first copied, a fixed chunk at a time, into one
 * batch of terms that stays in the cache. One long loop then adds those to their cells. So there
 * are few ends of rows to mispredict, and four columns can be loaded before any store that they
 * might have to wait for. The terms are added in the order in which they came. */
#ifndef SPMV_MATRIX_TERMS_H
#define SPMV_MATRIX_TERMS_H

#include "matrix/accumulator.h"
#include "matrix/matrix.h"
#include "matrix/typed.h"

#include <string.h>

enum { BATCH_TERMS = 512, LONGEST_CHUNK = 8 };

/* The last chunk may begin just short of the end, and add_batch fills up after it. */
struct batch {
  int32_t columns[BATCH_TERMS + 2 * LONGEST_CHUNK];
  number values[BATCH_TERMS + 2 * LONGEST_CHUNK];
};

struct summing {
  struct accumulator row;
  struct batch *batch;
  int64_t terms, length; /* in the batch, and in the row's list */
};

INLINE void add_four(struct accumulator row, const struct batch *batch, int64_t k,
                     int64_t *length) {
  uint64_t low = 0, high = 0;
  memcpy(&low, batch->columns + k, sizeof low);
  memcpy(&high, batch->columns + k + 2, sizeof high);
  const uint64_t j[4] = {(uint32_t)low, low >> 32, (uint32_t)high, high >> 32};
  int64_t places[5] = {*length};
#pragma GCC unroll 4
  for (int n = 0; n < 4; n++) {
    places[n + 1] = places[n] + 1 - row.touched[j[n]];
    row.touched[j[n]] = true;
    ((number *)row.cells)[j[n]] += batch->values[k + n];
  }
#pragma GCC unroll 4
  for (int n = 0; n < 4; n++)
    row.list[places[n]] = (int32_t)j[n];
  *length = places[4];
}

/* The last four are filled up with zeros for a column that is already there. */
VECTORISED static int64_t add_batch(void *cells, bool *touched, int32_t *list, int64_t length,
                                    struct batch *batch, int64_t terms) {
  const int32_t present = batch->columns[0];
  for (int n = 0; n < 4; n++) {
    batch->columns[terms + n] = present;
    batch->values[terms + n] = 0;
  }
  for (int64_t k = 0; k < terms; k += 4)
    add_four((struct accumulator){cells, touched, list}, batch, k, &length);
  return length;
}

INLINE void empty_batch(struct summing *sum) {
  sum->length = add_batch(sum->row.cells, sum->row.touched, sum->row.list, sum->length, sum->batch,
                          sum->terms);
  sum->terms = 0;
}

INLINE void copy_terms(const struct summing *sum, number factor, const spmv_matrix *M, int64_t k,
                       int64_t count) {
  int32_t *columns = sum->batch->columns + sum->terms;
  number *values = sum->batch->values + sum->terms;
  const number *given = (const number *)M->values + k;
  if (M->flags & (SPMV_INDICES_64 | SPMV_ONE_BASED))
    for (int64_t n = 0; n < count; n++)
      columns[n] = (int32_t)column_of(M, k + n);
  else
    memcpy(columns, (const int32_t *)M->columns + k, (size_t)count * sizeof *columns);
#if !(FLAGS & 2) /* A complex product may call a function. */
#pragma omp simd
#endif
  for (int64_t n = 0; n < count; n++)
    values[n] = factor * given[n];
}

/* Adds `factor` times row i of M, which is general CSR. Its arrays may be the caller's, so nothing
 * is read past its entries. */
INLINE void add_terms(struct summing *sum, number factor, const spmv_matrix *M, int64_t i,
                      int chunk) {
  const int64_t end = row_begin(M, i + 1);
  int64_t k = row_begin(M, i);
  do {
    if (__builtin_expect(sum->terms >= BATCH_TERMS, false))
      empty_batch(sum);
    if (__builtin_expect(k + chunk <= M->entries, true))
      copy_terms(sum, factor, M, k, chunk);
    else if (k < end)
      copy_terms(sum, factor, M, k, end - k);
    sum->terms += smaller(chunk, end - k);
  } while ((k += chunk) < end);
}

/* Returns the length of the row's list. */
INLINE int64_t finish_sum(struct summing *sum) {
  if (sum->terms)
    empty_batch(sum);
  return sum->length;
}

#endif
