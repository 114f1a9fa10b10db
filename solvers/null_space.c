#include "solvers/null_space.h"

#include "base/error.h"
#include "base/memory.h"
#include "matrix/number.h"
#include "matrix/sample.h"
#include "matrix/spaces.h"

#include <math.h>

/* A sample is looked at first, since nearly every matrix fails there or at its first rows. */
static bool rows_sum_to_zero(const spmv_matrix *A, int64_t samples) {
  for (int64_t s = 0; s < samples; s++) {
    const int64_t i = samples < A->rows ? sample_position(A->rows, samples, s) : s;
    double complex sum = 0;
    double size = 0;
    for (int64_t k = row_begin(A, i), end = row_begin(A, i + 1); k < end; k++) {
      sum += number_at(A->values, A->flags, k);
      size += magnitude_of(number_at(A->values, A->flags, k));
    }
    if (!(magnitude_of(sum) <= 4 * epsilon_of_type(A->flags) * size) || isinf(size))
      return false;
  }
  return A->entries > 0;
}

/* Sets shares[0] to |A v| over |(|A| |v|)|, and shares[1] to the same for the adjoint. */
static void measure_vector(const spmv_matrix *A, const spmv_matrix *basis, int64_t v,
                           double complex *adjoint, double shares[2]) {
  long double squares[2] = {0}, bound = 0;
  memset(adjoint, 0, (size_t)A->rows * sizeof *adjoint);
  for (int64_t i = 0; i < A->rows; i++) {
    const double complex own = number_at(basis->values, basis->flags, v * A->rows + i);
    double complex sum = 0;
    double size = 0;
    for (int64_t k = row_begin(A, i), end = row_begin(A, i + 1); k < end; k++) {
      const double complex a = number_at(A->values, A->flags, k),
                           term = a * number_at(basis->values, basis->flags,
                                                v * A->rows + column_of(A, k));
      sum += term;
      size += magnitude_of(term);
      adjoint[column_of(A, k)] += conj(a) * own;
    }
    squares[0] += (long double)magnitude_of(sum) * magnitude_of(sum);
    bound += (long double)size * size;
  }
  for (int64_t i = 0; i < A->rows; i++)
    squares[1] += (long double)magnitude_of(adjoint[i]) * magnitude_of(adjoint[i]);
  for (int side = 0; side < 2; side++)
    shares[side] = squares[side] == 0 ? 0 : (double)sqrtl(squares[side] / bound);
}

static spmv_status check_basis(struct null_space *null, const spmv_matrix *A) {
  const double most_share = A->flags & SPMV_FLOAT ? 1e-5 : 1e-9;
  double complex *adjoint = allocate(A->rows, sizeof *adjoint);
  double shares[2] = {0};
  null->is_left = true;
  for (int64_t v = 0; adjoint && v < null->basis->rows && !(shares[0] > most_share); v++) {
    measure_vector(A, null->basis, v, adjoint, shares);
    null->is_left &= shares[1] <= most_share;
  }
  const spmv_status status = adjoint ? SPMV_OK : SPMV_ERROR_MEMORY;
  free(adjoint);
  return !(shares[0] > most_share)
             ? status
             : FAIL(SPMV_ERROR_MATRIX,
                    "the matrix does not annihilate its null space: A v is %.1e times |A| |v|. If "
                    "it nearly does, give a near null space",
                    shares[0]);
}

spmv_status null_space_find(struct null_space *null, const spmv_matrix *A) {
  spmv_matrix_free(null->basis);
  *null = (struct null_space){.is_given = A->spaces[NULL_SPACE]};
  if (null->is_given) {
    null->basis = matrix_retain(A->spaces[NULL_SPACE]);
    return check_basis(null, A);
  }
  if (!rows_sum_to_zero(A, smaller(A->rows, 256)) || !rows_sum_to_zero(A, A->rows))
    return SPMV_OK;
  void *ones = allocate(A->rows, value_size(A->flags));
  for (int64_t i = 0; ones && i < A->rows; i++)
    set_number(ones, A->flags, i, 1);
  null->basis = ones ? space_of(ones, 1, A->rows, A->flags) : NULL;
  free(ones);
  return null->basis ? check_basis(null, A) : SPMV_ERROR_MEMORY;
}

double null_share(const struct null_space *null, void *v, unsigned type, bool removes) {
  const spmv_matrix *basis = null->basis;
  double whole = 0, part = 0;
  for (int64_t i = 0; i < basis->cols * components(type); i++)
    whole += real_at(v, type, i) * real_at(v, type, i);
  for (int64_t k = 0; k < basis->rows; k++) {
    double complex share = 0;
    for (int64_t i = 0; i < basis->cols; i++)
      share +=
          conj(number_at(basis->values, basis->flags, k * basis->cols + i)) * number_at(v, type, i);
    for (int64_t i = 0; removes && i < basis->cols; i++)
      set_number(v, type, i,
                 number_at(v, type, i) -
                     share * number_at(basis->values, basis->flags, k * basis->cols + i));
    part = hypot(part, cabs(share));
  }
  return whole > 0 ? part / sqrt(whole) : 0;
}
