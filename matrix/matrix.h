/* A validated view of a sparse matrix. Plans and solvers convert it to general CSR first. */
#ifndef SPMV_MATRIX_MATRIX_H
#define SPMV_MATRIX_MATRIX_H

#include "base/common.h"
#include "spmv_jit.h"

#include <float.h>
#include <stdatomic.h>
#include <string.h>

enum { MOST_ROWS = INT32_MAX, TYPE_FLAGS = SPMV_FLOAT | SPMV_COMPLEX };

/* Files can be skew-symmetric; callers' arrays cannot. */
enum { MATRIX_SKEW = 1 << 16, MIRROR_FLAGS = SPMV_SYMMETRIC | SPMV_HERMITIAN | MATRIX_SKEW };

enum format { FORMAT_CSR, FORMAT_CSC, FORMAT_COO };

enum { NEAR_NULL_SPACE, NULL_SPACE, SPACES };

struct spmv_matrix {
  enum format format;
  unsigned flags;
  int64_t rows, cols, entries;
  int64_t longest; /* the most entries between two offsets */

  /* CSR has no row_indices, CSC no columns, and COO no offsets. */
  const void *offsets, *row_indices, *columns, *values;

  /* After a conversion that was asked to keep it: the caller's position of each entry, or the
   * complement of that position where the value is conjugated. */
  const int64_t *origin;

  /* After reordering: the old number of each row, followed by the new number of each old row. */
  const int32_t *ordering;

  /* The caller's number for each row, for messages, if this stands in for a reordered matrix. */
  const int32_t *numbered_as;

  bool mirrored; /* It was expanded from one triangle, so it equals its transpose. */

  struct product_options {
    bool is_one; /* spmv_matrix_multiply made it, with these options. */
    int op, threads;
  } as_product;

  spmv_matrix *spaces[SPACES]; /* as spaces.h explains; each may be NULL */

  atomic_int references;
  void *owned[5];               /* freed with the matrix */
  const void *device_arrays[4]; /* under SPMV_DEVICE, the caller's array for each of `owned` */
  spmv_matrix *parent;          /* holds the arrays that this one shares */
};

static inline size_t real_size(unsigned flags) {
  return flags & SPMV_FLOAT ? sizeof(float) : sizeof(double);
}
static inline int components(unsigned flags) { return flags & SPMV_COMPLEX ? 2 : 1; }
static inline size_t value_size(unsigned flags) {
  return real_size(flags) * (size_t)components(flags);
}
/* The distance from 1 to the next number of the type. */
static inline double epsilon_of_type(unsigned flags) {
  return flags & SPMV_FLOAT ? FLT_EPSILON : DBL_EPSILON;
}
static inline size_t offset_size(unsigned flags) { return flags & SPMV_OFFSETS_64 ? 8 : 4; }
static inline size_t index_size(unsigned flags) { return flags & SPMV_INDICES_64 ? 8 : 4; }
static inline int index_base(unsigned flags) { return flags & SPMV_ONE_BASED ? 1 : 0; }

const char *type_name(unsigned flags);

static inline int64_t integer_at(const void *array, size_t size, int64_t i) {
  return size == 8 ? ((const int64_t *)array)[i] : ((const int32_t *)array)[i];
}

/* Row i holds the entries row_begin(i) <= k < row_begin(i + 1). All three count from zero. */
static inline int64_t row_begin(const spmv_matrix *A, int64_t i) {
  return integer_at(A->offsets, offset_size(A->flags), i) - index_base(A->flags);
}
static inline int64_t row_length(const spmv_matrix *A, int64_t i) {
  return row_begin(A, i + 1) - row_begin(A, i);
}
static inline int64_t column_of(const spmv_matrix *A, int64_t k) {
  return integer_at(A->columns, index_size(A->flags), k) - index_base(A->flags);
}

static inline const void *value_of(const spmv_matrix *A, int64_t k) {
  return (const char *)A->values + (size_t)k * value_size(A->flags);
}

/* Element i of an array of float or double; a complex value is two elements. */
static inline double real_at(const void *array, unsigned flags, int64_t i) {
  return flags & SPMV_FLOAT ? ((const float *)array)[i] : ((const double *)array)[i];
}
static inline void set_real(void *array, unsigned flags, int64_t i, double value) {
  if (flags & SPMV_FLOAT)
    ((float *)array)[i] = (float)value;
  else
    ((double *)array)[i] = value;
}

/* memcpy and memcmp for one value, with sizes that the compiler can see. */
static inline void copy_value(void *to, const void *from, size_t size) {
  if (size == 8)
    memcpy(to, from, 8);
  else if (size == 4)
    memcpy(to, from, 4);
  else
    memcpy(to, from, 16);
}
static inline bool same_value(const void *a, const void *b, size_t size) {
  return (size == 8 ? memcmp(a, b, 8) : size == 4 ? memcmp(a, b, 4) : memcmp(a, b, 16)) == 0;
}

/* Validates a caller's arrays. Those on a GPU are first copied to the host, by `read`. */
typedef spmv_status array_reader(const void *array, int64_t bytes, void **copy);
spmv_matrix *matrix_admit(const spmv_matrix *view, array_reader *read);

/* The caller's own device array that one of A's is a copy of, or NULL. */
const void *matrix_on_device(const spmv_matrix *A, const void *array);

/* The row that holds entry k. */
int64_t row_of_entry(const spmv_matrix *A, int64_t k);

/* Whether each of these rows has the same columns as the first, as a node's unknowns do in a mesh.
 */
bool rows_are_alike(const spmv_matrix *A, int64_t first_row, int64_t rows);

/* The bytes of the three CSR arrays. */
double csr_bytes(const spmv_matrix *A);

/* A CSR matrix that owns uninitialised arrays, with 32-bit columns and offsets as wide as needed.
 * Its maker fills them, using set_row_begin for rows 0 to `rows` in order. */
spmv_matrix *matrix_allocate(int64_t rows, int64_t cols, int64_t entries, unsigned type);
void set_row_begin(spmv_matrix *A, int64_t i, int64_t k);

/* The same in any order, for a maker who sets `longest` too. */
static inline void set_offset(const spmv_matrix *A, int64_t i, int64_t k) {
  if (A->flags & SPMV_OFFSETS_64)
    ((int64_t *)A->offsets)[i] = k;
  else
    ((int32_t *)A->offsets)[i] = (int32_t)k;
}

/* Refuses a matrix that could not be built and multiplied in this machine's memory. */
spmv_status matrix_check_room(int64_t rows, int64_t cols, double entries, unsigned type);

/* Fails, naming the thing that needs it, unless the shape is square. */
spmv_status check_square(const char *user, int64_t rows, int64_t cols);

/* Another reference, to be given up with spmv_matrix_free. */
spmv_matrix *matrix_retain(const spmv_matrix *A);

/* A new matrix that shares all of A's arrays, for its maker to alter. */
spmv_matrix *matrix_share(const spmv_matrix *A);

/* A's pattern with other values. */
spmv_matrix *matrix_with_values(const spmv_matrix *A, const void *values, bool copy);

/* A's pattern with its values in another type; an imaginary part may be added, but not dropped. */
spmv_matrix *matrix_with_type(const spmv_matrix *A, unsigned type);

/* A copy of the fields that a loop reads, which no store in the loop can alter. */
static inline spmv_matrix arrays_of(const spmv_matrix *A) {
  return (spmv_matrix){.flags = A->flags,
                       .rows = A->rows,
                       .offsets = A->offsets,
                       .columns = A->columns,
                       .values = A->values};
}

#endif
