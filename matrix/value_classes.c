/* Ordinary values refute every class within a few entries, and each test then stops. */
#include "matrix/value_classes.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"

#include <float.h>

/* So few entries are enough to refute a class for most matrices. */
enum { CHUNK = 2048 };

/* The bits are compared, since the caller's mode may read a subnormal number as zero. */
VECTORISED static bool have_float_bits(const double *values, int64_t count, bool rounds) {
  int64_t misfits = 0;
  for (int64_t k = 0; k < count; k++) {
    enum { DROPPED_BITS = DBL_MANT_DIG - FLT_MANT_DIG };
    const int64_t least = 0x381LL << 52, beyond = 0x47fLL << 52; /* FLT_MIN and 2^128 */
    int64_t bits = 0;
    memcpy(&bits, values + k, sizeof bits);
    bits &= INT64_MAX;
    misfits |= ((bits != 0) & ((bits < least) | (bits > beyond - (1 << DROPPED_BITS)))) |
               (bits & (rounds ? 0 : (1 << DROPPED_BITS) - 1));
  }
  return !misfits;
}

/* Clang 14 cannot call a function with several forms from another file. */
bool can_be_floats(const double *values, int64_t count, bool rounds) {
  return have_float_bits(values, count, rounds);
}

static bool is_byte(double value) {
  return value >= INT8_MIN && value <= INT8_MAX && bits_of((int8_t)value) == bits_of(value);
}

static void table_add(struct value_table *table, double value) {
  uint16_t *bucket = &table->bucket[table_bucket(table, value)];
  if (*bucket)
    return;
  if (table->size == TABLE_LIMIT || !isfinite(value)) {
    table->size = 0;
    return;
  }
  table->value[table->size++] = value;
  *bucket = (uint16_t)table->size;
}

static void table_start(struct value_table *table) {
  memset(table, 0, sizeof *table);
  table_add(table, 0);
}

struct table_search {
  const spmv_matrix *matrix;
  struct value_table *shares;
  int count;
};

/* Most values are in the table already. A value is looked for first in the one place of `recent`
 * that its hash gives, which takes a single comparison. */
static void tabulate_share(void *context, int64_t share, int thread) {
  const struct table_search *on = context;
  const spmv_matrix A = arrays_of(on->matrix);
  const int64_t reals = on->matrix->entries * components(A.flags);
  struct value_table *table = &on->shares[share];
  uint64_t recent[TABLE_BUCKETS] = {0};
  (void)thread;
  table_start(table);
#pragma GCC unroll 4
  for (int64_t i = share_begin(reals, on->count, share),
               end = share_begin(reals, on->count, share + 1);
       i < end; i++) {
    const double value = real_at(A.values, A.flags, i);
    if (__builtin_expect(recent[table_hash(value)] == bits_of(value), 1))
      continue;
    recent[table_hash(value)] = bits_of(value);
    table_add(table, value);
    if (!table->size)
      return;
  }
}

/* The distinct components of the values. The shares are merged in order, so that the codes do not
 * depend on the number of threads. */
static spmv_status find_table(struct value_table *table, const spmv_matrix *A, int threads) {
  struct value_table *shares = allocate(threads, sizeof *shares);
  if (!shares)
    return SPMV_ERROR_MEMORY;
  parallel_for(threads, threads, tabulate_share, &(struct table_search){A, shares, threads});
  table_start(table);
  for (int t = 0; t < threads; t++) {
    if (!shares[t].size)
      table->size = 0;
    for (int code = 0; code < shares[t].size && table->size; code++)
      table_add(table, shares[t].value[code]);
  }
  free(shares);
  return SPMV_OK;
}

struct narrowing {
  const void *values;
  unsigned flags;
  atomic_bool floats, bytes;
};

static void narrow_range(void *context, int64_t begin, int64_t end, int thread) {
  struct narrowing *on = context;
  const void *values = on->values;
  const unsigned flags = on->flags;
  bool floats = on->floats, bytes = on->bytes;
  int64_t i = begin;
  (void)thread;
  while (bytes && i < end && is_byte(real_at(values, flags, i)))
    i++;
  if (i < end)
    on->bytes = false;
  /* Every byte is a float too. */
  if (floats && !can_be_floats((const double *)values + i, end - i, false))
    on->floats = false;
}

static void find_narrow_types(struct value_classes *classes, const void *values, unsigned flags,
                              int64_t count, int threads) {
  struct narrowing found = {values, flags, !(flags & SPMV_FLOAT), true};
  narrow_range(&found, 0, smaller(count, CHUNK), 0);
  if (count > CHUNK && (found.floats || found.bytes))
    parallel_ranges(count, threads, narrow_range, &found);
  classes->exact_float = found.floats;
  classes->exact_byte = found.bytes;
}

struct range_test {
  const double *values;
  atomic_bool fails;
};

static void test_range(void *context, int64_t begin, int64_t end, int thread) {
  struct range_test *on = context;
  (void)thread;
  if (!can_be_floats(on->values + begin, end - begin, true))
    on->fails = true;
}

