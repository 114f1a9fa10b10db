/* An operation is something that a plan can compute with its matrix, such as the product with one
 * vector. It defines what its operands are, how the kernel is scheduled with any steps before and
 * after it, and how to check a result. Each strategy says which operations it has a kernel for. */
#ifndef SPMV_CODEGEN_OPERATIONS_OPERATION_H
#define SPMV_CODEGEN_OPERATIONS_OPERATION_H

#include "base/threads/governor.h"
#include "codegen/layout.h"
#include "codegen/parameters.h"
#include "templates/vector_op.h"

/* The list of operations. Each is defined in the file of its name. Every plan has the first. */
#define FOR_EACH_OPERATION(X) X(SPMV, spmv) X(SPMM, spmm) X(TRSV, trsv)

#define OPERATION_ID(ID, name) OPERATION_##ID,
enum operation_id { FOR_EACH_OPERATION(OPERATION_ID) OPERATION_COUNT };

/* What is done with each stretch of a product's y as soon as it is ready, and is still in the
 * cache. Either may be NULL. */
struct epilogue {
  double *dot;                  /* It receives the two components of conj(x) . y. */
  const struct vector_op *step; /* It may overwrite y, but not x. Its sums are dropped. */
};

/* One call of a plan, as the caller made it. It borrows all that it points to. */
struct request {
  unsigned type;
  double alpha[2], beta[2];
  const void *x;
  void *y;
  enum operation_id operation;
  spmv_order order; /* This and the next three describe a block of vectors. */
  int64_t vectors, ldx, ldy;
  struct epilogue epilogue;
  bool on_device;
  void *stream;
  bool renumbered; /* x and y are numbered as the plan's layout is, and not as the caller's matrix.
                    */
};

static inline bool reads_x(const struct request *request) {
  return request->alpha[0] != 0 || request->alpha[1] != 0;
}

/* Where a dense operand lies: `lines` stretches of `length` elements, `stride` elements apart. */
struct extent {
  uintptr_t start;
  int64_t lines, length, stride;
};

/* All that is needed to run a kernel over a layout once, on the CPU. It owns nothing. */
struct cpu_run {
  kernel_function *kernel;
  const struct host_layout *layout;
  struct call call;
  struct epilogue epilogue;
  vector_op_function *run_step; /* for the epilogue's step */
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

  /* Checks what is particular to the operation in a request, and says where its operands lie. This
   * and `worst_error` are NULL for an operation that callers cannot request. */
  spmv_status (*find_operands)(const struct request *request, const spmv_matrix *A,
                               struct extent *x, struct extent *y);

  /* Whether the request is better served by running the SpMV kernel once for each vector. This may
   * be NULL. */
  bool (*goes_by_columns)(const struct request *request);

  /* `run` is the schedule on the CPU, which calls the kernel for each part. `scratch_bytes` says
   * how much scratch memory that needs, and may be NULL. */
  void (*run)(const struct cpu_run *run);
  int64_t (*scratch_bytes)(const struct host_layout *layout, bool with_epilogue);

  /* Checks a request's y against a reference in extended precision. Returns the largest error as a
   * multiple of the documented bound, and sets `row` to where it is. `y_before` is needed unless
   * beta is 0. */
  double (*worst_error)(const spmv_matrix *A, const struct request *request, const void *y_before,
                        int64_t *row);
};

extern const struct operation *const operations[OPERATION_COUNT];

/* The schedule of a kernel whose parts are independent: they run in any order, on any thread. */
void run_independent_parts(const struct cpu_run *run);

#endif
