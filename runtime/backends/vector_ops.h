/* Vectors on either device, and the operations on them, for solvers and series. It owns the
 * vectors. */
#ifndef SPMV_RUNTIME_BACKENDS_VECTOR_OPS_H
#define SPMV_RUNTIME_BACKENDS_VECTOR_OPS_H

#include "runtime/backends/dense.h"
#include "runtime/backends/program.h"

struct vector_ops {
  const struct backend *backend;
  struct device *device;
  unsigned type;
  int64_t threads;
  struct buffer vectors, partial_sums;
  bool backward; /* The CPU's operations alternate, as its products do. */
  struct governor governors[VECTOR_OP_KINDS];
  void *module, *kernels[2], *device_sums; /* These are for a GPU. */
};

/* Fills in the struct, which the caller closes even on failure. Closing frees its vectors. */
spmv_status vector_ops_open(struct vector_ops *ops, const struct options *options, unsigned type);
void vector_ops_close(struct vector_ops *ops);

spmv_status vector_allocate(struct vector_ops *ops, int64_t bytes, void **vector);

/* Frees a vector early, and sets it to NULL. It may be NULL already. */
void vector_free(struct vector_ops *ops, void **vector);

static inline spmv_status vector_copy(struct vector_ops *ops, void *to, const void *from,
                                      int64_t count, enum direction direction) {
  return ops->backend->copy(ops->device, to, from, count * (int64_t)value_size(ops->type),
                            direction);
}

/* The sums do not depend on the number of threads. On a GPU, only asking for them waits. */
spmv_status vector_ops_run(struct vector_ops *ops, struct vector_op op, struct sums *sums);

/* ---- For the back ends ---- */

/* The program of a GPU's operations. */
spmv_status write_vector_ops(struct program *program, const struct options *options,
                             struct target target, unsigned type);

#endif
