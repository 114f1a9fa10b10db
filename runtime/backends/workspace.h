/* Vectors on either device, and the running of passes over them, for one thread at a time. */
#ifndef SPMV_RUNTIME_BACKENDS_WORKSPACE_H
#define SPMV_RUNTIME_BACKENDS_WORKSPACE_H

#include "runtime/backends/passes.h"
#include "runtime/backends/program.h"

/* It owns its vectors. */
struct workspace {
  struct place place;
  unsigned type;
  int64_t threads;
  struct buffer vectors;

  /* On the CPU, products and passes run forward and backward in turn, so that each starts on the
   * data that the one before left in the cache. */
  bool backward;
  struct governor governors[PASS_COUNT];

  /* These are for a GPU. Its passes go on the stream, and so do the products that are given it. */
  void *module, *kernels[PASS_COUNT], *block_sums, *stream;
};

/* Fills in the struct, which the caller closes even on failure. */
spmv_status workspace_open(struct workspace *workspace, const struct options *options,
                           unsigned type);
void workspace_close(struct workspace *workspace);

/* Makes a workspace beside what lies in this place, whichever context is current by now. It sets
 * `workspace` to NULL if the place is the host's, where a pass needs none. */
spmv_status workspace_create(struct workspace **workspace, struct place place,
                             const struct options *options, unsigned type);
void workspace_free(struct workspace *workspace);

spmv_status vector_allocate(struct workspace *workspace, int64_t bytes, void **vector);

/* Frees a vector early, and sets it to NULL. It may be NULL already. */
void vector_free(struct workspace *workspace, void **vector);

static inline spmv_status vector_copy(struct workspace *workspace, void *to, const void *from,
                                      int64_t count, enum direction direction) {
  return workspace->place.backend->copy(workspace->place.device, to, from,
                                        count * (int64_t)value_size(workspace->type), direction);
}

/* Lets `use` read or write a vector on the host. It gets a copy unless the memory is shared or the
 * workspace is NULL, and that is copied in the given direction: to the host beforehand, or to the
 * device afterwards. */
typedef spmv_status vector_user(void *on_host, void *context);
spmv_status vector_visit(struct workspace *workspace, void *vector, int64_t count,
                         enum direction direction, vector_user *use, void *context);

/* The sums do not depend on the number of threads. On a GPU, only bringing them to the host waits.
 */
static inline spmv_status workspace_run(struct workspace *workspace, const struct pass *pass) {
  return workspace->place.backend->run_pass(workspace, pass);
}

/* The program of a GPU's passes. */
spmv_status write_passes(struct program *program, const struct options *options,
                         struct target target, unsigned type);

#endif
