/* drive-mpi OPTIONS BLOCK...: rank r reads the rth block, or the last. It plans, iterates until the
 * tuning is over, and prints one line. A block is a file, or "empty". */
#include "spmv_jit_mpi.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Whether every product agrees with the built-in kernel's. */
static bool iterate(spmv_plan *plan, const spmv_matrix *A) {
  const int64_t rows = spmv_matrix_rows(A), cols = spmv_matrix_cols(A);
  double *x = calloc((size_t)(cols + 2 * rows), sizeof *x), *y = x + cols, *expected = y + rows,
         scale = 0;
  spmv_plan *plain = spmv_jit_compile_with(A, "jit=off threads=1");
  for (int64_t j = 0; j < cols; j++)
    x[j] = sin((double)j);
  bool right = !spmv_apply(plain, 1, x, 0, expected);
  for (int64_t i = 0; i < rows; i++)
    scale = fmax(scale, fabs(expected[i]));
  for (bool last = false; !last;) {
    last = strcmp(spmv_plan_info(plan, "tuning"), "done") == 0;
    for (int64_t i = 0; i < rows; i++)
      y[i] = NAN; /* A kernel that writes nothing must not pass on the last one's result. */
    right &= !spmv_apply(plan, 1, x, 0, y);
    right &= !spmv_mpi_tune(plan, MPI_COMM_WORLD);
    for (int64_t i = 0; i < rows; i++)
      right &= fabs(y[i] - expected[i]) <= 1e-12 * scale;
  }
  spmv_plan_free(plain);
  free(x);
  return right;
}

int main(int argc, char **argv) {
  int rank = 0;
  if (spmv_mpi_compile(NULL, NULL, MPI_COMM_WORLD) ||
      !strstr(spmv_last_error(), "MPI is not initialised"))
    return 1;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char *block = argv[2 + rank < argc ? 2 + rank : argc - 1];
  spmv_matrix *A = strcmp(block, "empty") == 0 ? spmv_matrix_csr(0, 5, NULL, NULL, NULL, 0)
                                               : spmv_matrix_read(block);
  spmv_plan *plan = spmv_mpi_compile(A, argv[1], MPI_COMM_WORLD);
  const bool right = !plan || iterate(plan, A);
  if (plan)
    printf("rank %d: rounds=%s threads=%s origin=%s %s\n", rank, spmv_plan_info(plan, "rounds"),
           spmv_plan_info(plan, "threads"), spmv_plan_info(plan, "origin"),
           spmv_plan_info(plan, "recipe"));
  else
    printf("rank %d: failed: %s\n", rank, spmv_last_error());
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  MPI_Finalize();
  return !right;
}
