/* The life of a matrix: making, sharing and freeing it. */
#include "matrix/matrix.h"

#include "base/error.h"
#include "base/memory.h"
#include "matrix/spaces.h"

#include <inttypes.h>
#include <math.h>

const char *type_name(unsigned flags) {
  static const char *const names[] = {"double", "float", "complex-double", "complex-float"};
  return names[flags & TYPE_FLAGS];
}

int64_t row_of_entry(const spmv_matrix *A, int64_t k) {
  int64_t low = 0, high = A->rows - 1;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (row_begin(A, middle + 1) <= k)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

bool rows_are_alike(const spmv_matrix *A, int64_t first_row, int64_t rows) {
  const int64_t length = row_length(A, first_row), size = (int64_t)index_size(A->flags);
  const char *columns = (const char *)A->columns + row_begin(A, first_row) * size;
  for (int64_t lane = 1; lane < rows; lane++)
    if (row_length(A, first_row + lane) != length)
      return false;
  return length > 0 &&
         memcmp(columns, columns + length * size, (size_t)((rows - 1) * length * size)) == 0;
}

const void *matrix_on_device(const spmv_matrix *A, const void *array) {
  for (; A && array; A = A->parent)
    for (int i = 0; i < COUNT_OF(A->device_arrays); i++)
      if (A->owned[i] == array)
        return A->device_arrays[i];
  return NULL;
}

double csr_bytes(const spmv_matrix *A) {
  return (double)(A->rows + 1) * (double)offset_size(A->flags) +
         (double)A->entries * (double)(index_size(A->flags) + value_size(A->flags));
}

spmv_status matrix_check_room(int64_t rows, int64_t cols, double entries, unsigned type) {
  /* Entries are held twice while they are sorted into rows, and a product needs x and y. */
  double size = (double)value_size(type);
  double needed = entries * (12 + 2 * size) + (double)rows * (12 + size) + (double)cols * size;
  double limit = memory_limit();
  if (needed <= limit)
    return SPMV_OK;
  return FAIL(SPMV_ERROR_MEMORY,
              "a %" PRId64 " x %" PRId64
              " matrix of %.0f entries needs %.0f MB, and there are only %.0f MB of memory",
              rows, cols, entries, needed / 1e6, limit / 1e6);
}

spmv_matrix *matrix_allocate(int64_t rows, int64_t cols, int64_t entries, unsigned type) {
  spmv_matrix *A = allocate(1, sizeof *A);
  if (!A)
    return NULL;
  unsigned flags = (type & TYPE_FLAGS) | SPMV_COPY | (entries > INT32_MAX ? SPMV_OFFSETS_64 : 0);
  *A = (spmv_matrix){
      .flags = flags, .rows = rows, .cols = cols, .entries = entries, .references = 1};
  A->offsets = A->owned[0] = allocate(rows + 1, offset_size(flags));
  A->columns = A->owned[1] = allocate(entries, index_size(flags));
  A->values = A->owned[2] = allocate(entries, value_size(flags));
  if (A->offsets && A->columns && A->values)
    return A;
  spmv_matrix_free(A);
  return NULL;
}

void set_row_begin(spmv_matrix *A, int64_t i, int64_t k) {
  set_offset(A, i, k);
  if (i > 0)
    A->longest = larger(A->longest, row_length(A, i - 1));
}

spmv_matrix *matrix_retain(const spmv_matrix *A) {
  spmv_matrix *shared = (spmv_matrix *)A;
  atomic_fetch_add(&shared->references, 1);
  return shared;
}

spmv_matrix *matrix_share(const spmv_matrix *A) {
  spmv_matrix *B = allocate(1, sizeof *B);
  if (B)
    *B = (spmv_matrix){.format = A->format,
                       .flags = A->flags,
                       .rows = A->rows,
                       .cols = A->cols,
                       .entries = A->entries,
                       .longest = A->longest,
                       .offsets = A->offsets,
                       .row_indices = A->row_indices,
                       .columns = A->columns,
                       .values = A->values,
                       .references = 1,
                       .parent = matrix_retain(A)};
  if (B)
    carry_spaces(B, A);
  return B;
}

spmv_matrix *matrix_with_values(const spmv_matrix *A, const void *values, bool copy) {
  spmv_matrix *B = matrix_share(A);
  if (!B)
    return NULL;
  B->values = values;
  if (!copy)
    return B;
  B->values = B->owned[0] = allocate_copy(values, A->entries, value_size(A->flags));
  if (B->values)
    return B;
  spmv_matrix_free(B);
  return NULL;
}

spmv_matrix *matrix_with_type(const spmv_matrix *A, unsigned type) {
  if (components(type) < components(A->flags)) {
    record_failure(SPMV_ERROR_ARGUMENT,
                   "a complex matrix cannot be converted to %s; use complex-%s", type_name(type),
                   type_name(type));
    return NULL;
  }
  void *values = allocate_zeroed(A->entries, value_size(type));
  spmv_matrix *B = values ? matrix_share(A) : NULL;
  if (!B) {
    free(values);
    return NULL;
  }
  int64_t stride = components(type) / components(A->flags);
  B->flags = (A->flags & ~(unsigned)TYPE_FLAGS) | type;
  B->values = B->owned[0] = values;
  for (int64_t i = 0; i < A->entries * components(A->flags); i++) {
    const double value = real_at(A->values, A->flags, i);
    set_real(values, type, i * stride, value);
    if (isfinite(value) && !isfinite(real_at(values, type, i * stride))) {
      record_failure(SPMV_ERROR_MATRIX, "the value %g is too large for a float", value);
      spmv_matrix_free(B);
      return NULL;
    }
  }
  return B;
}

/* NOLINTNEXTLINE(misc-no-recursion): a space has no spaces */
void spmv_matrix_free(spmv_matrix *matrix) {
  while (matrix && atomic_fetch_sub(&matrix->references, 1) == 1) {
    spmv_matrix *parent = matrix->parent;
    for (int i = 0; i < COUNT_OF(matrix->owned); i++)
      free(matrix->owned[i]);
    for (int kind = 0; kind < SPACES; kind++)
      spmv_matrix_free(matrix->spaces[kind]);
    free(matrix);
    matrix = parent;
  }
}

int64_t spmv_matrix_rows(const spmv_matrix *matrix) { return matrix ? matrix->rows : -1; }
int64_t spmv_matrix_cols(const spmv_matrix *matrix) { return matrix ? matrix->cols : -1; }
int64_t spmv_matrix_entries(const spmv_matrix *matrix) { return matrix ? matrix->entries : -1; }
unsigned spmv_matrix_flags(const spmv_matrix *matrix) { return matrix ? matrix->flags : 0; }

spmv_status check_square(const char *user, int64_t rows, int64_t cols) {
  return rows == cols ? SPMV_OK
                      : FAIL(SPMV_ERROR_MATRIX,
                             "%s needs a square matrix, and this one is %" PRId64 " x %" PRId64,
                             user, rows, cols);
}
