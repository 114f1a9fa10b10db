/* Seeded matrices for tests, random or awkward, which can be handed over in any format. */
#ifndef SPMV_TESTS_TEST_MATRIX_H
#define SPMV_TESTS_TEST_MATRIX_H

#include "base/buffer.h"
#include "matrix/matrix.h"

struct term {
  int64_t row, column;
  double value[2];
};

/* Its terms are in no particular order, and may repeat. */
struct specimen {
  const char *name;
  int64_t rows, cols, count;
  struct term *terms;
  struct buffer storage;
  uint64_t random;
};

/* Each is a class that some encoding or strategy can exploit, but for the first and last. */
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
struct specimen awkward_specimen(int index);

/* Of a random family, with at most about `size` rows. */
struct specimen random_specimen(uint64_t seed, int64_t size);

/* A banded pattern with boundaries and a few stray entries. Only the strays depend on the seed. */
struct specimen stencil_specimen(uint64_t seed);

/* A grid whose stencil has lines of adjacent points, cut at its sides, and a few holes. With an
 * even seed the lines have three points or one. */
struct specimen box_specimen(uint64_t seed);

void specimen_add(struct specimen *specimen, int64_t row, int64_t column);
void specimen_fill(struct specimen *specimen, enum filling filling);
void specimen_transpose(struct specimen *specimen, bool conjugate);
void specimen_free(struct specimen *specimen);

/* A matrix that owns its arrays. Within a row or column, terms keep their order. */
spmv_matrix *specimen_matrix(const struct specimen *specimen, enum format format, unsigned flags);

/* The operator that a stored specimen stands for, worked out on its terms, as general CSR. */
extern const char *const op_words[3];
spmv_matrix *specimen_operator(const struct specimen *stored, unsigned flags, int op);

#endif
