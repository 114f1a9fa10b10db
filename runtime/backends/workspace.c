#include "runtime/backends/workspace.h"

#include "base/error.h"
#include "base/memory.h"

#include <fenv.h>

spmv_status workspace_open(struct workspace *workspace, const struct options *options,
                           unsigned type) {
  *workspace = (struct workspace){{backend_of(options)}, type & TYPE_FLAGS, options->threads};
  TRY(workspace->place.backend->open(options, &workspace->place.device));
  return workspace->place.backend->open_workspace(workspace, options);
}

void workspace_close(struct workspace *workspace) {
  if (!workspace->place.backend)
    return;
  for (size_t i = 0; i < workspace->vectors.size / sizeof(void *); i++)
    workspace->place.backend->release(workspace->place.device,
                                      ((void **)workspace->vectors.data)[i]);
  workspace->place.backend->close_workspace(workspace);
  workspace->place.backend->close(workspace->place.device);
  buffer_free(&workspace->vectors);
}

struct opening {
  struct workspace *workspace;
  const struct options *options;
  unsigned type;
};

static spmv_status open_there(void *argument) {
  const struct opening *on = argument;
  fenv_t host;
  feholdexcept(&host);
  const spmv_status status = workspace_open(on->workspace, on->options, on->type);
  fesetenv(&host);
  return status;
}

spmv_status workspace_create(struct workspace **workspace, struct place place,
                             const struct options *options, unsigned type) {
  *workspace = NULL;
  if (place.backend->shares_memory)
    return SPMV_OK;
  struct opening on = {allocate_zeroed(1, sizeof *on.workspace), options, type};
  const spmv_status status =
      on.workspace ? place.backend->within(place.device, open_there, &on) : SPMV_ERROR_MEMORY;
  if (status)
    workspace_free(on.workspace);
  else
    *workspace = on.workspace;
  return status;
}

void workspace_free(struct workspace *workspace) {
  if (workspace)
    workspace_close(workspace);
  free(workspace);
}

/* Large arrays begin on huge pages, where the same element of each would share a set of every
 * cache. So each begins a little later than the one before. */
static int64_t stagger_of(size_t place) { return (int64_t)(place % 16) * (4096 + 256); }

spmv_status vector_allocate(struct workspace *workspace, int64_t bytes, void **vector) {
  const int64_t stagger = stagger_of(workspace->vectors.size / sizeof(void *));
  workspace->vectors.failed = false; /* An earlier failure has left the list whole. */
  void **kept = buffer_extend(&workspace->vectors, sizeof *kept);
  if (!kept)
    return buffer_status(&workspace->vectors);
  *kept = NULL;
  TRY(workspace->place.backend->allocate(workspace->place.device, bytes + stagger, kept));
  *vector = (char *)*kept + stagger;
  return SPMV_OK;
}

void vector_free(struct workspace *workspace, void **vector) {
  void **kept = (void **)workspace->vectors.data;
  for (size_t i = 0; i < workspace->vectors.size / sizeof *kept; i++)
    if (kept[i] && (char *)kept[i] + stagger_of(i) == *vector) {
      workspace->place.backend->release(workspace->place.device, kept[i]);
      kept[i] = NULL;
    }
  *vector = NULL;
}

spmv_status vector_visit(struct workspace *workspace, void *vector, int64_t count,
                         enum direction direction, vector_user *use, void *context) {
  if (!workspace || workspace->place.backend->shares_memory)
    return use(vector, context);
  void *copy = allocate(count, value_size(workspace->type));
  spmv_status status = copy ? SPMV_OK : SPMV_ERROR_MEMORY;
  if (!status && direction == TO_HOST)
    status = vector_copy(workspace, copy, vector, count, TO_HOST);
  if (!status)
    status = use(copy, context);
  if (!status && direction == TO_DEVICE)
    status = vector_copy(workspace, vector, copy, count, TO_DEVICE);
  free(copy);
  return status;
}
