#include "multigrid/given.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "matrix/convert.h"
#include "matrix/number.h"
#include "matrix/triangle.h"
#include "multigrid/nodes.h"

#include <inttypes.h>
#include <math.h>

/* The last level is inverted as a dense matrix, which takes cubic time. */
enum { MOST_COARSEST_ROWS = 4096 };

/* ---- Checking the hierarchy ---- */

static spmv_status check_matrix(const struct given_levels *given, const spmv_matrix *const *list,
                                char name, int k, int64_t rows, int64_t cols) {
  const spmv_matrix *M = list[k];
  if ((M->flags & TYPE_FLAGS) != (given->A[0]->flags & TYPE_FLAGS))
    return FAIL(SPMV_ERROR_MATRIX, "at level %d, %c[%d] has %s values, but A[0] has %s", k, name, k,
                type_name(M->flags), type_name(given->A[0]->flags));
  if (M->rows != rows || M->cols != cols)
    return FAIL(SPMV_ERROR_MATRIX,
                "at level %d, %c[%d] is %" PRId64 " x %" PRId64 ", and must be %s%" PRId64
                " x %" PRId64 "%s",
                k, name, k, M->rows, M->cols, name == 'A' ? "square, such as " : "", rows, cols,
                name == 'A' ? "" : " to join that level with the next");
  return SPMV_OK;
}

spmv_status check_given_levels(const struct given_levels *given) {
  const int last = given->levels - 1;
  if (last < 0 || last >= MOST_LEVELS)
    return FAIL(SPMV_ERROR_ARGUMENT, "a hierarchy has 1 to %d levels, not %d", MOST_LEVELS,
                given->levels);
  if (!given->A || (last > 0 && !given->P))
    return FAIL(SPMV_ERROR_ARGUMENT, "the array %c is NULL", given->A ? 'P' : 'A');
  for (int k = 0; k <= last; k++) {
    const int missing = !given->A[k]                           ? 'A'
                        : k < last && !given->P[k]             ? 'P'
                        : k < last && given->R && !given->R[k] ? 'R'
                                                               : 0;
    if (missing)
      return FAIL(SPMV_ERROR_ARGUMENT, "at level %d, %c[%d] is NULL", k, missing, k);
    TRY(check_matrix(given, given->A, 'A', k, given->A[k]->rows, given->A[k]->rows));
  }
  for (int k = 0; k < last; k++) {
    TRY(check_matrix(given, given->P, 'P', k, given->A[k]->rows, given->A[k + 1]->rows));
    if (given->R)
      TRY(check_matrix(given, given->R, 'R', k, given->A[k + 1]->rows, given->A[k]->rows));
  }
  if (given->A[last]->rows > MOST_COARSEST_ROWS)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "level %d is the last, and has %" PRId64
                " rows; at most %d can be solved directly, so add a coarser level",
                last, given->A[last]->rows, MOST_COARSEST_ROWS);
  return SPMV_OK;
}

/* Only the finest is sampled, since a coarse level's rounding errors may be as large as its
 * entries. */
bool is_unsymmetric(const struct given_levels *given, int64_t threads) {
  const spmv_matrix *A = given->A[0];
  if (given->levels == 1 ||
      (A->flags & (A->flags & SPMV_COMPLEX ? SPMV_HERMITIAN : SPMV_SYMMETRIC | SPMV_HERMITIAN)))
    return false;
  spmv_matrix *csr =
      matrix_to_csr_on(A, A->format == FORMAT_CSC ? OP_TRANSPOSE : OP_NONE, false, threads);
  const bool answer = csr && sampled_asymmetry(csr) > NOTABLE_ASYMMETRY;
  spmv_matrix_free(csr);
  return answer;
}

/* ---- Taking its levels ---- */

