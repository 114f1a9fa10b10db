/* Whole solves beside the same iteration on oneMKL. Set-up is included, and so is a swap of
 * kernels in mid-solve. The cache is warm. */
#include "base/clock.h"
#include "base/memory.h"
#include "bench/mode.h"
#include "solvers/solver.h"

#include <stdio.h>

enum { ROUNDS = 3, QUERIES = 10 };

/* One contender: it fills `result`, and returns its iterations. */
struct entrant {
  int64_t (*run)(const struct task *task, const char *setting, double *result);
  const char *setting;
  double seconds, iterations;
};

static const int64_t *query_nodes(const struct task *task) {
  static int64_t nodes[QUERIES];
  for (int q = 0; q < QUERIES; q++)
    nodes[q] = row_of_entry(task->matrix, task->matrix->entries / QUERIES * q);
  return nodes;
}

static int64_t run_ours(const struct task *task, const char *setting, double *result) {
  char words[512];
  snprintf(words, sizeof words, "threads=%d %s", task->threads, setting);
  spmv_solver *solver = spmv_solver_create(task->matrix, words);
  require(solver &&
          !(strstr(setting, "walk") ? spmv_rank(solver, QUERIES, query_nodes(task), result)
                                    : spmv_solve(solver, task->x, result)));
  int64_t iterations = spmv_solver_iterations(solver);
  spmv_solver_free(solver);
  return iterations;
}

/* The first round warms the cache, and checks that all agree with the first entrant. */
static void compete(const struct task *task, struct entrant *entrants, int count, int64_t length) {
  double times[8][ROUNDS], *results = allocate(2 * length, sizeof *results);
  require(results);
  for (int round = -1; round < ROUNDS; round++)
    for (int e = 0; e < count; e++) {
      double *result = memset(results + (e ? length : 0), 0, (size_t)length * sizeof *result),
             start = clock_seconds(), apart = 0, size = 0;
      entrants[e].iterations = (double)entrants[e].run(task, entrants[e].setting, result);
      if (round >= 0)
        times[e][round] = clock_seconds() - start;
      for (int64_t i = 0; i < length; i++) {
        apart += fabs(result[i] - results[i]);
        size += fabs(results[i]);
      }
      require(apart <= 1e-4 * size ||
              !FAIL(SPMV_ERROR_ARGUMENT, "\"%s\" disagrees", entrants[e].setting));
    }
  for (int e = 0; e < count; e++)
    entrants[e].seconds = median(times[e], ROUNDS);
  free(results);
}

#ifdef SPMV_BENCH_MKL
#include <mkl_cblas.h>

static int64_t run_mkl_cg(const struct task *task, const char *setting, double *x) {
  const int n = task->rows;
  double *r = allocate_copy(task->x, n, sizeof *r), *p = allocate_copy(task->x, n, sizeof *p),
         *q = allocate_zeroed(n, sizeof *q);
  struct task product = *task;
  product.x = p;
  product.y = q;
  void *A = mkl_method.prepare(&product, setting);
  int64_t iterations = 0;
  for (double rho = cblas_ddot(n, r, 1, r, 1), goal = 1e-16 * rho; rho > goal; iterations++) {
    mkl_method.multiply(A, &product);
    double alpha = rho / cblas_ddot(n, p, 1, q, 1), before = rho;
    cblas_daxpy(n, alpha, p, 1, x, 1);
    cblas_daxpy(n, -alpha, q, 1, r, 1);
    rho = cblas_ddot(n, r, 1, r, 1);
    cblas_daxpby(n, 1, r, 1, rho / before, p, 1);
  }
  mkl_method.release(A);
  free(r);
  free(p);
  free(q);
  return iterations;
}

/* One step's restarts, given the mass that each walk kept; returns the change. */
static double restart(const struct task *task, double *now, const double *before,
                      const int64_t *nodes) {
  const int width = task->vectors;
  double kept[QUERIES] = {0}, change = 0;
#pragma omp parallel for reduction(+ : kept[ : QUERIES])
  for (int64_t i = 0; i < task->rows; i++)
    for (int q = 0; q < width; q++)
      kept[q] += now[i * width + q];
  for (int q = 0; q < width; q++)
    now[nodes[q] * width + q] += 1 - kept[q];
#pragma omp parallel for simd reduction(+ : change)
  for (int64_t i = 0; i < (int64_t)task->rows * width; i++)
    change += fabs(now[i] - before[i]);
  return change;
}

