/* The products for blocks of vectors that a plan makes by itself, one for each width that it meets.
 * Each starts on a prebuilt kernel, so no call waits for a compiler. */
#ifndef SPMV_RUNTIME_PLAN_WIDTHS_H
#define SPMV_RUNTIME_PLAN_WIDTHS_H

#include "base/threads/lock.h"
#include "runtime/backends/executor.h"

/* Wider blocks share the product for this width, on its prebuilt kernel. */
enum { MOST_WIDTH = 65 };

/* It starts zeroed, and owns all that it points to. Calls of product_for_width may overlap. */
struct widths {
  struct lock lock;
  struct profile *profile;
  spmv_matrix *reordered; /* the copy that the products read, if the plan has reordered */
  _Atomic(struct executor *) executors[MOST_WIDTH + 1];

  /* The time of the built-in SpMV kernel. Its own estimate may have been made with no profile, and
   * so counts no cache misses. */
  _Atomic double built_in_seconds;
};

/* `problem` is the plan's, for SpMV, and `order` is that of its layout or NULL. Returns NULL if
 * there is not enough memory. */
struct executor *executor_for_width(struct widths *widths, const struct problem *problem,
                                    const int32_t *order, int64_t width);

/* Gives the products the problem's values, and drops those that cannot take them. */
void widths_update(struct widths *widths, const struct problem *given);

/* Leaves it as it started. */
void widths_free(struct widths *widths);

#endif
