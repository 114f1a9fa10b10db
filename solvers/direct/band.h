/* LU with partial pivoting, of a matrix whose entries lie within `reach` of the diagonal.
 *
 * It is blocked. A panel of a few columns is factored on the host. The rest of the panel's rows
 * then take one triangular solve (trsm), and the block below them one matrix product (gemm). */
#ifndef SPMV_SOLVERS_DIRECT_BAND_H
#define SPMV_SOLVERS_DIRECT_BAND_H

#include "solvers/solver.h"

/* The columns of a panel. More would make gemm little faster, and the band taller. */
enum { WIDEST_PANEL = 32 };

/* Column j is stored from row j - above, so element (i, j) is at above + i + j (height - 1). Any
 * block inside the band is thus a dense column-major matrix, with leading dimension height - 1. The
 * arrays belong to the solver's workspace, which frees them. */
struct band {
  spmv_solver *solver;
  const struct band_device *device;
  int64_t size, reach, panel, above, height;
  int64_t right; /* how many columns beyond a panel its rows of U may reach, so far */
  double tiny_pivot;
  double *values, *x; /* x is a GPU's copy of the right-hand side */
  int32_t *pivots;    /* each counts rows from the first of its panel */
  const char *engine; /* says what did the trsm and gemm */
  const struct lapack_plugin *lapack;
  const struct cublas_plugin *cublas;
  void *handle; /* cuBLAS's */
};

/* Allocates the band, or refuses one that is too large for memory. */
spmv_status band_start(struct band *band, spmv_solver *solver, int64_t size, int64_t reach);

/* An empty row of S gets 1 on its diagonal. A pivot of zero is replaced by `tiny_pivot`, as it
 * might have been by rounding: a singular system can still have solutions, and the residual will
 * tell. The solver's progress callback can stop this. */
spmv_status band_factor(struct band *band, const spmv_matrix *S, double tiny_pivot);

/* Overwrites the right-hand side x, which is on the host, with the solution. */
spmv_status band_solve(struct band *band, double *x);
void band_free(struct band *band);

/* ---- What the files of the factorisation share ---- */

/* A panel has `width` columns, `below` rows under its diagonal block, and `right` columns of U
 * beside that block. `corner` is its first element. */
struct panel {
  int width, below, right, ld;
  double *corner;
  int32_t *pivots;
};

struct panel panel_at(const struct band *band, int64_t first);

/* Factors a panel whose corner and pivots are on the host, and updates band->right. */
void panel_factor(struct band *band, struct panel panel);

/* y -= factor x, on the host. */
void subtract_multiple(double *y, double factor, const double *x, int64_t length);

/* Sets band->lapack if LAPACK is worth using and safe to use, and band->engine in any case. */
void band_choose_engine(struct band *band);

/* What differs between the CPU and a GPU. */
struct band_device {
  int narrowest_panel;
  double most_bytes;

  /* The first chooses the engine, once the band is in place. The second may be NULL. */
  spmv_status (*open)(struct band *band);
  void (*close)(struct band *band);

  /* Factors the panel that begins at column `first`, and updates the columns to its right. */
  spmv_status (*eliminate)(struct band *band, int64_t first);
  spmv_status (*solve)(struct band *band, double *x);
};
extern const struct band_device band_cpu, band_gpu;

/* ---- The plug-ins, which keep both libraries out of a program that does not factor ---- */

struct lapack_plugin {
  const char *version;
  /* Applies a factored panel's row exchanges and elimination to the columns on its right. */
  void (*eliminate)(const struct panel *panel);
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
