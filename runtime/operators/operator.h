/* An operator is a linear map that is ready to be applied: a product with a matrix, an inverse, or
 * one that is made of others. Each kind fills in one small table, and owns a reference to its
 * children.
 *
 * An operator may work in a numbering of its own, and take only some arrangements of vectors.
 * operator_for_host (wrappers.h) makes one that takes any, as a plan does. */
#ifndef SPMV_RUNTIME_OPERATORS_OPERATOR_H
#define SPMV_RUNTIME_OPERATORS_OPERATOR_H

#include "runtime/backends/scratch.h"
#include "runtime/plan/facts.h"

/* How an operator takes a block: so many vectors at a time, in this order. */
struct arrangement {
  spmv_order order;
  int64_t vectors;
  bool compact;    /* They should be copied, even if they already have that order. */
  bool unpermuted; /* They keep the caller's numbering, and the request says so. */
};

/* `inner` is the operator without its wrappers. `ordering` is the caller's number for each of its
 * rows, and then the reverse; or NULL, if it has the caller's numbering. */
struct numbering {
  struct linop *inner;
  const int32_t *ordering;
  const spmv_matrix *matrix; /* in that numbering, if it is at hand */
};

/* Only `apply` and `describe` are needed. */
struct operator_kind {
  /* For a kind that the option `inverse` names. `product` multiplies by op(given), or is NULL. A
   * kind that `multiplies` shares that, and leaves its updates to the caller. */
  struct linop *(*create)(const spmv_matrix *given, const struct options *options,
                          struct linop *product);
  bool multiplies;
  bool needs_locality; /* It is given op(given) in CSR, reordered as localised.h describes. */

  /* Calls may overlap. There is no beta unless the kind `adds`, and no epilogue unless it `fuses`.
   */
  spmv_status (*apply)(struct linop *self, const struct request *request);
  bool adds, fuses;

  /* Without this, `apply` is given one plain vector at a time. */
  struct arrangement (*arrange)(struct linop *self, const struct request *request);

  /* Without this, it is its own `inner`, and has the caller's numbering. */
  struct numbering (*numbering)(struct linop *self);

  /* Takes the values of a matrix that is stored as the first was. It returns SPMV_ERROR_UNSUPPORTED
   * if the operator must be made again for them. Nothing else may use it meanwhile, or after a
   * failure. */
  spmv_status (*update)(struct linop *self, const spmv_matrix *given);

  void (*describe)(struct linop *self, struct question *question);

  /* Frees what the operator points to, some of which may not have been made. */
  void (*release)(struct linop *self);

  /* The calls between two updates that repay one. Without this, it is calls_to_repay_refill. */
  double (*calls_to_repay_update)(void);
  bool keeps_values; /* It may go on reading those of an update, even if it has converted them. */
};

/* Each kind's own struct begins with this. */
struct linop {
  const struct operator_kind *kind;
  struct place place;
  unsigned type;
  int64_t rows, cols;
  const spmv_matrix *matrix; /* that it multiplies by, in CSR and the caller's numbering; or NULL */

  /* The most threads for passes and copies beside it, or 0 for the default; and the governor whose
   * count those follow, or NULL. */
  int threads;
  const struct governor *governor;

  /* An operator that is made of products and passes owns these, unless it is on the host. `spare`
   * has room for two vectors, in case a caller's are not plain. */
  struct workspace *workspace;
  char *spare;

  struct scratch scratch;
  atomic_int references;
};

/* Returns a zeroed struct of `bytes` that begins with an operator of the same shape, place and
 * threads as `like`; or NULL on failure. */
void *operator_allocate(const struct operator_kind *kind, size_t bytes, const struct linop *like);

/* The same for an operator on the host with the shape of op(given). */
void *operator_allocate_for(const struct operator_kind *kind, size_t bytes,
                            const spmv_matrix *given, const struct options *options);

/* Moves a square operator that is made of products and passes to the device of `place`, and gives
 * it a workspace there. */
spmv_status operator_settle(struct linop *self, struct place place, const struct options *options);

/* Makes its scratch now, so that no call need allocate. */
spmv_status operator_reserve(struct linop *self, int64_t bytes);

struct linop *operator_retain(struct linop *self);
void operator_free(struct linop *self);

/* Returns the operator, or frees it and returns NULL if the status is a failure. */
struct linop *operator_unless(spmv_status status, struct linop *self);

/* The threads that a pass or a copy beside the operator should use now. */
int operator_threads(const struct linop *self);

/* Runs a pass in the workspace, or on the host if that is NULL. */
spmv_status operator_run_pass(const struct linop *self, struct workspace *workspace,
                              const struct pass *pass);

/* Calls `apply`, and then runs the epilogue if that has not. */
spmv_status operator_apply_apart(struct linop *self, const struct request *request);

/* y = alpha y, for the end of an application that has left alpha out. */
spmv_status apply_alpha(const struct linop *self, const struct request *request);

/* The vectors must be as the operator takes them. */
static inline spmv_status operator_apply(struct linop *self, const struct request *request) {
  return self->kind->fuses || !request->epilogue ? self->kind->apply(self, request)
                                                 : operator_apply_apart(self, request);
}

static inline struct numbering operator_numbering(struct linop *self) {
  return self->kind->numbering ? self->kind->numbering(self) : (struct numbering){self};
}

/* The `arrange` of a kind that takes any block as it is. */
struct arrangement arrange_as_given(struct linop *self, const struct request *request);

/* The answer to a question whose answer is a number. */
double operator_number(struct linop *self, enum fact fact);

/* The decision behind its answers, as struct question explains. */
const struct decision *operator_decision(struct linop *self);

#endif
