/* A runner is a formula made ready for arguments of certain lengths: its routines, their memory,
 * and the code that runs them. What differs between the CPU and a GPU is in a small table. */
#ifndef SPMV_FORMULAS_RUNNER_H
#define SPMV_FORMULAS_RUNNER_H

#include "base/error.h"
#include "formulas/interpreter.h"
#include "formulas/matrices.h"
#include "formulas/storage.h"
#include "runtime/backends/workspace.h"

struct runner;

struct formula_device {
  /* Refuses what it has no kernel for. This may be NULL. */
  spmv_status (*check)(const struct schedule *schedule);

  /* The first sets `state`, and the second frees it, even if the first failed. */
  spmv_status (*open)(struct runner *runner);
  void (*close)(struct runner *runner);

  void (*begin_repeat)(struct runner *runner); /* This may be NULL. */

  /* Runs a routine that is not a product. If `reduces` is set, it calls take_totals. */
  spmv_status (*run)(struct runner *runner, const struct routine *routine, bool reduces);

  /* Runs a pass's last traversal together with its routine for rows, which follows it in the list.
   * This may be NULL. */
  spmv_status (*run_fused)(struct runner *runner, const struct routine *traversal, bool reduces);

  /* Returns where its code came from, and appends the reason. */
  const char *(*origin)(const struct runner *runner, struct buffer *reason);
};
extern const struct formula_device formula_cpu, formula_gpu;

static inline const struct formula_device *formula_device_for(const struct options *options) {
  static const struct formula_device *const devices[] = {
      [DEVICE_CPU] = &formula_cpu, [DEVICE_CUDA] = &formula_gpu};
  return devices[device_kind_of(options)];
}

/* It owns all that it points to, except the matrices. */
struct runner {
  const struct matrices *matrices;
  struct schedule *schedule;
  struct routines routines;
  const struct interpreter *interpreter;
  const struct formula_device *device;
  void *state;

  /* A vector's cell has the caller's own array during a run, where that is possible. */
  struct workspace workspace;
  struct operands operands;

  int scalar_operation_count, trade_count;
  int scalar_operations[MOST_TERMS]; /* the values that they make, by depth */
  struct trade trades[MOST_NAMES];
};

/* Returns a runner for the caller to free, or NULL on failure. */
struct runner *runner_create(const struct matrices *matrices, const struct signature *signature);
void runner_free(struct runner *runner);

/* What a run calls between its repeats. `report` may be NULL. */
struct progress_report {
  spmv_formula_progress *report;
  void *context;
};

/* `data` has the caller's array for each name that is an argument. */
spmv_status runner_run(struct runner *runner, void *const data[], int64_t repeats,
                       struct progress_report progress);

static inline void *scalar_in(const struct runner *runner, int cell) {
  return (char *)runner->operands.scalars + (size_t)cell * value_size(runner->matrices->type);
}

/* ---- For the devices ---- */

static inline int64_t rows_of_routine(const struct runner *runner, const struct routine *routine) {
  return runner->schedule->passes[routine->pass].length;
}

/* The epilogue may be NULL. */
spmv_status run_product(struct runner *runner, const struct routine *product,
                        const struct pass *epilogue);

/* Finishes a routine's reductions, each of which has `count` values in `shares`. It overwrites
 * those. */
void take_totals(const struct runner *runner, const struct routine *routine, void *shares,
                 int64_t count);

#endif
