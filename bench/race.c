#include "bench/race.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"
#include "matrix/convert.h"
#include "matrix/reference.h"
#include "runtime/apply.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>

enum { ROUNDS = 11, WARM_UP_PRODUCTS = 3, LEAST_PRODUCTS = 4 };
static const double warm_up_seconds = 1e-3, batch_seconds = 5e-3;

void give_up(void) {
  fprintf(stderr, "spmv-bench: %s\n", spmv_last_error());
  exit(1);
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *numbers, int count) {
  qsort(numbers, (size_t)count, sizeof *numbers, ascending);
  return count ? (numbers[(count - 1) / 2] + numbers[count / 2]) / 2 : NAN;
}

struct task task_create(const spmv_matrix *A, bool transpose, int vectors, int threads) {
  int64_t inputs = (transpose ? A->rows : A->cols) * vectors,
          outputs = (transpose ? A->cols : A->rows) * vectors;
  struct task task = {A,
                      (int32_t)A->rows,
                      (int32_t)A->cols,
                      A->offsets,
                      A->columns,
                      A->values,
                      A->flags & TYPE_FLAGS,
                      transpose,
                      vectors,
                      threads,
                      allocate(inputs, value_size(A->flags)),
                      allocate_zeroed(outputs, value_size(A->flags))};
  require(task.x && task.y);
  require(!(A->flags & SPMV_OFFSETS_64) ||
          !FAIL(SPMV_ERROR_UNSUPPORTED, "the peers take at most 2^31 entries"));
  uint64_t state = 1;
  for (int64_t i = 0; i < inputs * components(A->flags); i++)
    set_real(task.x, A->flags, i, random_unit(&state) - 0.5);
  omp_set_num_threads(threads);
  return task;
}

void task_free(struct task *task) {
  free(task->x);
  free(task->y);
}

static void check_result(const struct runner *runner, const struct task *task,
                         const spmv_matrix *A) {
  size_t size = value_size(A->flags);
  memset(task->y, 0x7f,
         (size_t)(A->rows * task->vectors) * size); /* huge, but finite for peers that read it */
  runner->method->multiply(runner->state, task);
  for (int v = 0; v < task->vectors; v++) {
    struct claim claim = {.alpha = {1},
                          .x = (char *)task->x + (size_t)v * size,
                          .y = (char *)task->y + (size_t)v * size,
                          .x_stride = task->vectors,
                          .y_stride = task->vectors};
    int64_t row = 0;
    require(
        worst_error(A, &claim, &row) <= 1 ||
        !FAIL(SPMV_ERROR_ARGUMENT, "\"%s\" is wrong in row %lld", runner->setting, (long long)row));
  }
}

/* Runs for at least so long and so often, and returns the time of one product. */
static double time_batch(const struct runner *runner, const struct task *task, double seconds,
                         int least) {
  double start = clock_seconds(), elapsed = 0;
  int products = 0;
  for (int more = least; elapsed < seconds; more = 1 + products / 4) {
    for (int i = 0; i < more; i++)
      runner->method->multiply(runner->state, task);
    products += more;
    elapsed = clock_seconds() - start;
  }
  return elapsed / products;
}

void race(struct runner *runners, int count, const struct task *task) {
  spmv_matrix *reference =
      matrix_to_csr(task->matrix, task->transpose ? OP_TRANSPOSE : OP_NONE, false);
  double(*times)[ROUNDS] = allocate(count, sizeof *times);
  require(reference && times);
  for (struct runner *runner = runners; runner < runners + count; runner++) {
    double start = clock_seconds();
    runner->state = runner->method ? runner->method->prepare(task, runner->setting) : NULL;
    runner->setup_seconds = clock_seconds() - start;
    if (runner->state)
      check_result(runner, task, reference);
  }
  for (int round = 0; round < ROUNDS; round++)
    for (int i = 0; i < count; i++)
      if (runners[i].state) {
        time_batch(&runners[i], task, warm_up_seconds, WARM_UP_PRODUCTS);
        times[i][round] = time_batch(&runners[i], task, batch_seconds, LEAST_PRODUCTS);
      }
  for (int i = 0; i < count; i++)
    runners[i].seconds = runners[i].state ? median(times[i], ROUNDS) : NAN;
  free(times);
  spmv_matrix_free(reference);
}

void race_finish(struct runner *runners, int count) {
  for (int i = 0; i < count; i++)
    if (runners[i].state)
      runners[i].method->release(runners[i].state);
}

/* ---- This library, as a runner ---- */

static void *prepare(const struct task *task, const char *setting) {
  char words[512];
  snprintf(words, sizeof words, "threads=%d vectors=%d op=%s %s", task->threads, task->vectors,
           task->transpose ? "transpose" : "none", setting);
  spmv_plan *plan = spmv_jit_compile_with(task->matrix, words);
  require(plan || spmv_last_status() == SPMV_ERROR_UNSUPPORTED);
  return plan;
}

static void multiply(void *plan, const struct task *task) {
  struct request request = {
      task->type,     {1},           {0},           task->x,      task->y, task->vectors > 1,
      SPMV_ROW_MAJOR, task->vectors, task->vectors, task->vectors};
  require(plan_apply(plan, &request) == SPMV_OK);
}

static void release(void *plan) { spmv_plan_free(plan); }

const struct method our_method = {prepare, multiply, release};
