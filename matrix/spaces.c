#include "matrix/spaces.h"

#include "base/error.h"
#include "base/memory.h"
#include "matrix/number.h"

#include <inttypes.h>
#include <math.h>

static spmv_matrix *space_allocate(int64_t count, int64_t length, unsigned type) {
  spmv_matrix *space = allocate(1, sizeof *space);
  void *values = space ? allocate(count * length, value_size(type & SPMV_COMPLEX)) : NULL;
  if (!values) {
    free(space);
    return NULL;
  }
  *space = (spmv_matrix){.flags = type & SPMV_COMPLEX,
                         count,
                         length,
                         .values = values,
                         .references = 1,
                         .owned = {values}};
  return space;
}

/* u . v, for vectors of `reals` doubles. */
static double complex dot_product(const double *u, const double *v, int64_t reals,
                                  bool is_complex) {
  double re = 0, im = 0;
#pragma omp simd simdlen(8) reduction(+ : re)
  for (int64_t i = 0; i < reals; i++)
    re += u[i] * v[i];
  for (int64_t i = 0; is_complex && i < reals; i += 2)
    im += u[i] * v[i + 1] - u[i + 1] * v[i];
  return __builtin_complex(re, im);
}

static void remove_share(double *v, const double *u, int64_t reals, bool is_complex) {
  const double complex share = dot_product(u, v, reals, is_complex);
#pragma omp simd
  for (int64_t i = 0; i < reals; i++)
    v[i] -= creal(share) * u[i];
  for (int64_t i = 0; is_complex && i < reals; i += 2) {
    v[i] += cimag(share) * u[i + 1];
    v[i + 1] -= cimag(share) * u[i];
  }
}

/* Returns the length that it had. */
static double normalise(double *v, int64_t reals) {
  const double length = sqrt(creal(dot_product(v, v, reals, false))),
               factor = length > 0 ? 1 / length : 0;
#pragma omp simd
  for (int64_t i = 0; i < reals; i++)
    v[i] *= factor;
  return length;
}

/* Gram-Schmidt, which is repeated if most of the vector cancels. One that is only rounding error is
 * left out. */
static void add_to_basis(spmv_matrix *space, double *v, double epsilon) {
  const int64_t reals = space->cols * components(space->flags);
  double left = normalise(v, reals) > 0;
  for (double share = 0; share < 0.1 && left > 16 * epsilon; left *= share) {
    for (int64_t k = 0; k < space->rows; k++)
      remove_share(v, (const double *)space->values + k * reals, reals, space->flags);
    share = normalise(v, reals);
  }
  space->rows += left > 16 * epsilon;
}

spmv_matrix *space_of(const void *vectors, int64_t count, int64_t length, unsigned type) {
  const int64_t reals = length * components(type);
  spmv_matrix *space = space_allocate(count, length, type);
  if (space)
    space->rows = 0;
  for (int64_t k = 0; space && k < count; k++) {
    double *v = (double *)space->values + space->rows * reals, largest = DBL_MIN;
    for (int64_t i = 0; i < reals; i++) {
      v[i] = real_at(vectors, type, k * reals + i);
      largest = fabs(v[i]) > largest ? fabs(v[i]) : largest;
      if (!isfinite(v[i])) {
        record_failure(SPMV_ERROR_ARGUMENT,
                       "element %" PRId64 " of vector %" PRId64
                       ", counting from 1, is an Inf or NaN",
                       i / components(type) + 1, k + 1);
        spmv_matrix_free(space);
        return NULL;
      }
    }
    for (int64_t i = 0; i < reals; i++)
      v[i] /= largest;
    add_to_basis(space, v, epsilon_of_type(type));
  }
  return space;
}

static spmv_matrix *reordered_space(const spmv_matrix *space, const int32_t *ordering) {
  spmv_matrix *copy = space_allocate(space->rows, space->cols, space->flags);
  for (int64_t k = 0; copy && k < space->rows; k++)
    for (int64_t i = 0; i < space->cols; i++)
      copy_value((void *)value_of(copy, k * space->cols + i),
                 value_of(space, k * space->cols + ordering[i]), value_size(space->flags));
  return copy;
}

spmv_status carry_spaces(spmv_matrix *B, const spmv_matrix *A) {
  for (int kind = 0; kind < SPACES; kind++) {
    const spmv_matrix *space = A->spaces[kind];
    if (space && !(B->spaces[kind] =
                       B->ordering ? reordered_space(space, B->ordering) : matrix_retain(space)))
      return SPMV_ERROR_MEMORY;
  }
  return SPMV_OK;
}

static spmv_status set_space(spmv_matrix *A, int kind, int64_t count, const void *vectors) {
  if (!A || (count > 0 && !vectors))
    return FAIL(SPMV_ERROR_ARGUMENT, A ? "the vectors are NULL" : "the matrix is NULL");
  if (A->rows != A->cols)
    return FAIL(SPMV_ERROR_MATRIX,
                "only a square matrix takes a null space, and this one is %" PRId64 " x %" PRId64,
                A->rows, A->cols);
  const int64_t most = kind == NULL_SPACE ? A->rows : MOST_NEAR_NULL_VECTORS;
  if (count < 0 || count > most)
    return FAIL(SPMV_ERROR_ARGUMENT, "a %snull space has 0 to %" PRId64 " vectors, not %" PRId64,
                kind == NULL_SPACE ? "" : "near ", most, count);
  spmv_matrix *space = count ? space_of(vectors, count, A->rows, A->flags) : NULL;
  if (count && !space)
    return spmv_last_status();
  if (space && !space->rows && A->rows) {
    spmv_matrix_free(space);
    return FAIL(SPMV_ERROR_ARGUMENT, "the vectors are all zero");
  }
  spmv_matrix_free(A->spaces[kind]);
  A->spaces[kind] = space;
  return SPMV_OK;
}

spmv_status spmv_matrix_set_near_null_space(spmv_matrix *matrix, int64_t vectors, const void *B) {
  return set_space(matrix, NEAR_NULL_SPACE, vectors, B);
}

spmv_status spmv_matrix_set_null_space(spmv_matrix *matrix, int64_t vectors, const void *N) {
  return set_space(matrix, NULL_SPACE, vectors, N);
}
