/* Where a solver keeps its vectors: memory on either device, and the passes over it. */
#ifndef SPMV_RUNTIME_PLAN_VECTOR_OPS_H
#define SPMV_RUNTIME_PLAN_VECTOR_OPS_H

#include "runtime/plan/plan.h"
#include "templates/vector_op.h"

struct vector_ops {
  const struct backend *backend;
  struct device *device;
  unsigned type;
  int64_t threads;
  bool backward;         /* the CPU's passes alternate, as its products do */
  void *module, *kernel; /* a GPU's */
  void *device_sums;
  struct buffer vectors, partial_sums;
};

/* Fills a zeroed space, which the caller closes either way. Closing frees its vectors. */
spmv_status vector_ops_open(struct vector_ops *ops, const struct options *options, unsigned type);
void vector_ops_close(struct vector_ops *ops);

spmv_status vector_allocate(struct vector_ops *ops, int64_t bytes, void **vector);

static inline spmv_status vector_copy(struct vector_ops *ops, void *to, const void *from,
                                      int64_t count, enum direction direction) {
  return ops->backend->copy(ops->device, to, from, count * (int64_t)value_size(ops->type),
                            direction);
}

/* The sums do not depend on the number of threads. On a GPU, only asking for them waits. */
spmv_status vector_ops_run(struct vector_ops *ops, struct pass pass, struct sums *sums);

/* y = A x, by a plan for the same device. If `dot` is given, it receives x . y. */
spmv_status vector_multiply(struct vector_ops *ops, spmv_plan *plan, const void *x, void *y,
                            struct sums *dot);

/* The source of a GPU's passes. */
spmv_status write_vector_ops(struct program *program, const struct options *options, unsigned type);

#endif
