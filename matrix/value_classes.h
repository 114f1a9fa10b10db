/* What is special about a matrix's values. Each class is exact, to the bit, for every entry. */
#ifndef SPMV_MATRIX_VALUE_CLASSES_H
#define SPMV_MATRIX_VALUE_CLASSES_H

#include "matrix/matrix.h"

#include <math.h>

enum { TABLE_LIMIT = 256, TABLE_BUCKETS = 1024 };

/* A few distinct real values, of which the first is zero. A value's code is its position. */
struct value_table {
  int size; /* 0 if there are too many */
  double value[TABLE_LIMIT];
  uint16_t bucket[TABLE_BUCKETS]; /* an open hash table of code + 1 */
};

/* A class holds only if all values are finite, since a masked lane may multiply any of
 * them by zero. The last three are for real types. */
struct value_classes {
  bool constant, exact_float, exact_byte;
  bool rounds_to_float; /* The caller allows rounding, and fits_in_floats holds. */
  struct value_table table;
  void *by_row, *by_column; /* the one value of each row or column, or NULL */
};

spmv_status classify_values(struct value_classes *classes, const spmv_matrix *A, int threads);
void value_classes_free(struct value_classes *classes);

/* Whether each double is zero or a normal float, or else would be rounded to one if it `rounds`. A
 * subnormal float would read as zero in a program that flushes them. */
bool can_be_floats(const double *values, int64_t count, bool rounds);

/* Whether the values are doubles that are all zero or within the normal range of a float. */
bool fits_in_floats(const spmv_matrix *A, int threads);

static inline uint64_t bits_of(double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline unsigned table_hash(double value) {
  const uint64_t bits = bits_of(value);
  return (unsigned)((bits ^ bits >> 32) * 0x9e3779b97f4a7c15U >> 54);
}

/* The bucket that holds a value, or the empty one where it would go. */
static inline unsigned table_bucket(const struct value_table *table, double value) {
  uint64_t bits = bits_of(value);
  unsigned i = table_hash(value);
  while (table->bucket[i] && bits_of(table->value[table->bucket[i] - 1]) != bits)
    i = (i + 1) % TABLE_BUCKETS;
  return i;
}

static inline uint8_t table_code(const struct value_table *table, double value) {
  return (uint8_t)(table->bucket[table_bucket(table, value)] - 1);
}

static inline bool value_is_finite(const spmv_matrix *A, int64_t k) {
  return isfinite(real_at(value_of(A, k), A->flags, 0)) &&
         isfinite(real_at(value_of(A, k), A->flags, components(A->flags) - 1));
}

#endif
