/* The loop that everyone writes first, built with -O3 -march=native. Threads get equal entries. */
#include "bench/race.h"
#include "matrix/matrix.h"

#include <complex.h>
#include <omp.h>

static void *prepare(const struct task *task, const char *setting) {
  (void)setting;
  return task->transpose || (task->vectors > 1 && task->column_major) ? NULL : (void *)task;
}

#define MULTIPLY_ROWS(type)                                                                        \
  for (int64_t i = begin; i < end; i++) {                                                          \
    type sum = 0;                                                                                  \
    for (int64_t k = task->offsets[i]; k < task->offsets[i + 1]; k++)                              \
      sum += ((const type *)task->values)[k] * ((const type *)task->x)[task->columns[k]];          \
    ((type *)task->y)[i] = sum;                                                                    \
  }

/* A row-major block. A caller who knows its width would let the compiler know it too. */
#define MULTIPLY_BLOCK(type, width)                                                                \
  for (int64_t i = begin; i < end; i++) {                                                          \
    type sum[width];                                                                               \
    for (int v = 0; v < (width); v++)                                                              \
      sum[v] = 0;                                                                                  \
    for (int64_t k = task->offsets[i]; k < task->offsets[i + 1]; k++)                              \
      for (int v = 0; v < (width); v++)                                                            \
        sum[v] += ((const type *)task->values)[k] *                                                \
                  ((const type *)task->x)[(int64_t)task->columns[k] * (width) + v];                \
    memcpy((type *)task->y + i * (width), sum, sizeof sum);                                        \
  }

#define MULTIPLY(type)                                                                             \
  switch (task->vectors) {                                                                         \
  case 1: MULTIPLY_ROWS(type) break;                                                               \
  case 2: MULTIPLY_BLOCK(type, 2) break;                                                           \
  case 3: MULTIPLY_BLOCK(type, 3) break;                                                           \
  case 8: MULTIPLY_BLOCK(type, 8) break;                                                           \
  default: MULTIPLY_BLOCK(type, task->vectors)                                                     \
  }

static int64_t first_row(const struct task *task, int thread) {
  if (thread == 0 || thread == task->threads)
    return thread ? task->rows : 0;
  return row_of_entry(task->matrix, share_begin(task->matrix->entries, task->threads, thread));
}

static void multiply_share(const struct task *task, int thread) {
  const int64_t begin = first_row(task, thread), end = first_row(task, thread + 1);
  switch (task->type) {
  case 0: MULTIPLY(double) break;
  case SPMV_FLOAT: MULTIPLY(float) break;
  case SPMV_COMPLEX: MULTIPLY(double complex) break;
  default: MULTIPLY(float complex)
  }
}

static void multiply(void *state, const struct task *task) {
  (void)state;
  if (task->threads == 1) {
    multiply_share(task, 0);
    return;
  }
#pragma omp parallel for num_threads(task->threads)
  for (int thread = 0; thread < task->threads; thread++)
    multiply_share(task, thread);
}

static void release(void *state) { (void)state; }

const struct method plain_method = {prepare, multiply, release};
