/* The products that a plan uses, and what it can say about them. */
#ifndef SPMV_RUNTIME_PLAN_DECISION_H
#define SPMV_RUNTIME_PLAN_DECISION_H

#include "runtime/backends/product.h"

struct decision {
  struct product *product;
  struct product *many; /* for exactly `vectors` row-major vectors, or NULL */
  const char *origin;
  struct buffer reason, remarks;
  struct buffer source;      /* empty for the built-in kernel */
  struct digest fingerprint; /* empty if the matrix was not analysed */
  double saving;             /* predicted seconds a product, over the built-in kernel */
  int rounds;                /* of timing */
};

/* For a decision that has no product yet. */
spmv_status decision_use_built_in(struct decision *decision, const struct problem *problem,
                                  const char *reason);

/* Takes a specialised product, or the same one again, and frees any other. */
void decision_adopt(struct decision *decision, const struct problem *problem,
                    struct product *product, const char *how);

/* `many` is NULL if it could not be made, and the last error says why. */
void decision_adopt_many(struct decision *decision, struct product *many);

/* Notes whether a compiler ran, and any trouble with the cache. */
void decision_note(struct decision *decision, const struct provenance *provenance);

void decision_set_reason(struct decision *decision, const char *reason);
void decision_free(struct decision *decision);

#endif
