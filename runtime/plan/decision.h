/* A decision is the outcome of planning: the products that a plan uses, and the facts about them
 * that spmv_plan_info reports. It owns the products. */
#ifndef SPMV_RUNTIME_PLAN_DECISION_H
#define SPMV_RUNTIME_PLAN_DECISION_H

#include "runtime/backends/executor.h"

struct decision {
  /* SpMV, the first operation, always has a product. Any other has one only if the options asked
   * for it. */
  struct executor *executors[OPERATION_COUNT];

  /* The remaining fields describe the product for SpMV. */
  const char *origin;
  struct buffer reason, remarks;
  struct digest fingerprint; /* empty if the matrix was not analysed */
  double saving; /* the seconds that a product is predicted to save over the built-in one */
  int rounds;    /* the number of rounds of timing so far */
};

/* Gives the built-in kernel to a decision that has no product for SpMV yet. */
spmv_status decision_use_built_in(struct decision *decision, const struct problem *problem,
                                  const char *reason);

/* The decision takes ownership of a specialised product for SpMV, and frees the one that it had.
 * `how` says how the new one was chosen. */
void decision_adopt(struct decision *decision, const struct problem *problem,
                    struct executor *executor, const char *how);

/* The decision takes ownership of a product for another operation. If `product` is NULL, it records
 * `cause` as the reason for having none. */
void decision_adopt_other(struct decision *decision, enum operation_id operation,
                          struct executor *executor, const char *cause);

/* Notes whether a compiler ran, and any trouble with the cache. */
void decision_note(struct decision *decision, const struct provenance *provenance);

void decision_set_reason(struct decision *decision, const char *reason);
void log_decision(const struct decision *decision, const struct options *options);
void decision_free(struct decision *decision);

#endif
