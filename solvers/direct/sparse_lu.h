/* method=direct: sparse LU by SuiteSparse's KLU, in double precision and on the host. */
#ifndef SPMV_SOLVERS_DIRECT_SPARSE_LU_H
#define SPMV_SOLVERS_DIRECT_SPARSE_LU_H

#include "spmv_jit_solve.h"

#include <stdbool.h>

/* Each is the number of entries whose product takes as long. */
struct lu_work {
  double factoring, solving;
};

/* Orders the solver's matrix, unless that has been done, and predicts the work. It fails if the
 * factors would not fit in memory. */
spmv_status sparse_lu_analyse(spmv_solver *solver, struct lu_work *work);

/* If it `is_wary`, a matrix that is singular to working precision is refused too. */
spmv_status sparse_lu_factor(spmv_solver *solver, bool is_wary);

/* The first keeps an analysis that has not yet been used. */
void sparse_lu_drop_factors(spmv_solver *solver);
void sparse_lu_free(spmv_solver *solver);

/* ---- The plug-in ---- */

/* A square matrix in CSR with no repeats, and its factors. */
struct lu {
  int64_t rows;
  int64_t *offsets, *columns;
  double *values;
  bool is_complex;
  int64_t reach;      /* the greatest distance of an entry from the diagonal */
  bool pivots_freely; /* The ordering must then bound the fill for any exchange of rows. */

  double entries, operations; /* of the factors, as the analysis predicts */
  double pivot_ratio;         /* of the least to the greatest, once the rows are scaled */
  void *symbolic, *numeric;
};

/* The first two return SPMV_ERROR_MEMORY, or SPMV_ERROR_MATRIX for a singular matrix, and record
 * nothing. */
struct lu_plugin {
  const char *version;
  spmv_status (*analyse)(struct lu *lu);
  spmv_status (*factor)(struct lu *lu);
  /* Makes a `factor` that is running on another thread end soon, with a result of no use. */
  void (*interrupt)(struct lu *lu);
  void (*solve)(const struct lu *lu, int64_t vectors, double *x); /* in place */
  void (*release)(struct lu *lu);
};

#endif
