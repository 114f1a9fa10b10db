/* The product with a matrix: a decision, with the problem that it was made for. */
#ifndef SPMV_RUNTIME_OPERATORS_PRODUCT_H
#define SPMV_RUNTIME_OPERATORS_PRODUCT_H

#include "runtime/operators/operator.h"
#include "runtime/plan/paired_timing.h"

struct product {
  struct linop base;
  struct options options;
  spmv_matrix *matrix;    /* op(given) in CSR, with the latest values */
  struct problem problem; /* of that, without a profile */
  struct decision decision;
};

extern const struct operator_kind product_kind;

/* Makes a product that has no decision yet, or returns NULL. */
struct product *product_open(const spmv_matrix *given, const struct options *options);

/* Makes its decision. `unfinished` is set if the online tuner should carry on from there. */
spmv_status product_decide(struct product *product, stopwatch *clock, bool *unfinished);

/* Both of those, with no online tuning. What is refused for its cost is entered in the ledger,
 * which may be NULL. */
struct linop *product_create(const spmv_matrix *given, const struct options *options,
                             struct ledger *ledger);

/* The same for a part of another operator, which will give it one vector at a time in its own
 * numbering. */
struct linop *product_for_part(const spmv_matrix *given, const struct options *options);

/* Enqueues an update from the device's memory, under values=changing or memory=in-place. */
spmv_status product_refill(struct product *product, const void *values, void *stream);

#endif
