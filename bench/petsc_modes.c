/* MatMult through the binding, beside PETSc's own AIJ and SELL, on one rank. */
#include "bench/mode.h"
#include "spmv_jit_petsc.h"

#include <stdio.h>

struct operands {
  Mat A;
  Vec x, y;
};

/* The setting is "aij", "sell", or else option words for the binding. */
static void *prepare(const struct task *task, const char *setting) {
  struct operands *on = calloc(1, sizeof *on);
  require(on);
  if (!PetscInitializeCalled)
    require(!PetscInitializeNoArguments() && !atexit((void (*)(void))PetscFinalize));
  require(!MatCreateSeqAIJ(PETSC_COMM_SELF, task->rows, task->cols, 0, NULL, &on->A) &&
          !MatSeqAIJSetPreallocationCSR(on->A, task->offsets, task->columns, task->values) &&
          !VecCreateSeqWithArray(PETSC_COMM_SELF, 1, task->cols, task->x, &on->x) &&
          !VecCreateSeqWithArray(PETSC_COMM_SELF, 1, task->rows, task->y, &on->y));
  if (strcmp(setting, "sell") == 0)
    require(!MatConvert(on->A, MATSEQSELL, MAT_INPLACE_MATRIX, &on->A));
  else if (strcmp(setting, "aij") != 0)
    require(!spmv_petsc_use(on->A, setting));
  return on;
}

static void multiply(void *state, const struct task *task) {
  struct operands *on = state;
  (void)task;
  require(!MatMult(on->A, on->x, on->y));
}

static void release(void *state) {
  struct operands *on = state;
  require(!MatDestroy(&on->A) && !VecDestroy(&on->x) && !VecDestroy(&on->y));
  free(on);
}

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  static const struct method petsc = {prepare, multiply, release};
  char words[512]; /* The plan is compiled first, so that no kernel changes during the race. */
  snprintf(words, sizeof words, "jit=required %s", options);
  struct runner runners[] = {{&petsc, words}, {&petsc, "aij"}, {&petsc, "sell"}};
  const spmv_plan *plan = NULL;
  require(task->type == 0 && task->vectors == 1 && !task->transpose);
  race(runners, COUNT_OF(runners), task);
  require(runners[0].state && !spmv_petsc_plan(((struct operands *)runners[0].state)->A, &plan));
  double ours = runners[0].seconds,
         row[] = {1e6 * ours, runners[1].seconds / ours, runners[2].seconds / ours};
  memcpy(cells, row, sizeof row);
  buffer_print(note, "%s", plan ? spmv_plan_info(plan, "recipe") : "left to PETSc");
  race_finish(runners, COUNT_OF(runners));
}

static const struct mode petsc_mode = {
    "petsc",
    "MatMult beside PETSc's AIJ and SELL",
    measure,
    {{"us", 1}, {"x_aij", 2, GEOMETRIC_MEAN}, {"x_sell", 2, GEOMETRIC_MEAN}}};

const struct benchmark benchmark = {false, (const struct mode *const[]){&petsc_mode, NULL},
                                    (const char *const[]){"gen:laplace3d:128",
                                                          "gen:laplace3d:128:variable",
                                                          "gen:mesh:120000:unknowns=3", NULL}};