bool fits_in_floats(const spmv_matrix *A, int threads) {
  struct range_test test = {A->values, (A->flags & SPMV_FLOAT) != 0};
  if (!test.fails)
    parallel_ranges(A->entries * components(A->flags), threads, test_range, &test);
  return !test.fails;
}

static bool all_equal(const spmv_matrix *A, int64_t begin, int64_t end) {
  return end - begin < 2 || memcmp(value_of(A, begin), value_of(A, begin + 1),
                                   (size_t)(end - begin - 1) * value_size(A->flags)) == 0;
}

struct equality {
  const spmv_matrix *matrix;
  atomic_bool holds;
};

static void compare_range(void *context, int64_t begin, int64_t end, int thread) {
  struct equality *on = context;
  (void)thread;
  if (on->holds && !all_equal(on->matrix, begin, end + 1))
    on->holds = false;
}

static bool is_constant(const spmv_matrix *A, int threads) {
  struct equality test = {A, value_is_finite(A, 0) && all_equal(A, 0, smaller(A->entries, CHUNK))};
  if (test.holds)
    parallel_ranges(A->entries - 1, threads, compare_range, &test);
  return test.holds;
}

static spmv_status find_by_row(struct value_classes *classes, const spmv_matrix *A) {
  for (int64_t i = 0; i < A->rows; i++)
    if (row_length(A, i) && !(all_equal(A, row_begin(A, i), row_begin(A, i + 1)) &&
                              value_is_finite(A, row_begin(A, i))))
      return SPMV_OK;
  classes->by_row = allocate(A->rows, value_size(A->flags));
  if (!classes->by_row)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i < A->rows; i++)
    set_real(classes->by_row, A->flags, i,
             row_length(A, i) ? real_at(A->values, A->flags, row_begin(A, i)) : 0);
  return SPMV_OK;
}

/* A look at some stretches of entries, which spares most matrices an array as long as x. They
 * begin with a row, since long rows are likeliest to share their first columns. */
static bool may_be_by_column(const spmv_matrix *A) {
  enum { STRETCHES = 8 };
  int64_t earlier[CHUNK] = {0}, first[STRETCHES];
  for (int s = 0; s < STRETCHES; s++)
    first[s] = row_begin(A, row_of_entry(A, share_begin(A->entries, STRETCHES, s)));
  for (int64_t i = 0; i < smaller(A->entries, (int64_t)STRETCHES * CHUNK); i++) {
    const int64_t k = first[i % STRETCHES] + i / STRETCHES;
    int64_t *other = &earlier[column_of(A, k) % CHUNK];
    if (column_of(A, *other) == column_of(A, k) &&
        !same_value(value_of(A, *other), value_of(A, k), value_size(A->flags)))
      return false;
    *other = k;
  }
  return true;
}

static spmv_status find_by_column(struct value_classes *classes, const spmv_matrix *A) {
  if (!may_be_by_column(A))
    return SPMV_OK;
  void *scales = allocate(A->cols, value_size(A->flags));
  if (!scales)
    return SPMV_ERROR_MEMORY;
  for (int64_t j = 0; j < A->cols; j++)
    set_real(scales, A->flags, j, NAN);
  for (int64_t k = 0; k < A->entries; k++) {
    double value = real_at(A->values, A->flags, k),
           known = real_at(scales, A->flags, column_of(A, k));
    if (!isfinite(value) || (!isnan(known) && bits_of(known) != bits_of(value))) {
      free(scales);
      return SPMV_OK;
    }
    set_real(scales, A->flags, column_of(A, k), value);
  }
  for (int64_t j = 0; j < A->cols; j++)
    if (isnan(real_at(scales, A->flags, j)))
      set_real(scales, A->flags, j, 0);
  classes->by_column = scales;
  return SPMV_OK;
}

spmv_status classify_values(struct value_classes *classes, const spmv_matrix *A, int threads) {
  if (A->entries == 0)
    return SPMV_OK;
  classes->constant = is_constant(A, threads);
  spmv_matrix first_entry = {.flags = A->flags, .entries = 1, .values = A->values};
  TRY(find_table(&classes->table, classes->constant ? &first_entry : A,
                 classes->constant ? 1 : threads));
  if (classes->table.size)
    find_narrow_types(classes, classes->table.value, 0, classes->table.size, 1);
  else
    find_narrow_types(classes, A->values, A->flags, A->entries * components(A->flags), threads);
  classes->exact_float &= !(A->flags & SPMV_FLOAT);
  if (A->flags & SPMV_COMPLEX)
    classes->table.size = 0;
  if (classes->constant || (A->flags & SPMV_COMPLEX))
    return SPMV_OK;
  /* One value a line saves nothing unless lines have more than one entry. */
  if (A->entries > A->rows)
    TRY(find_by_row(classes, A));
  return A->entries > A->cols ? find_by_column(classes, A) : SPMV_OK;
}

void value_classes_free(struct value_classes *classes) {
  free(classes->by_row);
  free(classes->by_column);
  classes->by_row = classes->by_column = NULL;
}
