/* The plug-in for sparse LU. KLU reads CSR as the columns of the transpose, so that is what it
 * solves with. */
#include "solvers/direct/sparse_lu.h"

#include <klu.h>

_Static_assert(sizeof(SuiteSparse_long) == sizeof(int64_t), "KLU's long indices have 64 bits");

enum { BY_AMD, BY_COLAMD };

static klu_l_common settings(const struct lu *lu) {
  klu_l_common common;
  klu_l_defaults(&common);
  common.tol = lu->pivots_freely ? 0.1 : common.tol;
  return common;
}

static spmv_status status_of(const void *result, const klu_l_common *common) {
  return result ? SPMV_OK : common->status == KLU_SINGULAR ? SPMV_ERROR_MATRIX : SPMV_ERROR_MEMORY;
}

/* No ordering would improve a band that is at least half full. */
static bool is_band(const struct lu *lu) { return lu->rows * lu->reach < lu->offsets[lu->rows]; }

/* Only AMD predicts the fill, so it is run even if COLAMD is to be used. That fills about as much.
 */
static spmv_status analyse(struct lu *lu) {
  klu_l_common common = settings(lu);
  if (is_band(lu)) {
    common.btf = false;
    lu->entries = (double)(lu->rows * (2 * lu->reach + 1));
    lu->operations = lu->entries * (double)lu->reach;
    lu->symbolic = klu_l_analyze_given(lu->rows, lu->offsets, lu->columns, NULL, NULL, &common);
    return status_of(lu->symbolic, &common);
  }
  klu_l_symbolic *symbolic = lu->symbolic =
      klu_l_analyze(lu->rows, lu->offsets, lu->columns, &common);
  if (symbolic) {
    lu->entries = symbolic->lnz + symbolic->unz + (double)symbolic->nzoff;
    lu->operations = symbolic->est_flops;
  }
  return status_of(symbolic, &common);
}

static spmv_status factor(struct lu *lu) {
  klu_l_common common = settings(lu);
  if (lu->pivots_freely && !is_band(lu)) {
    klu_l_free_symbolic((klu_l_symbolic **)&lu->symbolic, &common);
    common.ordering = BY_COLAMD;
    if (!(lu->symbolic = klu_l_analyze(lu->rows, lu->offsets, lu->columns, &common)))
      return SPMV_ERROR_MEMORY;
  }
  lu->numeric = (lu->is_complex ? klu_zl_factor : klu_l_factor)(lu->offsets, lu->columns,
                                                                lu->values, lu->symbolic, &common);
  if (lu->numeric)
    (lu->is_complex ? klu_zl_rcond : klu_l_rcond)(lu->symbolic, lu->numeric, &common);
  lu->pivot_ratio = common.rcond;
  return status_of(lu->numeric, &common);
}

/* KLU has no callback. But it reads a column's values only when it comes to that column, and halts
 * at a pivot of zero. These stores race with its loads, but it never computes an address from a
 * value, and whatever it then finds is thrown away. */
static void interrupt(struct lu *lu) {
  volatile double *values = lu->values;
  for (int64_t k = 0; k < lu->offsets[lu->rows] * (lu->is_complex ? 2 : 1); k++)
    values[k] = 0;
}

static void solve(const struct lu *lu, int64_t vectors, double *x) {
  klu_l_common common = settings(lu);
  if (lu->is_complex)
    klu_zl_tsolve(lu->symbolic, lu->numeric, lu->rows, vectors, x, 0, &common);
  else
    klu_l_tsolve(lu->symbolic, lu->numeric, lu->rows, vectors, x, &common);
}

static void release(struct lu *lu) {
  klu_l_common common = settings(lu);
  (lu->is_complex ? klu_zl_free_numeric : klu_l_free_numeric)((klu_l_numeric **)&lu->numeric,
                                                              &common);
  klu_l_free_symbolic((klu_l_symbolic **)&lu->symbolic, &common);
}

__attribute__((visibility("default"))) const struct lu_plugin spmv_jit_plugin = {
    SPMV_JIT_VERSION, analyse, factor, interrupt, solve, release};
