/* The finest level of a hierarchy: its checks, and its near null space. */
#include "base/error.h"
#include "base/memory.h"
#include "matrix/number.h"
#include "matrix/sample.h"
#include "multigrid/hierarchy.h"

#include <inttypes.h>
#include <math.h>

/* A power of two that brings a typical entry near 1. */
static double find_unit(const spmv_matrix *A) {
  const int64_t samples = smaller(64, A->entries);
  int exponents = 0, count = 0;
  for (int64_t s = 0; s < samples; s++) {
    const double size =
        magnitude_of(number_at(A->values, A->flags, sample_position(A->entries, samples, s)));
    if (isnormal(size)) {
      exponents += ilogb(size);
      count++;
    }
  }
  return count ? ldexp(1, -exponents / count) : 1;
}

static spmv_status check_diagonal(const struct level *level, const spmv_matrix *A) {
  for (int64_t i = 0; i < A->rows; i++) {
    if (level->scales[i] > 0 && isfinite(level->scales[i]))
      continue;
    const int64_t row = (A->numbered_as ? A->numbered_as[i] : i) + 1;
    if (level->scales[i] != 0)
      return FAIL(SPMV_ERROR_MATRIX,
                  "row %" PRId64
                  ", counting from 1, holds an Inf or NaN, or is next to one that does",
                  row);
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      if (number_at(A->values, A->flags, k) != 0)
        return FAIL(SPMV_ERROR_MATRIX,
                    "multigrid divides by the diagonal, which is zero in row %" PRId64
                    ", counting from 1",
                    row);
  }
  return SPMV_OK;
}

/* Lays the near null space out by nodes. A null space is the next best thing. */
static spmv_status take_modes(struct level *level, const spmv_matrix *A) {
  const spmv_matrix *space = A->spaces[A->spaces[NEAR_NULL_SPACE] ? NEAR_NULL_SPACE : NULL_SPACE];
  const int64_t b = level->modes = level->A.height;
  if (!space || space->rows > MOST_SIDE || (!A->spaces[NEAR_NULL_SPACE] && space->rows < b))
    return SPMV_OK;
  const int64_t m = level->modes = (int)space->rows;
  const double unit = sqrt((double)A->rows);
  if (!(level->B = allocate(A->rows * m, value_size(space->flags))))
    return SPMV_ERROR_MEMORY;
  for (int64_t node = 0, at = 0; node < level->A.rows; node++)
    for (int64_t k = 0; k < m; k++)
      for (int64_t u = 0; u < b; u++)
        set_number(level->B, space->flags, at++,
                   unit * number_at(space->values, space->flags, k * A->rows + node * b + u));
  return SPMV_OK;
}

/* A matrix that was scaled on both sides no longer nearly annihilates the constant vector, but may
 * do so for D^-1/2 times that. A sample of the rows says which is nearer. */
static bool looks_scaled(const struct level *level) {
  const struct blocks *A = &level->A;
  const int64_t samples = smaller(256, A->rows);
  double plain = 0, scaled = 0;
  for (int64_t s = 0; s < samples; s++) {
    const int64_t i = sample_position(A->rows, samples, s);
    double complex sum = 0, scaled_sum = 0;
    for (int64_t k = A->offsets[i]; k < A->offsets[i + 1] && level->strongest[i] > 0; k++) {
      const double complex share = number_at(A->values, A->type, k) / level->scales[i];
      sum += share;
      scaled_sum += level->scales[A->columns[k]] > 0
                        ? share * sqrt(level->scales[i] / level->scales[A->columns[k]])
                        : 0;
    }
    plain += fmin(1, magnitude_of(sum));
    scaled += fmin(1, magnitude_of(scaled_sum));
  }
  return 2 * scaled < plain;
}

static spmv_status unscale_mode(struct level *level) {
  if (!(level->B = allocate(level->A.rows, value_size(level->A.type))))
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i < level->A.rows; i++)
    set_number(level->B, level->A.type, i,
               level->scales[i] > 0 ? 1 / sqrt(level->scales[i] * level->unit) : 0);
  return SPMV_OK;
}

spmv_status take_finest(struct hierarchy *hierarchy, const spmv_matrix *A, int side) {
  struct level *finest = hierarchy->levels;
  spmv_matrix *old = hierarchy->matrix;
  hierarchy->matrix = matrix_retain(A);
  spmv_matrix_free(old);
  blocks_free(&finest->A);
  TRY(blocks_of_csr(&finest->A, A, side, hierarchy->threads));
  finest->unit = find_unit(A);
  finest->noise = A->flags & SPMV_FLOAT ? 2 * FLT_EPSILON : 32 * DBL_EPSILON;
  finest->measures_itself = true;
  const bool is_new = !finest->modes;
  if (is_new)
    TRY(take_modes(finest, A));
  TRY(survey_level(finest, hierarchy->threads));
  TRY(check_diagonal(finest, A));
  if (!is_new || finest->B || finest->modes > 1 || !looks_scaled(finest))
    return SPMV_OK;
  TRY(unscale_mode(finest));
  return survey_level(finest, hierarchy->threads);
}
