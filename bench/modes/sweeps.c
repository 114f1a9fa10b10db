/* Triangular solves and symmetric Gauss-Seidel, beside a plain loop and oneMKL. Many matrices lack
 * pivots, or have solutions that overflow, so each gets a diagonal that dominates its rows. */
#include "base/memory.h"
#include "bench/mode.h"

#include <stdio.h>

#ifdef SPMV_BENCH_MKL
static const struct method *const trsv = &mkl_trsv_method, *const symgs = &mkl_symgs_method;
#else
static const struct method *const trsv = NULL, *const symgs = NULL;
#endif

spmv_matrix *with_pivots(const struct task *task, bool whole) {
  spmv_matrix *B = matrix_allocate(task->rows, task->rows, task->matrix->entries + task->rows, 0);
  require(B);
  const double *given = task->values;
  int32_t *columns = (int32_t *)B->columns;
  double *values = (double *)B->values;
  set_row_begin(B, 0, B->entries = 0);
  for (int32_t i = 0; i < task->rows; i++) {
    int32_t k = task->offsets[i];
    double pivot = 1;
    for (int32_t j = k; j < task->offsets[i + 1]; j++)
      pivot += fabs(given[j]);
    for (; k < task->offsets[i + 1] && task->columns[k] < i; k++, B->entries++) {
      columns[B->entries] = task->columns[k];
      values[B->entries] = given[k];
    }
    columns[B->entries] = i;
    values[B->entries++] = pivot;
    for (; whole && k < task->offsets[i + 1]; k++) {
      columns[B->entries] = task->columns[k];
      values[B->entries] = given[k];
      B->entries += task->columns[k] > i;
    }
    set_row_begin(B, i + 1, B->entries);
  }
  return B;
}

/* ---- The plain loop, with the pivots found and inverted beforehand ---- */

struct pivot {
  double inverse;
  int32_t entry;
};

static void *find_pivots(const struct task *task, const char *setting) {
  struct pivot *pivots = allocate(task->rows, sizeof *pivots);
  require(pivots);
  (void)setting;
  for (int32_t i = 0; i < task->rows; i++)
    for (int32_t k = task->offsets[i]; k < task->offsets[i + 1]; k++)
      if (task->columns[k] == i)
        pivots[i] = (struct pivot){1 / ((const double *)task->values)[k], k};
  return pivots;
}

static void sweep_forward(void *state, const struct task *task) {
  const struct pivot *pivots = state;
  const double *values = task->values, *x = task->x;
  double *y = task->y;
  for (int32_t i = 0; i < task->rows; i++) {
    double sum = x[i];
    for (int32_t k = task->offsets[i]; k < pivots[i].entry; k++)
      sum -= values[k] * y[task->columns[k]];
    y[i] = sum * pivots[i].inverse;
  }
}

static void sweep_both_ways(void *state, const struct task *task) {
  const struct pivot *pivots = state;
  const double *values = task->values;
  double *y = task->y;
  sweep_forward(state, task);
  for (int32_t i = task->rows - 1; i >= 0; i--) {
    double sum = 0;
    for (int32_t k = task->offsets[i + 1] - 1; k > pivots[i].entry; k--)
      sum += values[k] * y[task->columns[k]];
    y[i] -= sum * pivots[i].inverse;
  }
}

/* ---- The race ---- */

static void solve_plainly(const struct task *given, const double *x, double *y, bool symmetric) {
  struct task task = *given;
  void *pivots = find_pivots(given, NULL);
  task.x = (void *)x;
  task.y = y;
  (symmetric ? sweep_both_ways : sweep_forward)(pivots, &task);
  free(pivots);
}

static void lower_reference(const struct task *task, const double *x, double *y) {
  solve_plainly(task, x, y, false);
}

static void sgs_reference(const struct task *task, const double *x, double *y) {
  solve_plainly(task, x, y, true);
}

static void measure(const struct task *given, const char *options, bool symmetric, double *cells,
                    struct buffer *note) {
  enum { OURS, PLAIN, MKL_PLAIN, MKL_OPTIMISED, SEPARATE, RUNNERS };
  if (given->rows != given->cols || given->type || given->transpose) {
    buffer_print(note, "skipped: this is for doubles, and a square matrix");
    return;
  }
  spmv_matrix *A = with_pivots(given, symmetric);
  struct task task = task_create(A, false, given->vectors, given->threads, false);
  const struct method plain = {find_pivots, symmetric ? sweep_both_ways : sweep_forward, free};
  task.column_major = given->column_major;
  task.reference = symmetric ? sgs_reference : lower_reference;
  char words[256];
  snprintf(words, sizeof words, "inverse=%s %s", symmetric ? "sgs" : "lower", options);
  /* A block is raced only against this library's separate solves. */
  const bool one = task.vectors == 1;
  const struct method *mkl = symmetric ? symgs : trsv;
  struct runner runners[] = {{&unplanned_method, words},
                             {one ? &plain : NULL, "plain loop"},
                             {one ? mkl : NULL, "plain"},
                             {one ? mkl : NULL, "optimised"},
                             {one ? NULL : &separate_method, words}};
  race(runners, RUNNERS, &task);
  const spmv_plan *plan = runners[OURS].state;
  require(plan);
  const double ours = runners[OURS].seconds,
               best_mkl = fmin(runners[MKL_PLAIN].seconds, runners[MKL_OPTIMISED].seconds),
               row[] = {(double)A->entries,
                        1e6 * ours,
                        best_mkl / ours,
                        runners[PLAIN].seconds / ours,
                        plan_number(plan, "bytes") / (double)A->entries,
                        runners[OURS].setup_seconds / best_mkl,
                        runners[SEPARATE].seconds / ours};
  memcpy(cells, row, sizeof row);
  buffer_print(note, "%s threads=%s (%s)", spmv_plan_info(plan, "recipe"),
               spmv_plan_info(plan, "threads"), spmv_plan_info(plan, "origin"));
  race_finish(runners, RUNNERS);
  task_free(&task);
  spmv_matrix_free(A);
}

static void measure_lower(const struct task *task, const char *options, double *cells,
                          struct buffer *note) {
  measure(task, options, false, cells, note);
}

static void measure_sgs(const struct task *task, const char *options, double *cells,
                        struct buffer *note) {
  measure(task, options, true, cells, note);
}

#define COLUMNS                                                                                    \
  {                                                                                                \
    {"entries"}, {"us", 1}, {"x_mkl", 2, GEOMETRIC_MEAN, true},                                    \
        {"x_plain", 2, GEOMETRIC_MEAN, true}, {"bytes/nz", 2, MEDIAN},                             \
        {"setup_in_mkl", 1, MEDIAN}, {                                                             \
      "x_separate", 2, GEOMETRIC_MEAN, true                                                        \
    }                                                                                              \
  }

const struct mode lower_mode = {"lower", "a triangular solve beside a plain loop and oneMKL's trsv",
                                measure_lower, COLUMNS},
                  sgs_mode = {"sgs",
                              "symmetric Gauss-Seidel beside a plain loop and oneMKL's symgs",
                              measure_sgs, COLUMNS};
