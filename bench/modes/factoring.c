/* ILU(0): planning it, and giving it new values, beside peers that only factor. Each side then
 * applies its factors once, so that they can be checked. */
#include "base/memory.h"
#include "bench/mode.h"

#include <stdio.h>

/* ---- The peers, which keep their memory from one factoring to the next ---- */

struct factored {
  double *values; /* L and U, in the places of A's */
  int32_t *entry_of;
  int32_t *pivot_of;
  int32_t *offsets_from_1, *columns_from_1;
};

static void *prepare_peer(const struct task *task, const char *setting) {
  const int64_t rows = task->rows, entries = task->matrix->entries;
  struct factored *on = allocate(1, sizeof *on);
  int32_t *integers = allocate(3 * rows + 1 + entries, sizeof *integers);
  (void)setting;
  require(on && integers);
  *on = (struct factored){allocate(entries, sizeof(double)), integers, integers + rows,
                          integers + 2 * rows, integers + 3 * rows + 1};
  require(on->values);
  on->offsets_from_1[0] = 1;
  for (int32_t i = 0; i < rows; i++) {
    on->entry_of[i] = -1;
    on->offsets_from_1[i + 1] = task->offsets[i + 1] + 1;
    for (int32_t k = task->offsets[i]; k < task->offsets[i + 1]; k++) {
      on->columns_from_1[k] = task->columns[k] + 1;
      if (task->columns[k] == i)
        on->pivot_of[i] = k;
    }
  }
  return on;
}

static void release_peer(void *state) {
  struct factored *on = state;
  free(on->values);
  free(on->entry_of);
  free(on);
}

static void substitute(const struct factored *on, const struct task *task) {
  const double *x = task->x;
  double *y = task->y;
  for (int32_t i = 0; i < task->rows; i++) {
    double sum = x[i];
    for (int32_t k = task->offsets[i]; k < on->pivot_of[i]; k++)
      sum -= on->values[k] * y[task->columns[k]];
    y[i] = sum;
  }
  for (int32_t i = task->rows - 1; i >= 0; i--) {
    double sum = y[i];
    for (int32_t k = task->offsets[i + 1] - 1; k > on->pivot_of[i]; k--)
      sum -= on->values[k] * y[task->columns[k]];
    y[i] = sum / on->values[on->pivot_of[i]];
  }
}

/* Saad's algorithm 10.4 */
static void factor_plainly(void *state, const struct task *task) {
  const struct factored *on = state;
  const int32_t *offsets = task->offsets, *columns = task->columns;
  double *values = memcpy(on->values, task->values, (size_t)task->matrix->entries * sizeof *values);
  for (int32_t i = 0; i < task->rows; i++) {
    for (int32_t k = offsets[i]; k < offsets[i + 1]; k++)
      on->entry_of[columns[k]] = k;
    for (int32_t k = offsets[i]; k < on->pivot_of[i]; k++) {
      const int32_t pivot = on->pivot_of[columns[k]];
      const double factor = values[k] /= values[pivot];
      for (int32_t above = pivot + 1; above < offsets[columns[k] + 1]; above++)
        if (on->entry_of[columns[above]] >= 0)
          values[on->entry_of[columns[above]]] -= factor * values[above];
    }
    for (int32_t k = offsets[i]; k < offsets[i + 1]; k++)
      on->entry_of[columns[k]] = -1;
  }
  substitute(on, task);
}

#ifdef SPMV_BENCH_MKL
static void factor_by_mkl(void *state, const struct task *task) {
  const struct factored *on = state;
  mkl_ilu0(task, on->offsets_from_1, on->columns_from_1, on->values);
  substitute(on, task);
}
static const struct method *const mkl_factoring =
    &(const struct method){prepare_peer, factor_by_mkl, release_peer};
#else
static const struct method *const mkl_factoring = NULL;
#endif

static void reference(const struct task *given, const double *x, double *y) {
  struct task task = *given;
  void *state = prepare_peer(given, NULL);
  task.x = (void *)x;
  task.y = y;
  factor_plainly(state, &task);
  release_peer(state);
}

/* ---- This library ---- */

/* The runner's state is a plan that only tells the race whose turn it is, and holds the options. */
static void plan_and_apply(void *state, const struct task *task) {
  spmv_plan *plan = plan_create(task->matrix, &((spmv_plan *)state)->options);
  require(plan);
  our_method.multiply(plan, task);
  spmv_plan_free(plan);
}

static void measure(const struct task *given, const char *options, double *cells,
                    struct buffer *note) {
  enum { PLANNING, UPDATING, PLAIN, MKL, RUNNERS };
  if (given->rows != given->cols || given->type || given->transpose) {
    buffer_print(note, "skipped: this is for doubles, and a square matrix");
    return;
  }
  spmv_matrix *A = with_pivots(given, true);
  struct task task = task_create(A, false, 1, given->threads, false);
  task.reference = reference;
  char words[256];
  snprintf(words, sizeof words, "inverse=ilu0 %s", options);
  struct runner runners[] = {
      {&(struct method){our_method.prepare, plan_and_apply, release_plan}, words},
      {&updating_method, words},
      {&(struct method){prepare_peer, factor_plainly, release_peer}, "plain loop"},
      {mkl_factoring, "dcsrilu0"}};
  const bool was_hidden = compiler_is_hidden;
  compiler_is_hidden = true; /* No plan here lives long enough for a kernel of its own. */
  race(runners, RUNNERS, &task);
  compiler_is_hidden = was_hidden;
  const double peer = fmin(runners[PLAIN].seconds, runners[MKL].seconds);
  cells[0] = peer / runners[PLANNING].seconds;
  cells[1] = peer / runners[UPDATING].seconds;
  race_finish(runners, RUNNERS);
  task_free(&task);
  spmv_matrix_free(A);
}

const struct mode ilu0_mode = {
    "ilu0",
    "planning ILU(0), and updating it, beside a plain loop and oneMKL that only factor",
    measure,
    {{"plan", 2, GEOMETRIC_MEAN, true}, {"update", 2, GEOMETRIC_MEAN, true}}};