spmv_status find_transfers(spmv_matrix *pair[2], const struct given_levels *given, int k,
                           int64_t op, int64_t threads) {
  spmv_matrix *R = given->R ? matrix_retain(given->R[k])
                            : matrix_to_csr_on(given->P[k], OP_ADJOINT, false, threads);
  pair[op != OP_NONE] = matrix_to_csr_on(given->P[k], op, false, threads);
  pair[op == OP_NONE] = R ? matrix_to_csr_on(R, op, false, threads) : NULL;
  spmv_matrix_free(R);
  return pair[0] && pair[1] ? SPMV_OK : SPMV_ERROR_MEMORY;
}

/* A coarse matrix is a sum of much larger terms, which cancel. The size of those terms, and not its
 * own, says which of its eigenvalues are only rounding error. */
spmv_status coarsen_scales(double **scales, const spmv_matrix *P, const spmv_matrix *R) {
  double *coarse = allocate_zeroed(R->rows, sizeof *coarse);
  if (!coarse)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i < P->rows; i++)
    for (int64_t k = row_begin(P, i); k < row_begin(P, i + 1); k++) {
      const double size = magnitude_of(number_at(P->values, P->flags, k));
      coarse[column_of(P, k)] += size * size * (*scales)[i];
    }
  for (int64_t i = 0; i < R->rows; i++) {
    double sum = 0;
    for (int64_t k = row_begin(R, i); k < row_begin(R, i + 1); k++) {
      const double size = magnitude_of(number_at(R->values, R->flags, k));
      sum += size * size * (*scales)[column_of(R, k)];
    }
    coarse[i] = sqrt(coarse[i]) * sqrt(sum);
  }
  free(*scales);
  *scales = coarse;
  return SPMV_OK;
}

double *diagonal_sizes(const spmv_matrix *A, int threads) {
  void *diagonal = diagonal_of(A, threads);
  double *sizes = diagonal ? allocate(A->rows, sizeof *sizes) : NULL;
  for (int64_t i = 0; sizes && i < A->rows; i++)
    sizes[i] = magnitude_of(number_at(diagonal, A->flags, i));
  free(diagonal);
  return sizes;
}

spmv_status at_level(int k, spmv_status status) {
  return status ? FAIL(status, "at level %d, %s", k, spmv_last_error()) : SPMV_OK;
}

static spmv_status adopt_level(struct hierarchy *hierarchy, const struct given_levels *given, int k,
                               int64_t op) {
  struct level *level = &hierarchy->levels[k];
  const int threads = hierarchy->threads;
  spmv_matrix *pair[2], *A = matrix_to_csr_on(given->A[k + 1], op, false, threads);
  level->smoothed = true;
  level[1] = (struct level){.modes = 1, .noise = level->noise, .unit = level->unit};
  hierarchy->count++;
  spmv_status status = find_transfers(pair, given, k, op, threads);
  if (!A || !(level[1].scales = allocate_copy(level->scales, level->A.rows, sizeof *level->scales)))
    status = SPMV_ERROR_MEMORY;
  if (!status && (coarsen_scales(&level[1].scales, pair[0], pair[1]) ||
                  blocks_of_csr(&level->P, pair[0], 1, threads) ||
                  blocks_of_csr(&level->R, pair[1], 1, threads) ||
                  blocks_of_csr(&level[1].A, A, 1, threads) || survey_level(level + 1, threads)))
    status = spmv_last_status();
  spmv_matrix_free(A);
  spmv_matrix_free(pair[0]);
  spmv_matrix_free(pair[1]);
  return status;
}

spmv_status hierarchy_adopt(struct hierarchy *hierarchy, const struct given_levels *given,
                            int64_t op) {
  spmv_matrix *A = matrix_to_csr_on(given->A[0], op, false, hierarchy->threads);
  hierarchy->levels->modes = hierarchy->count = 1;
  const spmv_status status = A ? at_level(0, take_finest(hierarchy, A, 1)) : SPMV_ERROR_MEMORY;
  spmv_matrix_free(A);
  TRY(status);
  for (int k = 0; k + 1 < given->levels; k++)
    TRY(at_level(k + 1, adopt_level(hierarchy, given, k, op)));
  return at_level(given->levels - 1, invert_last(hierarchy));
}
