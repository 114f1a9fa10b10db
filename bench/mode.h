/* A mode of the benchmark: one question, asked of each matrix in turn. */
#ifndef SPMV_BENCH_MODE_H
#define SPMV_BENCH_MODE_H

#include "base/buffer.h"
#include "bench/race.h"
#include "bench/table.h"
#include "runtime/calls/plan.h"

#include <stdlib.h>

struct mode {
  const char *name, *summary;
  /* `options` are the user's, for every plan. Cells are NaN until they are set. */
  void (*measure)(const struct task *task, const char *options, double *cells, struct buffer *note);
  struct column columns[MOST_COLUMNS + 1];
  bool lists_losses;
  bool on_host; /* Its task is for the CPU, even in the program for a GPU. */
};

/* One program's modes and generated matrices; both lists end with NULL. */
extern const struct benchmark {
  bool gpu;
  const struct mode *const *modes;
  const char *const *large_set;
  int (*child_main)(const char *argument); /* for modes that start this program again */
} benchmark;

/* The peers that this build lacks are NULL. */
extern const struct method *const mkl_if_built, *const eigen_if_built;

/* Each of its products comes after an update. Its setting is this library's option words. */
extern const struct method updating_method;

/* Copies a square matrix of doubles, or only its lower triangle, with a diagonal that dominates its
 * rows. Those must be sorted. */
spmv_matrix *with_pivots(const struct task *task, bool whole);

static inline double plan_number(const spmv_plan *plan, const char *key) {
  return strtod(spmv_plan_info(plan, key), NULL);
}

#endif
