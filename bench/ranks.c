/* spmv-bench-mpi: what online tuning costs across ranks, by parallel and by sequential experiments.
 * Each rank takes an equal band of a matrix's rows. As published, overhead is the time beyond what
 * the same products would have taken had the winner been known from the start. */
#include "base/clock.h"
#include "base/memory.h"
#include "files/generate.h"
#include "matrix/reference.h"
#include "spmv_jit_mpi.h"

#include <stdio.h>

enum { RUNS = 5, STEADY_PRODUCTS = 200 };

static void require(bool success) {
  if (success)
    return;
  fprintf(stderr, "spmv-bench-mpi: %s\n", spmv_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

static spmv_matrix *band_of(const spmv_matrix *A, int rank, int ranks) {
  const int64_t first = share_begin(A->rows, ranks, rank),
                rows = share_begin(A->rows, ranks, rank + 1) - first, begin = row_begin(A, first);
  spmv_matrix *band = matrix_allocate(rows, A->cols, row_begin(A, first + rows) - begin, 0);
  require(band);
  for (int64_t i = 0; i <= rows; i++)
    set_row_begin(band, i, row_begin(A, first + i) - begin);
  memcpy((void *)band->columns, (const int32_t *)A->columns + begin,
         (size_t)band->entries * sizeof(int32_t));
  memcpy((void *)band->values, value_of(A, begin), (size_t)band->entries * sizeof(double));
  return band;
}

static double slowest(double number) {
  MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return number;
}

/* Each iteration ends in a reduction, as a solver's does. */
static void iterate(spmv_plan *plan, const double *x, double *y) {
  require(!spmv_apply(plan, 1, x, 0, y) && !spmv_mpi_tune(plan, MPI_COMM_WORLD));
  slowest(0);
}

static void run(const spmv_matrix *band, const char *experiments, const char *options,
                const double *x, double *y, bool reports) {
  char words[512];
  snprintf(words, sizeof words,
           "tune=online candidates=classic cache=off threads=1 experiments=%s %s", experiments,
           options);
  slowest(0);
  const double start = clock_seconds();
  spmv_plan *plan = spmv_mpi_compile(band, words, MPI_COMM_WORLD);
  require(plan);
  int products = 0;
  for (; strcmp(spmv_plan_info(plan, "tuning"), "running") == 0; products++)
    iterate(plan, x, y);
  const double tuned = clock_seconds();
  for (int i = 0; i < STEADY_PRODUCTS; i++)
    iterate(plan, x, y);
  const double product = slowest((clock_seconds() - tuned) / STEADY_PRODUCTS),
               overhead = slowest(tuned - start) - products * product,
               rounds = slowest(strtod(spmv_plan_info(plan, "rounds"), NULL));
  require(worst_error(band,
                      &(struct claim){.alpha = {1}, .x = x, .y = y, .x_stride = 1, .y_stride = 1},
                      &(int64_t){0}) <= 1);
  if (reports)
    printf("%-11s %6.0f %8d %10.3f %10.1f  %s\n", experiments, rounds, products, overhead,
           1e6 * product, spmv_plan_info(plan, "recipe"));
  spmv_plan_free(plan);
}

int main(int argc, char **argv) {
  int rank = 0, ranks = 0;
  if (argc < 2 || argc > 3 || argv[1][0] == '-')
    return fputs("usage: mpiexec -n RANKS spmv-bench-mpi MATRIX [OPTIONS]\n", stderr), 2;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  spmv_matrix *given = matrix_load(argv[1]), *A = given ? matrix_with_type(given, 0) : NULL;
  require(A);
  spmv_matrix *band = band_of(A, rank, ranks);
  double *x = allocate(band->cols, sizeof *x), *y = allocate(band->rows, sizeof *y);
  require(x && y);
  for (int64_t j = 0; j < band->cols; j++)
    x[j] = 1 + (double)(j % 7);
  if (rank == 0)
    puts("experiments rounds products overhead_s product_us  rank 0 ends on");
  for (int i = 0; i < 2 * RUNS; i++)
    run(band, i % 2 ? "sequential" : "parallel", argc > 2 ? argv[2] : "", x, y, rank == 0);
  free(x);
  free(y);
  spmv_matrix_free(band);
  spmv_matrix_free(A);
  spmv_matrix_free(given);
  return MPI_Finalize();
}