/* The setting's first letter says whether to take the queries all at once, or one by one. */
static int64_t run_mkl_walk(const struct task *task, const char *setting, double *scores) {
  const int64_t n = task->rows, width = *setting == 'a' ? QUERIES : 1;
  double *values = allocate(task->matrix->entries, sizeof *values),
         *block = allocate(2 * n * width, sizeof *block);
  require(values && block);
#pragma omp parallel for
  for (int64_t i = 0; i < n; i++) {
    double total = 0;
    for (int k = task->offsets[i]; k < task->offsets[i + 1]; k++)
      total += ((const double *)task->values)[k];
    for (int k = task->offsets[i]; k < task->offsets[i + 1]; k++)
      values[k] = 0.85 * ((const double *)task->values)[k] / total;
  }
  struct task product = *task;
  product.values = values;
  product.vectors = (int)width;
  void *W = mkl_transposed(&product, strchr(setting, ' ') + 1);
  int64_t iterations = 0;
  for (int first = 0; first < QUERIES; first += (int)width) {
    double *now = memset(block, 0, (size_t)(n * width) * sizeof *now), *before = block + n * width,
           change = restart(&product, now, now, query_nodes(task) + first) + 1;
    for (iterations = 0; change > 1e-8; iterations++) {
      product.x = now;
      now = product.y = before;
      before = product.x;
      mkl_method.multiply(W, &product);
      change = restart(&product, now, before, query_nodes(task) + first);
    }
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++)
      for (int q = 0; q < width; q++)
        scores[(first + q) * n + i] = now[i * width + q];
  }
  mkl_method.release(W);
  free(values);
  free(block);
  return iterations;
}
#define WITH_MKL(...) __VA_ARGS__
#else
#define WITH_MKL(...)
#endif

static void measure(const struct task *task, const char *options, struct entrant *entrants,
                    int count, int64_t length, double *cells, struct buffer *note) {
  char words[256];
  snprintf(words, sizeof words, "%s %s", entrants->setting, options);
  entrants->setting = words;
  compete(task, entrants, count, length);
  cells[0] = entrants->seconds;
  cells[1] = entrants->iterations;
  for (const struct entrant *rival = entrants + 1; rival < entrants + count; rival++) {
    if (rival->seconds >= cells[2])
      continue;
    cells[2] = rival->seconds;
    cells[3] = rival->iterations;
    cells[4] = rival->seconds / entrants->seconds;
    note->size = 0;
    buffer_print(note, "against %s", rival->setting);
  }
  entrants->setting = NULL;
}

static void measure_cg(const struct task *task, const char *options, double *cells,
                       struct buffer *note) {
  struct entrant entrants[] = {{run_ours, "method=cg"},
                               WITH_MKL({run_mkl_cg, "plain"}, {run_mkl_cg, "optimised"})};
  measure(task, options, entrants, COUNT_OF(entrants), task->rows, cells, note);
}

static void measure_d4(const struct task *task, const char *options, double *cells,
                       struct buffer *note) {
  struct entrant entrants[] = {{run_ours, "method=d4-bicgstab"}, {run_ours, "method=bicgstab"}};
  measure(task, options, entrants, COUNT_OF(entrants), task->rows, cells, note);
}

static void measure_rank(const struct task *task, const char *options, double *cells,
                         struct buffer *note) {
  struct entrant entrants[] = {{run_ours, "method=walk"},
                               WITH_MKL({run_mkl_walk, "all plain"},
                                        {run_mkl_walk, "all optimised"},
                                        {run_mkl_walk, "each optimised"})};
  measure(task, options, entrants, COUNT_OF(entrants), (int64_t)QUERIES * task->rows, cells, note);
}

#define COLUMNS_OF_SOLVES                                                                          \
  {                                                                                                \
    {"seconds", 3}, {"iterations"}, {"rival_seconds", 3}, {"rival_iterations"}, {                  \
      "speedup", 2, GEOMETRIC_MEAN                                                                 \
    }                                                                                              \
  }
const struct mode cg_mode = {"cg", "CG beside the same on oneMKL's product and BLAS", measure_cg,
                             COLUMNS_OF_SOLVES};
const struct mode d4_mode = {"d4", "d4-bicgstab beside this library's plain BiCGSTAB", measure_d4,
                             COLUMNS_OF_SOLVES};
const struct mode rank_mode = {"rank", "ten random walks beside the same on oneMKL", measure_rank,
                               COLUMNS_OF_SOLVES};
