#include "bench/race.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"
#include "matrix/convert.h"
#include "matrix/reference.h"
#include "runtime/backends/upgrade.h"
#include "runtime/calls/plan.h"
#include "runtime/operators/sweep.h"

#include <glob.h>
#include <math.h>
#ifdef _OPENMP
#include <omp.h>
#endif
#include <sched.h>
#include <stdio.h>

enum { ROUNDS = 11, LEAST_ROUNDS = 3, WARM_UP_PRODUCTS = 3, LEAST_PRODUCTS = 4 };
static const double warm_up_seconds = 1e-3, batch_seconds = 5e-3, seconds_for_rounds = 2,
                    most_seconds_for_kernel = 120;

bool compiler_is_hidden;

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

struct task task_create(const spmv_matrix *A, bool transpose, int vectors, int threads, bool gpu) {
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
#ifdef _OPENMP
  omp_set_num_threads(threads);
#endif
  spmv_set_thread_limit(threads);
  task.host_x = task.x;
  task.host_y = task.y;
  int64_t size = (int64_t)value_size(A->flags);
  if (gpu)
    require(!start_driver() && !driver->open(0, &task.device) &&
            !driver->allocate(task.device, inputs * size, &task.x) &&
            !driver->allocate(task.device, outputs * size, &task.y) &&
            !driver->copy(task.device, task.x, task.host_x, inputs * size, TO_DEVICE));
  return task;
}

void task_free(struct task *task) {
  free(task->host_x);
  free(task->host_y);
  if (!task->device)
    return;
  driver->release(task->device, task->x);
  driver->release(task->device, task->y);
  driver->close(task->device);
}

static double error_from_reference(const struct task *task, const struct claim *claim,
                                   int64_t *worst_row) {
  const double tolerance = 1e-10;
  double *x = allocate(2 * (int64_t)task->rows, sizeof *x), largest = 0, worst = 0;
  require(x);
  double *expected = x + task->rows;
  for (int64_t i = 0; i < task->rows; i++)
    x[i] = ((const double *)claim->x)[i * claim->x_stride];
  task->reference(task, x, expected);
  for (int64_t i = 0; i < task->rows; i++) {
    const double error = fabs(((const double *)claim->y)[i * claim->y_stride] - expected[i]);
    largest = fmax(largest, fabs(expected[i]));
    if (!(error <= worst)) {
      worst = isnan(error) ? INFINITY : error;
      *worst_row = i;
    }
  }
  free(x);
  return worst / (tolerance * largest);
}

/* A wrong peer drops out of the race. If this library is wrong, the benchmark ends. */
static void check_result(struct runner *runner, const struct task *task, const spmv_matrix *A) {
  const int64_t size = (int64_t)value_size(A->flags), bytes = A->rows * task->vectors * size;
  memset(task->host_y, 0x7f, (size_t)bytes); /* huge, but finite for peers that read it */
  require(!task->device || !driver->copy(task->device, task->y, task->host_y, bytes, TO_DEVICE));
  runner->method->multiply(runner->state, task);
  require(!task->device || !driver->copy(task->device, task->host_y, task->y, bytes, TO_HOST));
  for (int v = 0; v < task->vectors && runner->state; v++) {
    const bool columns = task->column_major;
    struct claim claim = {.alpha = {1},
                          .x = (char *)task->host_x + v * (columns ? A->cols : 1) * size,
                          .y = (char *)task->host_y + v * (columns ? A->rows : 1) * size,
                          .x_stride = columns ? 1 : task->vectors,
                          .y_stride = columns ? 1 : task->vectors};
    if (runner->method->release == release_plan)
      allow_for_options(&claim, A, &((const spmv_plan *)runner->state)->options);
    else if (strstr(runner->setting, "symmetric"))
      allow_for_options(&claim, A, &(struct options){.symmetry = SYMMETRY_ASSUME});
    int64_t row = 0;
    if ((task->reference ? error_from_reference(task, &claim, &row)
                         : worst_error(A, &claim, &row)) <= 1)
      continue;
    record_failure(SPMV_ERROR_ARGUMENT, "\"%s\" is wrong in row %lld", runner->setting,
                   (long long)row);
    require(runner->method->release != release_plan);
    puts(spmv_last_error());
    race_finish(runner, 1);
    runner->state = NULL;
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
    require(!task->device || !driver->wait(task->device));
    products += more;
    elapsed = clock_seconds() - start;
  }
  return elapsed / products;
}

/* A thread's state follows its name, which is in brackets. The caller itself is running. */
static bool others_are_running(void) {
  glob_t threads = {0};
  int running = 0;
  glob("/proc/self/task/*/stat", 0, NULL, &threads);
  for (size_t i = 0; i < threads.gl_pathc; i++) {
    char line[128];
    FILE *file = fopen(threads.gl_pathv[i], "re");
    running += file && fgets(line, sizeof line, file) && strstr(line, ") R ");
    if (file)
      fclose(file);
  }
  globfree(&threads);
  return running > 1;
}

/* OpenMP's threads spin for some milliseconds after a peer's turn, on the cores that the next
 * runner needs. This waits until no other thread is running, unless they spin for ever. */
