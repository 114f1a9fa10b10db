/* An executor is a layout and its kernel for one operation, ready to run on one back end. It owns
 * both. The layout may borrow the problem's matrix, which must then outlive it. */
#ifndef SPMV_RUNTIME_BACKENDS_EXECUTOR_H
#define SPMV_RUNTIME_BACKENDS_EXECUTOR_H

#include "runtime/backends/backend.h"
#include "runtime/backends/program.h"
#include "runtime/backends/upgrade.h"

struct executor {
  enum operation_id operation;
  int64_t vectors; /* that its kernel takes at once, or 0 for any number */
  struct candidate choice;
  struct kernel_description description;
  struct host_layout layout;
  bool borrows; /* The arrays are those of another executor, which keeps their values up to date. */
  enum { BUILT_IN, PREBUILT, COMPILED } source; /* of its first kernel */
  struct digest key;                            /* of a kernel that was compiled */
  const struct backend *backend;
  struct device *device;

  /* These are for the CPU. */
  _Atomic(kernel_function *) function;
  kernel_function *prebuilt; /* the function that it started with, if that was prebuilt */
  struct kernel *kernel;
  struct upgrade *upgrade; /* if it started on a prebuilt kernel that may be replaced */
  int32_t *first_part;     /* of each of its threads */
  _Atomic(void *) scratch; /* It is kept for the next call, and is NULL while a call has it. */
  atomic_bool backward;    /* the direction of the next run */
  struct governor governor;

  /* This is for a GPU. */
  struct resident *resident;
};

/* A built-in kernel reads CSR in place, and needs no analysis. It is csr-simd where that is
 * quicker. Otherwise, and always under reproducible=yes or jit=off, it is the plain loop, which
 * sums in stored order without fusing. This says which it would be, and what it would cost. */
struct candidate built_in_candidate(const struct problem *problem);

/* Both return NULL on failure. A built-in kernel takes any number of vectors. */
struct executor *executor_built_in(const struct problem *problem);
struct executor *executor_compile(const struct problem *problem, const struct candidate *choice,
                                  struct provenance *provenance);

/* If `upgrades` is set, the candidate's own kernel is compiled once it has proved busy. */
bool has_prebuilt(const struct problem *problem, const struct candidate *choice);
struct executor *executor_prebuilt(const struct problem *problem, const struct candidate *choice,
                                   bool upgrades);

/* Runs a prebuilt kernel, which the candidate must have, on the lender's layout. The lender must
 * outlive the result. */
struct executor *executor_borrowing(const struct problem *problem, const struct candidate *choice,
                                    const struct executor *lender);

static inline bool executor_is_built_in(const struct executor *executor) {
  return executor->source == BUILT_IN;
}

/* If it takes its vectors in a numbering of its own, this is the caller's number for each row, and
 * then the reverse. Otherwise it is NULL. */
static inline const int32_t *executor_ordering(const struct executor *executor) {
  return executor->backend->arranges_vectors ? NULL : executor->layout.ordering;
}

/* Gives the layout the problem's values. Returns false if it would have to be packed anew. */
bool executor_update(struct executor *executor, const struct problem *problem);

static inline spmv_status executor_run(struct executor *executor, const struct request *request) {
  return executor->backend->run(executor, request);
}

void executor_free(struct executor *executor);

#endif
