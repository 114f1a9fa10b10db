/* LU with partial pivoting, of a matrix whose entries lie within `reach` of the diagonal. */
#ifndef SPMV_SOLVERS_BAND_H
#define SPMV_SOLVERS_BAND_H

#include "runtime/space.h"

/* Column j is stored from row j - above, so element (i, j) is at above + i + j (height - 1). */
struct band {
  struct space *space;
  int64_t size, reach, above, height;
  double *values, *x; /* in the space; x only on a GPU */
  int32_t *pivots;
  const struct lapack_plugin *lapack;
  const struct cublas_plugin *cublas;
  void *handle;
};

/* Refuses a band too large for memory, before anything is built. */
spmv_status band_start(struct band *band, struct space *space, int64_t size, int64_t reach);

/* An empty row gets 1 on its diagonal. */
spmv_status band_factor(struct band *band, const spmv_matrix *S);

/* In place, on the host. */
spmv_status band_solve(struct band *band, double *x);
void band_free(struct band *band);

/* ---- band_gpu.c ---- */

enum { BAND_PANEL = 32 };
spmv_status band_factor_on_gpu(void *band);
spmv_status band_solve_on_gpu(void *band);
spmv_status refuse_singular(void);

/* ---- The plug-ins, which keep both libraries out of a program that does not factor ---- */

struct lapack_plugin {
  const char *version;
  /* dgbtrf and dgbtrs, returning their `info`. */
  int (*factor)(int size, int reach, double *values, int height, int *pivots);
  int (*solve)(int size, int reach, const double *values, int height, const int *pivots, double *x);
};

/* Column-major, in the current context and on its default stream. Each returns cuBLAS's status. */
struct cublas_plugin {
  const char *version;
  int (*create)(void **handle);
  int (*destroy)(void *handle);
  /* B = T^-1 B, where T is unit lower triangular, or else upper. */
  int (*divide)(void *handle, bool lower, int rows, int cols, const double *T, int ldt, double *B,
                int ldb);
  /* C -= A B */
  int (*subtract)(void *handle, int rows, int cols, int inner, const double *A, int lda,
                  const double *B, int ldb, double *C, int ldc);
};

#endif