void let_threads_sleep(void) {
  enum { MOST_LOOKS = 100 };
  const double look_seconds = 200e-6;
  for (int look = 0; look < MOST_LOOKS && others_are_running(); look++)
    for (const double end = clock_seconds() + look_seconds; clock_seconds() < end;)
      sched_yield();
}

const struct executor *timed_executor(const spmv_plan *plan) {
  const struct decision *decision = operator_decision(plan->root);
  const struct executor *for_blocks = decision->executors[OPERATION_SPMM];
  return for_blocks ? for_blocks : decision->executors[0];
}

static bool awaits_kernel(const spmv_plan *plan) {
  return !compiler_is_hidden && operator_number(plan->root, FACT_UPGRADES) > 0;
}

/* A plan that starts on a prebuilt kernel is kept busy until its own has been compiled, or has
 * failed to compile. The race then times what a long run gets, with no compiler running. */
static void await_final_kernel(const struct runner *runner, const struct task *task) {
  for (const double deadline = clock_seconds() + most_seconds_for_kernel;
       awaits_kernel(runner->state);) {
    require(clock_seconds() < deadline ||
            !FAIL(SPMV_ERROR_COMPILER, "a busy plan had no final kernel after %.0f seconds",
                  most_seconds_for_kernel));
    for (int i = 0; i < LEAST_PRODUCTS; i++)
      runner->method->multiply(runner->state, task);
  }
}

/* Separate products take the same memory as columns, whatever the order of the others' block. */
static struct task task_of(const struct runner *runner, const struct task *given) {
  struct task task = *given;
  task.column_major |= runner->method == &separate_method;
  return task;
}

void race(struct runner *runners, int count, const struct task *given) {
  spmv_matrix *reference =
      matrix_to_csr(given->matrix, given->transpose ? OP_TRANSPOSE : OP_NONE, false);
  double(*times)[ROUNDS] = allocate(count, sizeof *times);
  require(reference && times);
  for (struct runner *runner = runners; runner < runners + count; runner++) {
    struct task own = task_of(runner, given), *task = &own;
    let_threads_sleep();
    double start = clock_seconds();
    runner->state = runner->method ? runner->method->prepare(task, runner->setting) : NULL;
    runner->setup_seconds = clock_seconds() - start;
    if (runner->state)
      check_result(runner, task, reference);
    if (runner->state && runner->method->release == release_plan) {
      await_final_kernel(runner, task);
      check_result(runner, task, reference);
    }
  }
  const double deadline = clock_seconds() + seconds_for_rounds;
  int round = 0;
  for (; round < ROUNDS && (round < LEAST_ROUNDS || clock_seconds() < deadline); round++)
    for (int i = 0; i < count; i++)
      if (runners[i].state) {
        const struct task task = task_of(&runners[i], given);
        if (runners[i].method->release == release_plan)
          let_threads_sleep();
        time_batch(&runners[i], &task, warm_up_seconds, WARM_UP_PRODUCTS);
        times[i][round] = time_batch(&runners[i], &task, batch_seconds, LEAST_PRODUCTS);
      }
  for (int i = 0; i < count; i++)
    runners[i].seconds = runners[i].state ? median(times[i], round) : NAN;
  free(times);
  spmv_matrix_free(reference);
}

void race_finish(struct runner *runners, int count) {
  for (int i = 0; i < count; i++)
    if (runners[i].state)
      runners[i].method->release(runners[i].state);
}

/* ---- This library, as a runner ---- */

static void *plan_for(const struct task *task, int vectors, const char *setting) {
  char words[512];
  snprintf(words, sizeof words, "device=%s threads=%d vectors=%d op=%s %s",
           task->device ? "cuda" : "cpu", task->threads, vectors,
           task->transpose ? "transpose" : "none", setting);
  spmv_plan *plan = spmv_jit_compile_with(task->matrix, words);
  require(plan || spmv_last_status() == SPMV_ERROR_UNSUPPORTED);
  return plan;
}

static void *prepare(const struct task *task, const char *setting) {
  return plan_for(task, task->vectors, setting);
}

static void *prepare_unplanned(const struct task *task, const char *setting) {
  return plan_for(task, 1, setting);
}

static void multiply(void *plan, const struct task *task) {
  struct request request = {{1},
                            {0},
                            task->x,
                            task->y,
                            task->vectors > 1 ? task->vectors : 0,
                            task->column_major ? spmv_plan_cols(plan) : task->vectors,
                            task->column_major ? spmv_plan_rows(plan) : task->vectors,
                            task->column_major ? SPMV_COLUMN_MAJOR : SPMV_ROW_MAJOR,
                            .on_device = task->device};
  require(plan_apply(plan, task->type, &request) == SPMV_OK);
}

static void multiply_separately(void *plan, const struct task *task) {
  const int64_t size = (int64_t)value_size(task->type);
  for (int v = 0; v < task->vectors; v++)
    require(!plan_apply(plan, task->type,
                        &(struct request){{1},
                                          .x = (char *)task->x + v * spmv_plan_cols(plan) * size,
                                          .y = (char *)task->y + v * spmv_plan_rows(plan) * size}));
}

void release_plan(void *plan) { spmv_plan_free(plan); }

const struct method our_method = {prepare, multiply, release_plan},
                    unplanned_method = {prepare_unplanned, multiply, release_plan},
                    separate_method = {prepare_unplanned, multiply_separately, release_plan};
