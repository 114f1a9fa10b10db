/* The plug-in for banded LU on the CPU: any LAPACK, by its Fortran names. */
#include "solvers/band.h"

void dgbtrf_(const int *rows, const int *cols, const int *below, const int *above, double *band,
             const int *height, int *pivots, int *info);
void dgbtrs_(const char *transposed, const int *size, const int *below, const int *above,
             const int *sides, const double *band, const int *height, const int *pivots, double *x,
             const int *ldx, int *info, size_t letters);

static int factor(int size, int reach, double *values, int height, int *pivots) {
  int info = 0;
  dgbtrf_(&size, &size, &reach, &reach, values, &height, pivots, &info);
  return info;
}

static int solve(int size, int reach, const double *values, int height, const int *pivots,
                 double *x) {
  int info = 0;
  dgbtrs_("N", &size, &reach, &reach, &(int){1}, values, &height, pivots, x, &size, &info, 1);
  return info;
}

__attribute__((visibility("default")))
const struct lapack_plugin spmv_jit_plugin = {SPMV_JIT_VERSION, factor, solve};
