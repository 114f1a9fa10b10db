/* Seeded matrices for tests, random or awkward, which can be handed over in any format. */
#ifndef SPMV_TESTS_TEST_MATRIX_H
#define SPMV_TESTS_TEST_MATRIX_H

#include "base/buffer.h"
#include "matrix/matrix.h"

struct term {
  int64_t row, column;
  double value[2];
};

/* A matrix as a list of terms, which are in no particular order and may repeat. It owns them until
 * test_matrix_free. */
struct test_matrix {
  const char *name;
  int64_t rows, cols, count;
  struct term *terms;
  struct buffer storage;
  uint64_t random;
};

/* The kinds of values that a matrix can be filled with. Some encoding or strategy can exploit each,
 * except for the first and the last. */
enum filling {
  ANY_VALUES,
  EXACT_FLOATS,
  SMALL_INTEGERS,
  THREE_VALUES,
  FORTY_VALUES,
  ONE_VALUE,
  ONE_FOR_EACH_COLUMN,
  ONE_FOR_EACH_ROW,
  ONE_FOR_EACH_DIAGONAL,
  NEARLY_ONE_FOR_EACH_DIAGONAL,
  NEARLY_SYMMETRIC,
  SOME_NOT_FINITE,
  FILLINGS
};

extern const int awkward_count;
struct test_matrix awkward_matrix(int index);

/* Returns a matrix of a random family, with at most about `size` rows. */
struct test_matrix random_matrix(uint64_t seed, int64_t size);

/* A banded pattern with boundaries and a few stray entries. Only the strays depend on the seed. */
struct test_matrix stencil_matrix(uint64_t seed);

/* A grid whose stencil has lines of adjacent points, cut at its sides, and a few holes. With an
 * even seed the lines have three points or one. */
struct test_matrix box_matrix(uint64_t seed);

void test_matrix_add(struct test_matrix *sample, int64_t row, int64_t column);
void test_matrix_fill(struct test_matrix *sample, enum filling filling);
void test_matrix_transpose(struct test_matrix *sample, bool conjugate);
void test_matrix_free(struct test_matrix *sample);

/* Returns a matrix with its own arrays, for the caller to free. Within a row or column, terms keep
 * their order. */
spmv_matrix *test_matrix_build(const struct test_matrix *sample, enum format format,
                               unsigned flags);

/* The values of the option `op`. */
extern const char *const op_words[3];

/* Returns op(A) as general CSR, with any triangle mirrored. It is worked out from the terms,
 * without the library's conversions. */
spmv_matrix *test_matrix_operator(const struct test_matrix *stored, unsigned flags, int op);

#endif
