/* A plan: a decision, and what is needed to make it again for new values. */
#ifndef SPMV_RUNTIME_PLAN_H
#define SPMV_RUNTIME_PLAN_H

#include "runtime/planner.h"

#include <pthread.h>

struct spmv_plan {
  struct options options;
  spmv_matrix *given;     /* as the caller made it */
  spmv_matrix *matrix;    /* op(given) in CSR, with the latest values */
  struct problem problem; /* of `matrix`, without a profile */
  struct decision decision;
  double setup_seconds;
  bool stale; /* the last update failed */

  void *staging; /* on a GPU, for operands that come from the host */
  int64_t staging_bytes;

  /* Made when first needed, under the lock. */
  pthread_mutex_t lock;
  struct product *any_width; /* the built-in kernel for many vectors */
  struct buffer answers;     /* pointers to every string that spmv_plan_info has returned */
};

spmv_plan *plan_create(const spmv_matrix *matrix, const struct options *options);

void record_missing_matrix(void);

/* Replaces the decision by a new one for plan->matrix. */
spmv_status plan_decide(spmv_plan *plan);

/* The keys of spmv_plan_info, ending with NULL. */
extern const char *const plan_info_keys[];

#endif
