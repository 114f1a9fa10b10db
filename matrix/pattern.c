#include "matrix/pattern.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "matrix/convert.h"
#include "matrix/number.h"

#include <inttypes.h>

static bool same_array(const void *a, const void *b, int64_t count, size_t size) {
  return a == b || count == 0 || memcmp(a, b, (size_t)count * size) == 0;
}

static bool stored_alike(const spmv_matrix *A, const spmv_matrix *B) {
  const unsigned differences = (A->flags ^ B->flags) & ~(unsigned)(SPMV_COPY | SPMV_DEVICE);
  const int64_t lines = A->format == FORMAT_CSR ? A->rows : A->cols;
  return A->format == B->format && !differences && A->entries == B->entries &&
         same_array(A->offsets, B->offsets, lines + 1, offset_size(A->flags)) &&
         same_array(A->columns, B->columns, A->entries, index_size(A->flags)) &&
         same_array(A->row_indices, B->row_indices, A->entries, index_size(A->flags));
}

/* One element of a row of the new matrix. */
struct element {
  double complex value;
  int32_t offered_in, taken_in; /* one more than the latest such row */
};

static spmv_status refuse_entry(int64_t row, int64_t column, const char *how) {
  return FAIL(SPMV_ERROR_MATRIX,
              "the new matrix has another pattern: it %s in row %" PRId64 " and column %" PRId64
              ", counting from 1",
              how, row + 1, column + 1);
}

/* Stores a value for entry k of `old`, in the place where the caller had that. One triangle stands
 * for both, so the lower must have what the upper has stored before it. */
static spmv_status store(const spmv_matrix *old, int64_t i, int64_t k, double complex value,
                         bool is_triangle, void *values) {
  const int64_t origin = old->origin ? old->origin[k] : k, place = origin < 0 ? ~origin : origin;
  char before[sizeof value];
  const size_t size = value_size(old->flags);
  char *stored = (char *)values + (size_t)place * size;
  const bool is_second = is_triangle && column_of(old, k) < i;
  if (is_second)
    memcpy(before, stored, size);
  set_number(values, old->flags, place, origin < 0 ? conj(value) : value);
  if (!is_second || same_value(before, stored, size) ||
      number_at(before, old->flags, 0) == number_at(stored, old->flags, 0))
    return SPMV_OK;
  return FAIL(SPMV_ERROR_MATRIX,
              "the matrix was given as one triangle, but the new one differs from its mirror image "
              "in row %" PRId64 " and column %" PRId64 ", counting from 1",
              i + 1, column_of(old, k) + 1);
}

/* The first of any repeats gets the whole value. */
static spmv_status match_row(const spmv_matrix *old, const spmv_matrix *new, int64_t i,
                             struct element *row, bool is_triangle, void *values) {
  const int32_t stamp = (int32_t)(i + 1);
  for (int64_t k = row_begin(new, i); k < row_begin(new, i + 1); k++) {
    struct element *element = &row[column_of(new, k)];
    const double complex value = number_at(new->values, new->flags, k);
    element->value = element->offered_in == stamp ? element->value + value : value;
    element->offered_in = stamp;
  }
  for (int64_t k = row_begin(old, i); k < row_begin(old, i + 1); k++) {
    struct element *element = &row[column_of(old, k)];
    if (element->offered_in != stamp)
      return refuse_entry(i, column_of(old, k), "lacks the entry");
    TRY(store(old, i, k, element->taken_in == stamp ? 0 : element->value, is_triangle, values));
    element->taken_in = stamp;
  }
  for (int64_t k = row_begin(new, i); k < row_begin(new, i + 1); k++)
    if (row[column_of(new, k)].taken_in != stamp)
      return refuse_entry(i, column_of(new, k), "adds an entry");
  return SPMV_OK;
}

static spmv_status match_rows(const spmv_matrix *A, const spmv_matrix *B, void *values) {
  /* The caller may have freed A's own values after an earlier update, so they must not be read. */
  spmv_matrix *pattern = matrix_with_values(A, values, false),
              *old = pattern ? matrix_to_csr(pattern, OP_NONE, true) : NULL,
              *new = matrix_to_csr(B, OP_NONE, false);
  struct element *row = allocate_zeroed(A->cols, sizeof *row);
  spmv_status status = old && new && row ? SPMV_OK : SPMV_ERROR_MEMORY;
  for (int64_t i = 0; !status && i < A->rows; i++)
    status = match_row(old, new, i, row, A->flags & MIRROR_FLAGS, values);
  free(row);
  spmv_matrix_free(new);
  spmv_matrix_free(old);
  spmv_matrix_free(pattern);
  return status;
}

static spmv_status check_shape(const spmv_matrix *A, const spmv_matrix *B) {
  if ((A->flags ^ B->flags) & TYPE_FLAGS)
    return FAIL(SPMV_ERROR_MATRIX, "the new matrix has %s values, and must have %s",
                type_name(B->flags), type_name(A->flags));
  return A->rows == B->rows && A->cols == B->cols
             ? SPMV_OK
             : FAIL(SPMV_ERROR_MATRIX,
                    "the new matrix has another pattern: it is %" PRId64 " x %" PRId64
                    ", and must be %" PRId64 " x %" PRId64,
                    B->rows, B->cols, A->rows, A->cols);
}

static bool lacks_space_of(const spmv_matrix *B, const spmv_matrix *A) {
  return (A->spaces[NULL_SPACE] && !B->spaces[NULL_SPACE]) ||
         (A->spaces[NEAR_NULL_SPACE] && !B->spaces[NEAR_NULL_SPACE]);
}

/* A matrix that owns its values serves as it is, unless that would lose one of A's null spaces. */
spmv_matrix *matrix_with_values_of(const spmv_matrix *A, const spmv_matrix *B, bool may_borrow) {
  if (check_shape(A, B))
    return NULL;
  const bool owns = B->flags & (SPMV_COPY | SPMV_DEVICE);
  if (stored_alike(A, B))
    return owns && !lacks_space_of(B, A) ? matrix_retain(B)
                                         : matrix_with_values(A, B->values, owns || !may_borrow);
  void *values = allocate_zeroed(A->entries, value_size(A->flags));
  spmv_matrix *C = values && !match_rows(A, B, values) ? matrix_share(A) : NULL;
  if (C)
    C->values = C->owned[0] = values;
  else
    free(values);
  return C;
}
