/* New values: the speed of a product under values=changing, and the cost of an update under that
 * and under values=fixed. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "bench/mode.h"

#include <stdio.h>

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

const struct method updating_method = {prepare, update_and_multiply, release_plan};

/* The task's values, each times a random factor, so that an update really changes them. */
static void *other_values;

static void make_other_values(const struct task *task) {
  uint64_t state = 3;
  other_values = allocate(task->matrix->entries, value_size(task->type));
  require(other_values);
  for (int64_t i = 0; i < task->matrix->entries * components(task->type); i++)
    set_real(other_values, task->type, i,
             real_at(task->values, task->type, i) * (1 + random_unit(&state)));
}

/* The first update under values=fixed may plan again. Each round times it on a new plan. */
static double first_update_seconds(const struct task *task, const char *setting) {
  enum { ROUNDS = 5 };
  double times[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    spmv_plan *plan = prepare(task, setting);
    require(plan);
    our_method.multiply(plan, task);
    const double start = clock_seconds();
    require(spmv_update_values(plan, other_values) == SPMV_OK);
    times[round] = clock_seconds() - start;
    spmv_plan_free(plan);
  }
  return median(times, ROUNDS);
}

/* The plan is taken past its first update, and is then given the task's values again. */
static void *prepare_and_update(const struct task *task, const char *setting) {
  spmv_plan *plan = prepare(task, setting);
  require(!plan ||
          (!spmv_update_values(plan, other_values) && !spmv_update_values(plan, task->values)));
  return plan;
}

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  enum {
    CHANGING,
    CHANGING_UPDATED,
    FIXED,
    FIXED_UPDATED,
    PLAIN,
    MKL_PLAIN,
    MKL_OPTIMISED,
    RUNNERS
  };
  const struct method multiplying = {prepare_and_update, our_method.multiply, our_method.release},
                      updating = {prepare_and_update, update_and_multiply, our_method.release};
  char changing[512], fixed[512];
  snprintf(changing, sizeof changing, "%s values=changing", options);
  snprintf(fixed, sizeof fixed, "%s values=fixed", options);
  struct runner runners[] = {{&multiplying, changing},     {&updating, changing},
                             {&multiplying, fixed},        {&updating, fixed},
                             {&plain_method, "plain CSR"}, {mkl_if_built, "plain"},
                             {mkl_if_built, "optimised"}};
  make_other_values(task);
  race(runners, RUNNERS, task);
  const double plain = runners[PLAIN].seconds;
  buffer_print(note, "%s",
               runners->state ? spmv_plan_info(runners->state, "recipe") : spmv_last_error());
  cells[0] =
      fmin(runners[MKL_PLAIN].seconds, runners[MKL_OPTIMISED].seconds) / runners[CHANGING].seconds;
  cells[1] = (runners[CHANGING_UPDATED].seconds - runners[CHANGING].seconds) / plain;
  cells[2] = runners[FIXED].state ? first_update_seconds(task, fixed) / plain : NAN;
  cells[3] = (runners[FIXED_UPDATED].seconds - runners[FIXED].seconds) / plain;
  race_finish(runners, RUNNERS);
  free(other_values);
}

const struct mode update_mode = {
    "update",
    "values=changing beside oneMKL, and updates under it and values=fixed, in CSR products",
    measure,
    {{"x_mkl", 2, GEOMETRIC_MEAN, true},
     {"update", 2, MEDIAN},
     {"fixed_first", 1, MEDIAN},
     {"fixed_later", 2, MEDIAN}}};
