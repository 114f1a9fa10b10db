/* Timing several ways to do one product, fairly: they take turns, and every result is checked. */
#ifndef SPMV_BENCH_RACE_H
#define SPMV_BENCH_RACE_H

#include "spmv_jit.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Y = op(A) X, for zero-based CSR with 32-bit offsets and columns. X and Y have no gaps. */
struct task {
  const spmv_matrix *matrix;
  int32_t rows, cols;
  const int32_t *offsets, *columns;
  const void *values;
  unsigned type;
  bool transpose;
  int vectors, threads;
  void *x, *y; /* on the device, if there is one */
  void *host_x, *host_y;
  struct device *device;
  bool column_major;

  /* If the task is not a product, this computes one vector of it, in doubles. */
  void (*reference)(const struct task *task, const double *x, double *y);
};

struct method {
  /* Returns its state, or NULL if it cannot do this task. */
  void *(*prepare)(const struct task *task, const char *setting);
  void (*multiply)(void *state, const struct task *task);
  void (*release)(void *state);
};

/* Our setting is option words, and our state the plan. MKL's setting is "plain" or "optimised",
 * and the latter may be followed by the number of products to expect. Either may come after "bsr "
 * or "symmetric ", or both, for MKL's products with those forms of the matrix. */
extern const struct method our_method, plain_method, mkl_method, eigen_method, cusparse_method;

/* A method is this library's if this is its `release`. */
void release_plan(void *plan);

/* These take this library's option words too. With the first, the plan is not told the width of a
 * block. The second multiplies each vector by itself, and needs a column-major task. */
extern const struct method unplanned_method, separate_method;

/* MKL's triangular solve and its symmetric Gauss-Seidel sweep from zero, for doubles. The setting
 * is "plain" or "optimised". */
extern const struct method mkl_trsv_method, mkl_symgs_method;

/* MKL's ILU(0) of the task's matrix, whose pattern it needs counted from 1. */
void mkl_ilu0(const struct task *task, const int32_t *offsets, const int32_t *columns,
              double *factors);

/* A state for mkl_method that holds the transpose, made by MKL's own conversion. */
void *mkl_transposed(const struct task *task, const char *setting);

struct runner {
  const struct method *method; /* NULL if it was not built */
  const char *setting;
  void *state;
  double setup_seconds;
  double seconds; /* the median for one product; NaN if it did not run */
};

/* Makes random X and room for Y. Ends the program on failure, as all of the benchmark does. */
struct task task_create(const spmv_matrix *A, bool transpose, int vectors, int threads, bool gpu);
void task_free(struct task *task);

/* The part of one of our plans that does the task's product. */
const struct executor *timed_executor(const spmv_plan *plan);

/* Our plans are timed on their final kernels, however long those take to arrive, unless this says
 * that none can. */
extern bool compiler_is_hidden;
void race(struct runner *runners, int count, const struct task *given);
void race_finish(struct runner *runners, int count);

/* Waits for the threads that a peer has left spinning. */
void let_threads_sleep(void);

#define require(condition) ((condition) ? (void)0 : give_up())
__attribute__((noreturn)) void give_up(void);
double median(double *numbers, int count);

#ifdef __cplusplus
}
#endif
#endif
