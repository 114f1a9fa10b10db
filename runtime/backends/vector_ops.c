#include "runtime/backends/vector_ops.h"

#include "base/error.h"

spmv_status vector_ops_open(struct vector_ops *ops, const struct options *options, unsigned type) {
  *ops = (struct vector_ops){backend_of(options), NULL, type & TYPE_FLAGS, options->threads};
  TRY(ops->backend->open(options, &ops->device));
  return ops->backend->open_ops(ops, options);
}

void vector_ops_close(struct vector_ops *ops) {
  if (!ops->backend)
    return;
  for (size_t i = 0; i < ops->vectors.size / sizeof(void *); i++)
    ops->backend->release(ops->device, ((void **)ops->vectors.data)[i]);
  ops->backend->close_ops(ops);
  ops->backend->close(ops->device);
  buffer_free(&ops->vectors);
  buffer_free(&ops->partial_sums);
}

/* Large arrays begin on huge pages, where the same element of each would share a set of every
 * cache. So each begins a little later than the one before. */
static int64_t stagger_of(size_t place) { return (int64_t)(place % 16) * (4096 + 256); }

spmv_status vector_allocate(struct vector_ops *ops, int64_t bytes, void **vector) {
  const int64_t stagger = stagger_of(ops->vectors.size / sizeof(void *));
  void **kept = buffer_extend(&ops->vectors, sizeof *kept);
  if (!kept)
    return buffer_status(&ops->vectors);
  *kept = NULL;
  TRY(ops->backend->allocate(ops->device, bytes + stagger, kept));
  *vector = (char *)*kept + stagger;
  return SPMV_OK;
}

void vector_free(struct vector_ops *ops, void **vector) {
  void **kept = (void **)ops->vectors.data;
  for (size_t i = 0; i < ops->vectors.size / sizeof *kept; i++)
    if (kept[i] && (char *)kept[i] + stagger_of(i) == *vector) {
      ops->backend->release(ops->device, kept[i]);
      kept[i] = NULL;
    }
  *vector = NULL;
}

spmv_status vector_ops_run(struct vector_ops *ops, struct vector_op op, struct sums *sums) {
  struct sums total = {0};
  ops->partial_sums.size = 0;
  TRY(ops->backend->run_op(ops, &op, sums));
  if (!sums)
    return SPMV_OK;
  const struct sums *partial = (const struct sums *)ops->partial_sums.data;
  for (size_t i = 0; i < ops->partial_sums.size / sizeof *partial; i++)
    total = (struct sums){total.re + partial[i].re, total.im + partial[i].im,
                          total.size + partial[i].size};
  *sums = total;
  return SPMV_OK;
}
