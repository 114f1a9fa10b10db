/* A decision is the products that a plan uses, which it owns, and what it can say about them. */
#ifndef SPMV_RUNTIME_PLAN_DECISION_H
#define SPMV_RUNTIME_PLAN_DECISION_H

#include "runtime/backends/product.h"

struct decision {
  /* There is always one for the first operation. Another has one if the options asked for it. */
  struct product *products[OPERATION_COUNT];

  /* The rest describes the first. */
  const char *origin;
  struct buffer reason, remarks;
  struct digest fingerprint; /* empty if the matrix was not analysed */
  double saving; /* the seconds that a product is predicted to save over the built-in one */
  int rounds;    /* of timing */
};

/* This is for a decision that has no product for the first operation yet. */
spmv_status decision_use_built_in(struct decision *decision, const struct problem *problem,
                                  const char *reason);

/* Takes a specialised product for the first operation, and frees any other that it had. `how` says
 * how it was chosen. */
void decision_adopt(struct decision *decision, const struct problem *problem,
                    struct product *product, const char *how);

/* The same for another operation. If `product` is NULL, this notes the cause instead. */
void decision_adopt_other(struct decision *decision, enum operation_id operation,
                          struct product *product, const char *cause);

/* Notes whether a compiler ran, and any trouble with the cache. */
void decision_note(struct decision *decision, const struct provenance *provenance);

void decision_set_reason(struct decision *decision, const char *reason);
void log_decision(const struct decision *decision, const struct options *options);
void decision_free(struct decision *decision);

#endif
