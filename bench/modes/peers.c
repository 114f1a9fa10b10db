/* This library beside plain CSR, oneMKL and Eigen. */
#include "base/clock.h"
#include "base/memory.h"
#include "bench/mode.h"

/* Bytes a second, summing an array far larger than any cache. */
static double memory_bandwidth(int threads) {
  enum { WORDS = 1 << 26, STREAMS = 4, ROUNDS = 7 };
  static double known;
  if (known > 0)
    return known;
  uint64_t *words = allocate_zeroed(WORDS, sizeof *words), sum = 0;
  require(words);
  for (int round = 0; round < ROUNDS; round++) {
    double start = clock_seconds();
#pragma omp parallel for simd num_threads(threads) reduction(+ : sum)
    for (int64_t i = 0; i < WORDS / STREAMS; i++)
      for (int64_t stream = 0; stream < STREAMS; stream++)
        sum += words[i + stream * (WORDS / STREAMS)];
    known = fmax(known, (double)(WORDS * sizeof *words + sum) / (clock_seconds() - start));
  }
  free(words);
  return known;
}

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  enum { OURS, PLAIN, EIGEN, MKL_PLAIN, MKL_OPTIMISED, RUNNERS = MKL_PLAIN + 8 };
  struct runner runners[] = {{&our_method, options},
                             {&plain_method, "plain CSR"},
                             {eigen_if_built, "Eigen"},
                             {mkl_if_built, "plain"},
                             {mkl_if_built, "optimised"},
                             {mkl_if_built, "bsr plain"},
                             {mkl_if_built, "bsr optimised"},
                             {mkl_if_built, "symmetric plain"},
                             {mkl_if_built, "symmetric optimised"},
                             {mkl_if_built, "bsr symmetric plain"},
                             {mkl_if_built, "bsr symmetric optimised"}};
  /* The plain loop and Eigen are written for row-major blocks. */
  if (task->column_major)
    runners[PLAIN].method = runners[EIGEN].method = NULL;
  race(runners, RUNNERS, task);
  const spmv_plan *plan = runners[OURS].state;
  const spmv_matrix *A = task->matrix;
  if (plan) {
    const struct runner *best = &runners[MKL_PLAIN];
    for (const struct runner *next = best; next < runners + RUNNERS; next++)
      best = next->seconds < best->seconds ? next : best;
    const double ours = runners[OURS].seconds, mkl = best->seconds;
    double bytes = (double)layout_bytes_read(&timed_executor(plan)->layout);
    double moved =
        bytes + (double)(A->rows + A->cols) * task->vectors * (double)value_size(A->flags);
    double row[] = {(double)A->entries,
                    1e6 * ours,
                    mkl / ours,
                    runners[PLAIN].seconds / ours,
                    runners[EIGEN].seconds / ours,
                    bytes / (double)A->entries,
                    100 * moved / ours / memory_bandwidth(task->threads),
                    1e3 * runners[OURS].setup_seconds,
                    mkl_if_built ? 1e3 * runners[MKL_OPTIMISED].setup_seconds : NAN};
    memcpy(cells, row, sizeof row);
    buffer_print(note, "%s (%s%s); oneMKL: %s", spmv_plan_info(plan, "recipe"),
                 spmv_plan_info(plan, "origin"),
                 timed_executor(plan)->layout.ordering ? ", reordered" : "",
                 best->state ? best->setting : "none");
  } else {
    buffer_print(note, "%s", spmv_last_error());
  }
  race_finish(runners, RUNNERS);
}

const struct mode peers_mode = {
    "peers",
    "speed beside plain CSR, the best of oneMKL's modes and formats, and Eigen",
    measure,
    {{"entries"},
     {"us", 1},
     {"x_mkl", 2, GEOMETRIC_MEAN, true},
     {"x_csr", 2, GEOMETRIC_MEAN},
     {"x_eigen", 2, GEOMETRIC_MEAN},
     {"bytes/nz", 2, MEDIAN},
     {"%memory", 0, MEDIAN},
     {"setup_ms", 1, MEDIAN},
     {"mkl_setup_ms", 1, MEDIAN}}};
