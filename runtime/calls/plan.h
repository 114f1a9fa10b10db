/* A plan is a checked handle on one operator. These are the internal forms of the public functions,
 * which take options that are already parsed and vectors of any type. */
#ifndef SPMV_RUNTIME_CALLS_PLAN_H
#define SPMV_RUNTIME_CALLS_PLAN_H

#include "codegen/option_words.h"
#include "runtime/backends/workspace.h"
#include "runtime/calls/build.h"
#include "runtime/operators/series.h"

enum { INFO_KEYS = 13 };

/* The strings that spmv_plan_info has returned, for each of its keys. It starts zeroed. */
struct answers {
  struct lock lock;
  struct buffer of_key[INFO_KEYS];
};

/* It owns all that it points to. */
struct spmv_plan {
  struct linop *root;
  struct options options;
  spmv_matrix *given; /* as the caller first made it; NULL for a multigrid cycle */
  stopwatch *clock;
  bool stale;                /* The last update failed. */
  const void *latest_values; /* They may be read only if the operator reads them in place. */
  double setup_seconds;
  struct answers answers;

  /* While updates come too often to repay refilling a layout, `root` reads the values in place, and
   * the operator that was planned waits here. */
  struct linop *set_aside;
  _Atomic int64_t calls; /* since the last update, counted in vectors */
  double usual_calls;    /* between updates */

  _Atomic(struct experiments *) experiments; /* while ranks are tuning together */

  struct scratch terms;        /* of a Chebyshev series */
  struct workspace *workspace; /* for a series on a device with memory of its own */
};

/* Calls that overlap may lose a count, which is cheaper than an atomic addition. */
static inline void plan_count_calls(spmv_plan *plan, int64_t calls) {
  atomic_store_explicit(&plan->calls,
                        atomic_load_explicit(&plan->calls, memory_order_relaxed) + calls,
                        memory_order_relaxed);
}

/* Each returns a plan for the caller to free, or NULL on failure. */
spmv_plan *plan_create(const spmv_matrix *matrix, const struct options *options);
spmv_plan *plan_create_timed_by(const spmv_matrix *matrix, const struct options *options,
                                stopwatch *clock);

/* Takes over the caller's reference to an operator, which may be NULL after a failure. Its set-up
 * began at the time `start`. */
spmv_plan *plan_around(struct linop *root, const spmv_matrix *given, const struct options *options,
                       double start);

/* The first only checks a request for values of this type, and the second carries it out too. */
spmv_status plan_check(const spmv_plan *plan, unsigned type, const struct request *request);
spmv_status plan_apply(spmv_plan *plan, unsigned type, const struct request *request);

/* The same for a Chebyshev series. */
spmv_status plan_check_series(const spmv_plan *plan, unsigned type, const struct series *series,
                              const void *x, void *y);
spmv_status plan_sum_series(spmv_plan *plan, unsigned type, const struct series *series,
                            const void *x, void *y);

/* Fails if the plan is NULL, or has no values. */
spmv_status plan_check_ready(const spmv_plan *plan);

/* Records that a call was given NULL for a matrix, and the error that probably caused that. */
void record_missing_matrix(void);

/* The keys of spmv_plan_info, ending with NULL. */
extern const char *const plan_info_keys[];

/* spmv_plan_info for any operator, made with these options in so many seconds. */
const char *operator_info(struct linop *root, const struct options *options, double setup_seconds,
                          struct answers *answers, const char *key);

/* Returns a lasting copy of an answer for one of those keys, or NULL on failure. */
const char *answers_keep(struct answers *answers, const char *key, const struct buffer *text);
void answers_free(struct answers *answers);

#endif
