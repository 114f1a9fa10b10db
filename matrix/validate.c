/* Validates a caller's arrays before they become a matrix. Messages count rows, columns
 * and entries as the caller does. */
#include "base/error.h"
#include "base/memory.h"
#include "matrix/walk.h"

#include <inttypes.h>

enum { KNOWN_FLAGS = 2 * SPMV_DEVICE - 1 };

static spmv_status check_shape(const spmv_matrix *A) {
  if (A->flags & ~(unsigned)KNOWN_FLAGS)
    return FAIL(SPMV_ERROR_ARGUMENT, "the flags include unknown bits, 0x%x",
                A->flags & ~(unsigned)KNOWN_FLAGS);
  if ((A->flags & SPMV_SYMMETRIC) && (A->flags & SPMV_HERMITIAN))
    return FAIL(SPMV_ERROR_ARGUMENT, "SPMV_SYMMETRIC and SPMV_HERMITIAN cannot be combined");
  if (A->rows < 0 || A->cols < 0 || A->rows > MOST_ROWS || A->cols > MOST_ROWS)
    return FAIL(SPMV_ERROR_MATRIX,
                "a matrix cannot be %" PRId64 " x %" PRId64 ": each side must be in 0..%d", A->rows,
                A->cols, MOST_ROWS);
  if (A->entries < 0)
    return FAIL(SPMV_ERROR_MATRIX, "a matrix cannot have %" PRId64 " entries", A->entries);
  if ((A->flags & MIRROR_FLAGS) && A->rows != A->cols)
    return FAIL(SPMV_ERROR_MATRIX,
                "a symmetric or Hermitian matrix must be square, not %" PRId64 " x %" PRId64,
                A->rows, A->cols);
  return SPMV_OK;
}

static int64_t line_count(const spmv_matrix *A) {
  return A->format == FORMAT_CSR ? A->rows : A->cols;
}

/* Returns the most entries in a line, or -1 if any line ends before it begins. */
VECTORISED static int64_t longest_line(const spmv_matrix *A) {
  const int64_t lines = line_count(A);
  uint64_t longest = 0, signs = 0;
  uint32_t short_longest = 0, short_signs = 0;
  if (A->flags & SPMV_OFFSETS_64)
    for (const uint64_t *next = A->offsets, *end = next + lines; next < end; next++) {
      signs |= next[1] | (next[1] - *next);
      longest = next[1] - *next > longest ? next[1] - *next : longest;
    }
  else
    for (const uint32_t *next = A->offsets, *end = next + lines; next < end; next++) {
      short_signs |= next[1] | (next[1] - *next);
      short_longest = next[1] - *next > short_longest ? next[1] - *next : short_longest;
    }
  return signs >> 63 || short_signs >> 31 ? -1 : (int64_t)(longest | short_longest);
}

/* Also finds the number of entries and the longest line. */
static spmv_status check_offsets(spmv_matrix *A) {
  int base = index_base(A->flags);
  size_t size = offset_size(A->flags);
  int64_t previous = integer_at(A->offsets, size, 0);
  if (previous != base)
    return FAIL(SPMV_ERROR_MATRIX,
                "the first offset is %" PRId64 ", and must be %d %s SPMV_ONE_BASED", previous, base,
                base ? "with" : "without");
  A->longest = longest_line(A);
  for (int64_t i = 0; A->longest < 0; i++) {
    int64_t next = integer_at(A->offsets, size, i + 1);
    if (next < previous)
      return FAIL(SPMV_ERROR_MATRIX,
                  "%s %" PRId64 " ends at offset %" PRId64 ", before it begins at %" PRId64,
                  A->format == FORMAT_CSR ? "row" : "column", i + base, next, previous);
    previous = next;
  }
  A->entries = integer_at(A->offsets, size, line_count(A)) - base;
  return SPMV_OK;
}

/* The first position whose index is outside base <= index < base + count, or -1. The common case
 * is a loop without branches, which runs at the speed of memory. */
VECTORISED static int64_t first_outside(const spmv_matrix *A, const void *indices, int64_t count) {
  uint32_t base = (uint32_t)index_base(A->flags), outside = 0;
  if (A->flags & SPMV_INDICES_64)
    for (int64_t k = 0; k < A->entries; k++)
      outside |= ((const uint64_t *)indices)[k] - base >= (uint64_t)count;
  else
    for (int64_t k = 0; k < A->entries; k++)
      outside |= ((const uint32_t *)indices)[k] - base >= (uint32_t)count;
  for (int64_t k = 0; outside && k < A->entries; k++) {
    int64_t index = integer_at(indices, index_size(A->flags), k);
    if (index < base || index >= count + base)
      return k;
  }
  return -1;
}

static spmv_status check_indices(const spmv_matrix *A, const void *indices, int64_t count,
                                 const char *name) {
  if (!indices)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the matrix has %" PRId64 " entries, but its %s indices are NULL", A->entries,
                name);
  int64_t k = first_outside(A, indices, count);
  if (k < 0)
    return SPMV_OK;
  static const char *const places[] = {
      [FORMAT_CSR] = "row", [FORMAT_CSC] = "column", [FORMAT_COO] = "entry"};
  int base = index_base(A->flags);
  int64_t place = A->offsets ? 0 : k;
  while (A->offsets && row_begin(A, place + 1) <= k)
    place++;
  return FAIL(SPMV_ERROR_MATRIX, "%s %" PRId64 ": %s %" PRId64 " is outside %d..%" PRId64,
              places[A->format], place + base, name, integer_at(indices, index_size(A->flags), k),
              base, count - 1 + base);
}

