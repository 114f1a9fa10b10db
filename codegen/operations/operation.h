/* An operation is something that a kernel can compute with a matrix, such as the product with one
 * vector. It says how that kernel is scheduled on the CPU. Each strategy says which operations it
 * has a kernel for. */
#ifndef SPMV_CODEGEN_OPERATIONS_OPERATION_H
#define SPMV_CODEGEN_OPERATIONS_OPERATION_H

#include "base/threads/governor.h"
#include "codegen/layout.h"
#include "codegen/operations/pass.h"
#include "codegen/parameters.h"

/* The list of operations. Each is defined in the file of its name. Every plan has the first. */
#define FOR_EACH_OPERATION(X) X(SPMV, spmv) X(SPMM, spmm) X(TRSV, trsv) X(TRSM, trsm)

#define OPERATION_ID(ID, name) OPERATION_##ID,
enum operation_id { FOR_EACH_OPERATION(OPERATION_ID) OPERATION_COUNT };

/* All that is needed to run a kernel over a layout once, on the CPU. It owns nothing. */
struct cpu_run {
  kernel_function *kernel;
  const struct host_layout *layout;
  struct call call;
  const struct pass *epilogue; /* or NULL */
  void *scratch;
  int threads;
  const int32_t *first_part; /* where each thread's parts begin, and then the number of parts */
  bool backward;
  struct governor *governor;
};

struct operation {
  const char *formula; /* as in "y = alpha A x + beta y" */
  const char *subject; /* as in "many vectors", for a plan's reason */

  /* How many vectors a plan with these options should have a kernel for, or 0 if it needs none. */
  int64_t (*planned_vectors)(const struct options *options);

  /* The recipe in the options is meant for the first operation. Another operation takes only these
   * parameters from it, and the strategy too if that has a kernel for the operation. */
  const struct parameter *follows[4];

  /* `run` is the schedule on the CPU, which calls the kernel for each part. `scratch_bytes` says
   * how much scratch memory that needs, and may be NULL. */
  void (*run)(const struct cpu_run *run);
  int64_t (*scratch_bytes)(const struct host_layout *layout, bool with_epilogue);
};

extern const struct operation *const operations[OPERATION_COUNT];

/* The schedule of a kernel whose parts are independent: they run in any order, on any thread. */
void run_independent_parts(const struct cpu_run *run);

#endif
