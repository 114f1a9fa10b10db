/* A plan is a decision, with what is needed to make it again for new values. It owns all of that.
 */
#ifndef SPMV_RUNTIME_PLAN_PLAN_H
#define SPMV_RUNTIME_PLAN_PLAN_H

#include "base/threads/lock.h"
#include "runtime/backends/vector_ops.h"
#include "runtime/plan/planner.h"
#include "runtime/plan/widths.h"

enum { INFO_KEYS = 13 };

struct spmv_plan {
  struct options options;
  const struct backend *backend;
  spmv_matrix *given;     /* as the caller made it */
  spmv_matrix *matrix;    /* op(given) in CSR, with the latest values */
  struct problem problem; /* of `matrix`, without a profile */
  struct decision decision;
  int decisions; /* how many the plan has made, counting those after updates */
  double setup_seconds;
  bool stale; /* The last update failed. */

  /* These belong to the tuners in runtime/tune/. */
  stopwatch *stopwatch;
  struct live_timing *live;        /* if the caller's own products are, or were, being timed */
  struct experiments *experiments; /* while ranks are tuning together */
  int ranks;

  struct widths widths;
  struct room terms; /* for the terms of a Chebyshev series on the CPU */

  /* If this is set, the plan applies an inverse in place of A. It belongs to runtime/inverses/. */
  struct inverse *inverse;

  void *staging; /* device memory for operands from the host, and for the terms of a series */
  int64_t staging_bytes;
  struct vector_ops *device_ops; /* The first series on a GPU makes these, for its steps. */

  /* The lock guards the fields after it. It also guards the decision while a tuner may change
   * that. */
  struct lock lock;
  _Atomic(struct executor *) built_in[OPERATION_COUNT]; /* Each is made when it is first needed. */
  struct buffer answers[INFO_KEYS]; /* pointers to the strings that spmv_plan_info has returned */
};

/* Makes a plan that has no decision yet. Returns NULL on failure. */
spmv_plan *plan_open(const spmv_matrix *matrix, const struct options *options);

/* Frees a plan. The caller must have freed its `live`, `experiments` and `inverse` first. */
void plan_close(spmv_plan *plan);

/* Drops whatever the options ask for that rests on the present values. On the CPU, the next
 * decision is then made as under values=changing. */
void plan_expect_changes(spmv_plan *plan);

/* Returns the built-in product for an operation, which belongs to the plan; or NULL if there is not
 * enough memory. */
struct executor *plan_built_in(spmv_plan *plan, enum operation_id operation);

#endif