static spmv_status check_one_triangle(const spmv_matrix *A) {
  struct walk first = {0};
  int base = index_base(A->flags);
  for (struct walk w = walk_start(A); walk_next(&w);) {
    if (first.row == first.column)
      first = w;
    if (w.row != w.column && (w.row < w.column) != (first.row < first.column))
      return FAIL(SPMV_ERROR_MATRIX,
                  "the matrix has entries in both triangles, (%" PRId64 ", %" PRId64
                  ") and (%" PRId64 ", %" PRId64 "), but %s means that only one is stored",
                  first.row + base, first.column + base, w.row + base, w.column + base,
                  A->flags & SPMV_HERMITIAN ? "SPMV_HERMITIAN" : "SPMV_SYMMETRIC");
  }
  return SPMV_OK;
}

static spmv_status check_entries(const spmv_matrix *A) {
  if (A->entries == 0)
    return SPMV_OK;
  if (!A->values)
    return FAIL(SPMV_ERROR_ARGUMENT, "the matrix has %" PRId64 " entries, but its values are NULL",
                A->entries);
  if (A->format != FORMAT_CSR)
    TRY(check_indices(A, A->row_indices, A->rows, "row"));
  if (A->format != FORMAT_CSC)
    TRY(check_indices(A, A->columns, A->cols, "column"));
  return A->flags & MIRROR_FLAGS ? check_one_triangle(A) : SPMV_OK;
}

/* NULL offsets stand for a matrix with no entries. */
static spmv_status supply_offsets(spmv_matrix *A) {
  if (line_count(A) > 0 && (A->row_indices || A->columns || A->values))
    return FAIL(SPMV_ERROR_ARGUMENT,
                "the offsets are NULL, which only an empty matrix with no other arrays may have");
  size_t size = offset_size(A->flags);
  A->offsets = A->owned[0] = allocate_zeroed(line_count(A) + 1, size);
  if (!A->offsets)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; index_base(A->flags) && i <= line_count(A); i++)
    if (size == 8)
      ((int64_t *)A->owned[0])[i] = 1;
    else
      ((int32_t *)A->owned[0])[i] = 1;
  return SPMV_OK;
}

static spmv_status copy_arrays(spmv_matrix *A) {
  const void **arrays[] = {&A->offsets, &A->row_indices, &A->columns, &A->values};
  size_t sizes[] = {offset_size(A->flags), index_size(A->flags), index_size(A->flags),
                    value_size(A->flags)};
  for (int i = 0; i < COUNT_OF(arrays); i++)
    if (*arrays[i] && !A->owned[i]) {
      *arrays[i] = A->owned[i] =
          allocate_copy(*arrays[i], i ? A->entries : line_count(A) + 1, sizes[i]);
      if (!A->owned[i])
        return SPMV_ERROR_MEMORY;
    }
  return SPMV_OK;
}

/* Replaces array i by a copy on the host, if it lies on a GPU. An empty one is never read. */
static spmv_status fetch(spmv_matrix *A, const void **array, int i, int64_t bytes,
                         array_reader *read) {
  if (!(A->flags & SPMV_DEVICE) || !*array)
    return SPMV_OK;
  if (bytes)
    TRY(read(*array, bytes, &A->owned[i]));
  A->device_arrays[i] = A->flags & SPMV_COPY ? NULL : *array;
  *array = A->owned[i];
  return SPMV_OK;
}

static spmv_status validate(spmv_matrix *A, array_reader *read) {
  TRY(check_shape(A));
  TRY(fetch(A, &A->offsets, 0, (line_count(A) + 1) * (int64_t)offset_size(A->flags), read));
  if (A->format != FORMAT_COO)
    TRY(A->offsets ? check_offsets(A) : supply_offsets(A));
  if (A->entries > INT64_MAX / 16)
    return FAIL(SPMV_ERROR_MATRIX, "no memory could hold %" PRId64 " entries", A->entries);
  TRY(fetch(A, &A->row_indices, 1, A->entries * (int64_t)index_size(A->flags), read));
  TRY(fetch(A, &A->columns, 2, A->entries * (int64_t)index_size(A->flags), read));
  TRY(fetch(A, &A->values, 3, A->entries * (int64_t)value_size(A->flags), read));
  TRY(check_entries(A));
  return A->flags & SPMV_COPY ? copy_arrays(A) : SPMV_OK;
}

spmv_matrix *matrix_admit(const spmv_matrix *view, array_reader *read) {
  spmv_matrix *A = allocate_copy(view, 1, sizeof *view);
  if (!A)
    return NULL;
  atomic_init(&A->references, 1);
  if (validate(A, read) == SPMV_OK)
    return A;
  spmv_matrix_free(A);
  return NULL;
}
