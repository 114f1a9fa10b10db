/* The plug-in for banded LU on the CPU: any LAPACK and its BLAS, by their Fortran names. Each
 * size_t at the end of a call is the length of one of its strings. The BLAS is loaded as a
 * dependency of LAPACK, which the linker keeps for the sake of dlaswp. */
#include "solvers/direct/band.h"

void dlaswp_(const int *cols, double *A, const int *lda, const int *first, const int *last,
             const int *pivots, const int *elimination);
void dtrsm_(const char *side, const char *triangle, const char *transposed, const char *diagonal,
            const int *rows, const int *cols, const double *alpha, const double *T, const int *ldt,
            double *B, const int *ldb, size_t, size_t, size_t, size_t);
void dgemm_(const char *A_transposed, const char *B_transposed, const int *rows, const int *cols,
            const int *inner, const double *alpha, const double *A, const int *lda, const double *B,
            const int *ldb, const double *beta, double *C, const int *ldc, size_t, size_t);

static void eliminate(const struct panel *panel) {
  static const double one = 1, minus_one = -1;
  const int *ld = &panel->ld;
  double *beside = panel->corner + (ptrdiff_t)panel->width * panel->ld;
  int pivots[WIDEST_PANEL];
  bool exchanged = false;
  if (!panel->right)
    return;
  for (int j = 0; j < panel->width; j++) {
    pivots[j] = panel->pivots[j] + 1;
    exchanged |= panel->pivots[j] != j;
  }
  if (exchanged)
    dlaswp_(&panel->right, beside, ld, &(int){1}, &panel->width, pivots, &(int){1});
  dtrsm_("L", "L", "N", "U", &panel->width, &panel->right, &one, panel->corner, ld, beside, ld, 1,
         1, 1, 1);
  dgemm_("N", "N", &panel->below, &panel->right, &panel->width, &minus_one,
         panel->corner + panel->width, ld, beside, ld, &one, beside + panel->width, ld, 1, 1);
}

__attribute__((visibility("default")))
const struct lapack_plugin spmv_jit_plugin = {SPMV_JIT_VERSION, eliminate};
