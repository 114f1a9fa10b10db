/* A plan: a decision, and what is needed to make it again for new values. */
#ifndef SPMV_RUNTIME_PLAN_PLAN_H
#define SPMV_RUNTIME_PLAN_PLAN_H

#include "base/lock.h"
#include "runtime/plan/planner.h"
#include "runtime/tune/live_timing.h"

struct spmv_plan {
  struct options options;
  spmv_matrix *given;     /* as the caller made it */
  spmv_matrix *matrix;    /* op(given) in CSR, with the latest values */
  struct problem problem; /* of `matrix`, without a profile */
  struct decision decision;
  int decisions;                   /* how many there have been */
  struct trial *trial;             /* under tune=online */
  struct experiments *experiments; /* while a team is tuning */
  int ranks;                       /* in that team */
  double setup_seconds;
  bool stale; /* the last update failed */

  void *staging; /* on a GPU, for operands that come from the host */
  int64_t staging_bytes;

  /* Guards what is made when first needed, and the decision while a trial may change it. */
  struct lock lock;
  struct product *any_width; /* the built-in kernel for many vectors */
  struct buffer answers;     /* pointers to every string that spmv_plan_info has returned */
};

spmv_plan *plan_create(const spmv_matrix *matrix, const struct options *options);

/* The same without a decision, for the caller to make. */
spmv_plan *plan_open(const spmv_matrix *matrix, const struct options *options);

void record_missing_matrix(void);

/* Replaces the decision by a new one for plan->matrix. */
spmv_status plan_decide(spmv_plan *plan);

void log_decision(const spmv_plan *plan);

static inline bool plan_is_on_trial(const spmv_plan *plan) {
  return plan->trial && !atomic_load_explicit(&plan->trial->over, memory_order_acquire);
}

/* The keys of spmv_plan_info, ending with NULL. */
extern const char *const plan_info_keys[];

#endif
