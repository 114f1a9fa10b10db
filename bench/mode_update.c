/* values=changing: the speed of a product, and the cost of an update. */

#include "bench/mode.h"

/* Callers who update lend their arrays; a matrix that owned them would copy each update too. */
static void *prepare(const struct task *task, const char *setting) {
  struct task lent = *task;
  spmv_matrix *A = spmv_matrix_csr(task->rows, task->cols, task->offsets, task->columns,
                                   task->values, task->type);
  require(lent.matrix = A);
  void *plan = our_method.prepare(&lent, setting);
  spmv_matrix_free(A);
  return plan;
}

static void update_and_multiply(void *plan, const struct task *task) {
  require(spmv_update_values(plan, task->values) == SPMV_OK);
  our_method.multiply(plan, task);
}

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  enum { OURS, UPDATING, PLAIN, MKL_PLAIN, MKL_OPTIMISED, RUNNERS };
  const struct method updating = {prepare, update_and_multiply, our_method.release};
  struct buffer setting = {0};
  buffer_print(&setting, "%s values=changing", options);
  struct runner runners[] = {{&our_method, buffer_text(&setting)},
                             {&updating, buffer_text(&setting)},
                             {&plain_method, "plain CSR"},
                             {mkl_if_built, "plain"},
                             {mkl_if_built, "optimised"}};
  race(runners, RUNNERS, task);
  cells[0] =
      fmin(runners[MKL_PLAIN].seconds, runners[MKL_OPTIMISED].seconds) / runners[OURS].seconds;
  cells[1] = (runners[UPDATING].seconds - runners[OURS].seconds) / runners[PLAIN].seconds;
  buffer_print(note, "%s",
               runners->state ? spmv_plan_info(runners->state, "recipe") : spmv_last_error());
  race_finish(runners, RUNNERS);
  buffer_free(&setting);
}

const struct mode update_mode = {
    "update",
    "values=changing beside oneMKL, and an update's cost in CSR products",
    measure,
    0,
    {{"x_mkl", 2, GEOMETRIC_MEAN}, {"update", 2, GEOMETRIC_MEAN}}};
