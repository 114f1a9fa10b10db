/* On a GPU: one repeat of three formulas, beside the CPU. */
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "bench/mode.h"
#include "spmv_jit_formula.h"

/* With h below one over the largest row sum, x stays in range for as long as they are timed. */
enum { STEP, SINE, NORM, FORMULAS };
static const char *const texts[FORMULAS] = {
    [STEP] = "x = 0.5 * (x + h * (A @ x)) + h",
    [SINE] = "x += h * sum(A[i,j] * sin(x[j] - x[i]) for j in A)",
    [NORM] = "y = x + h * (A @ x); x = y / sqrt(sum(y**2))"};

static double step_size(const struct task *task) {
  double largest = 1;
  for (int32_t i = 0; i < task->rows; i++) {
    double sum = 0;
    for (int32_t k = task->offsets[i]; k < task->offsets[i + 1]; k++)
      sum += fabs(((const double *)task->values)[k]);
    largest = fmax(largest, sum);
  }
  return 0.5 / largest;
}

/* One repeat from the task's x, by a plain loop. */
static void find_expected(const struct task *task, int which, double h, double *y) {
  const double *x = task->host_x, *values = task->values;
  double square = 0;
  for (int32_t i = 0; i < task->rows; i++) {
    double sum = 0;
    for (int32_t k = task->offsets[i]; k < task->offsets[i + 1]; k++)
      sum += values[k] * (which == SINE ? sin(x[task->columns[k]] - x[i]) : x[task->columns[k]]);
    y[i] = which == STEP ? 0.5 * (x[i] + h * sum) + h : x[i] + h * sum;
    square += y[i] * y[i];
  }
  for (int32_t i = 0; which == NORM && i < task->rows; i++)
    y[i] /= sqrt(square);
}

/* Starts from the task's x, and leaves the result in its y. */
static double time_run(spmv_formula *formula, const struct task *task, double h, int64_t repeats) {
  memcpy(task->host_y, task->host_x, (size_t)task->rows * sizeof h);
  const double start = clock_seconds();
  require(!spmv_formula_run(
      formula, repeats, 2,
      (spmv_argument[]){{"x", task->host_y, task->rows}, {"h", &h, SPMV_SCALAR}}));
  return clock_seconds() - start;
}

/* A run of one repeat is subtracted, and with it the copies to the device and back. */
static double time_repeat(const struct task *task, int which, double h, const double *expected,
                          const char *words, struct buffer *note) {
  const double least_seconds = 0.1, tolerance = 1e-10, *found = task->host_y;
  spmv_formula *formula =
      spmv_formula_create(texts[which], 1, (const char *[]){"A"}, &task->matrix, words);
  require(formula);
  time_run(formula, task, h, 1);
  for (int32_t i = 0; i < task->rows; i++)
    require(
        fabs(found[i] - expected[i]) < tolerance ||
        !FAIL(SPMV_ERROR_ARGUMENT, "\"%s\" is wrong in row %d, under %s", texts[which], i, words));
  const double once = time_run(formula, task, h, 1);
  double more = 0;
  int64_t repeats = 1;
  while (more < fmax(least_seconds, 2 * once))
    more = time_run(formula, task, h, 1 + (repeats *= 4)) - once;
  note->size = 0;
  buffer_print(note, "the CPU's code: %s", spmv_formula_info(formula, "origin"));
  spmv_formula_free(formula);
  return more / (double)repeats;
}

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  require((!task->type && task->rows == task->cols) ||
          !FAIL(SPMV_ERROR_ARGUMENT, "this mode is for square matrices of doubles"));
  const double h = step_size(task);
  double *expected = allocate(task->rows, sizeof *expected);
  struct buffer words = {0};
  require(expected);
  buffer_print(&words, "device=cuda %s", options);
  for (int which = 0; which < FORMULAS; which++) {
    find_expected(task, which, h, expected);
    const double seconds = time_repeat(task, which, h, expected, buffer_text(&words), note);
    cells[2 * which] = 1e6 * seconds;
    cells[2 * which + 1] = time_repeat(task, which, h, expected, options, note) / seconds;
  }
  buffer_free(&words);
  free(expected);
}

const struct mode gpu_formulas_mode = {
    "formulas",
    "one repeat of a time step, of a sum of sines over entries, and of a step with a norm",
    measure,
    {{"step_us", 1},
     {"step_x_cpu", 2, GEOMETRIC_MEAN},
     {"sine_us", 1},
     {"sine_x_cpu", 2, GEOMETRIC_MEAN},
     {"norm_us", 1},
     {"norm_x_cpu", 2, GEOMETRIC_MEAN}}};
