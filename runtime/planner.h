/* Deciding whether to specialise and for what, and getting the kernel; or falling back. */
#ifndef SPMV_RUNTIME_PLANNER_H
#define SPMV_RUNTIME_PLANNER_H

#include "runtime/product.h"

struct decision {
  struct product *product;
  struct product *many; /* for exactly `vectors` row-major vectors, or NULL */
  const char *origin;
  struct buffer reason, source; /* the source is empty for the built-in kernel */
  struct digest fingerprint;    /* empty if the matrix was not analysed */
  double saving;                /* predicted seconds a product, over the built-in kernel */
};

/* Fills a zeroed decision, which the caller frees either way. */
spmv_status decide(struct decision *decision, const struct problem *problem);
void decision_free(struct decision *decision);

#endif
