#include "matrix/factors.h"

#include "base/error.h"
#include "base/memory.h"
#include "matrix/number.h"
#include "matrix/symmetry.h"
#include "matrix/value_classes.h"

#include <inttypes.h>

static spmv_status one_triangle(struct factors *factors, const spmv_matrix *A,
                                const struct options *options, int threads) {
  /* The triangle is named as it lies in the caller's matrix, of which A may be the transpose. */
  struct triangle *T = factors->triangle;
  const bool upper = (options->inverse == INVERSE_UPPER) != (options->op != OP_NONE);
  TRY(triangles_of(upper ? NULL : T, upper ? T : NULL, A, threads));
  if (options->diagonal == DIAGONAL_STORED)
    return check_pivots(T->diagonal, A->flags, A->rows, "a triangular solve");
  triangle_make_unit(T);
  return SPMV_OK;
}

/* A diagonal matrix is a triangle with no other entries. */
static spmv_status jacobi(struct triangle *T, const spmv_matrix *A, int threads) {
  if (!(T->diagonal = diagonal_of(A, threads)) ||
      !(T->strict = matrix_allocate(A->rows, A->rows, 0, A->flags)))
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i <= A->rows; i++)
    set_row_begin(T->strict, i, 0);
  return check_pivots(T->diagonal, A->flags, A->rows, "jacobi");
}

/* (D + L) D^-1 (D + U) = (D + L) (I + D^-1 U) */
static spmv_status sgs(struct triangle *L, struct triangle *U, const spmv_matrix *A, int threads) {
  TRY(triangles_of(L, U, A, threads));
  TRY(check_pivots(U->diagonal, A->flags, A->rows, "sgs"));
  factorings[A->flags & TYPE_FLAGS]->scale_rows(U);
  L->diagonal = U->diagonal;
  U->diagonal = NULL;
  return SPMV_OK;
}

/* The whole diagonal counts as part of the pattern, so elimination may make a pivot of a zero. */
static spmv_status ilu0(struct triangle *L, struct triangle *U, const spmv_matrix *A, int threads) {
  TRY(triangles_of(L, U, A, threads));
  void *work = allocate_zeroed(2 * A->rows, value_size(A->flags));
  const spmv_status status =
      work ? factorings[A->flags & TYPE_FLAGS]->ilu0(L, U, work) : SPMV_ERROR_MEMORY;
  free(work);
  return status;
}

static bool has_upper_entries(const spmv_matrix *A) {
  for (int64_t i = 0; i < A->rows; i++)
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      if (column_of(A, k) > i)
        return true;
  return false;
}

/* The lower triangle of a Hermitian matrix, of which the caller may have given just either one. */
static spmv_status hermitian_half(struct triangle *L, const spmv_matrix *A, bool checks,
                                  int threads) {
  TRY(triangles_of(L, NULL, A, threads));
  TRY(check_pivots(L->diagonal, A->flags, A->rows, "ic0"));
  if (!has_upper_entries(A))
    return SPMV_OK;
  if (L->strict->entries) {
    const bool is_known = A->mirrored && !(A->flags & SPMV_COMPLEX);
    const spmv_status status = checks && !is_known ? check_near_symmetry(A, threads) : SPMV_OK;
    return status == SPMV_ERROR_MATRIX
               ? FAIL(status, "ic0 needs a symmetric matrix, but %s; try ilu0", spmv_last_error())
               : status;
  }
  struct triangle U = {0};
  triangle_free(L);
  spmv_status status = triangles_of(NULL, &U, A, threads);
  if (!status)
    status = triangle_adjoint(L, &U);
  triangle_free(&U);
  return status;
}

static spmv_status check_definite(const struct triangle *L) {
  const spmv_matrix *B = L->strict;
  for (int64_t i = 0; i < B->rows; i++) {
    if (!(creal(number_at(L->diagonal, B->flags, i)) * creal(number_at(L->diagonal, B->flags, 0)) >=
          0))
      return FAIL(SPMV_ERROR_MATRIX,
                  "ic0 needs a definite matrix, but the diagonal has opposite signs in row 1 and "
                  "row %" PRId64 ", counting from 1; try ilu0",
                  i + 1);
    for (int64_t k = row_begin(B, i); k < row_begin(B, i + 1); k++)
      if (!value_is_finite(B, k))
        return FAIL(SPMV_ERROR_MATRIX,
                    "ic0 cannot factor the Inf or NaN in row %" PRId64 ", counting from 1", i + 1);
  }
  return SPMV_OK;
}

static void negate(struct triangle *T) {
  const spmv_matrix *B = T->strict;
  for (int64_t k = 0; k < B->entries * components(B->flags); k++)
    set_real((void *)B->values, B->flags, k, -real_at(B->values, B->flags, k));
  for (int64_t i = 0; i < B->rows * components(B->flags); i++)
    set_real(T->diagonal, B->flags, i, -real_at(T->diagonal, B->flags, i));
}

/* If a pivot is not positive, the diagonal is shifted and the factoring starts again (Manteuffel,
 * 1980). A shift as large as a row's length makes any definite matrix diagonally dominant, which
 * ensures success. A negative definite A is factored as -L L^H. */
static spmv_status ic0(struct factors *factors, const spmv_matrix *A, bool checks, int threads) {
  const double first_shift = 1e-3;
  struct triangle *L = factors->triangle;
  bool negative = false;
  for (bool done = false; !done;) {
    triangle_free(L);
    TRY(hermitian_half(L, A, checks && factors->shift == 0, threads));
    TRY(check_definite(L));
    if ((negative = A->rows && creal(number_at(L->diagonal, A->flags, 0)) < 0))
      negate(L);
    void *work = allocate_zeroed(2 * A->rows, value_size(A->flags));
    if (!work)
      return SPMV_ERROR_MEMORY;
    done = factorings[A->flags & TYPE_FLAGS]->ic0(L, factors->shift, work);
    free(work);
    if (!done && factors->shift > 2 * (double)A->rows)
      return FAIL(SPMV_ERROR_MATRIX, "ic0 needs a definite matrix, and this one is far from it");
    if (!done)
      factors->shift = fmax(2 * factors->shift, first_shift);
  }
  TRY(triangle_adjoint(L + 1, L));
  if (negative)
    negate(L);
  return SPMV_OK;
}

spmv_status factors_of(struct factors *factors, const spmv_matrix *A, const struct options *options,
                       int threads) {
  struct triangle *T = factors->triangle;
  *factors = (struct factors){count_factors(options)};
  switch (options->inverse) {
  case INVERSE_JACOBI: return jacobi(T, A, threads);
  case INVERSE_SGS: return sgs(T, T + 1, A, threads);
  case INVERSE_ILU0: return ilu0(T, T + 1, A, threads);
  case INVERSE_IC0:
    return ic0(factors, A, !options->trusts_symmetry && options->symmetry == SYMMETRY_EXACT,
               threads);
  default: return one_triangle(factors, A, options, threads);
  }
}

void factors_free(struct factors *factors) {
  for (int i = 0; i < MOST_FACTORS; i++)
    triangle_free(&factors->triangle[i]);
}
