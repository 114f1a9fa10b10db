#include "runtime/operators/wrappers.h"

#include "runtime/operators/permutation.h"
#include "runtime/operators/staging.h"

struct wrapper {
  struct linop base;
  struct linop *child;
};

struct linop *wrapped_by(struct linop *self) { return ((struct wrapper *)self)->child; }

static spmv_status permute(struct linop *self, const struct request *request) {
  return apply_permuted(wrapped_by(self), request, &self->scratch);
}

static spmv_status stage(struct linop *self, const struct request *request) {
  return apply_staged(wrapped_by(self), request, &self->scratch);
}

static struct numbering numbering(struct linop *self) {
  return operator_numbering(wrapped_by(self));
}

static spmv_status update(struct linop *self, const spmv_matrix *given) {
  return wrapped_by(self)->kind->update(wrapped_by(self), given);
}

static void describe(struct linop *self, struct question *question) {
  wrapped_by(self)->kind->describe(wrapped_by(self), question);
}

static void release(struct linop *self) { operator_free(wrapped_by(self)); }

#define WRAPPER(apply_by)                                                                          \
  {.apply = (apply_by), true, true, arrange_as_given, numbering, update, describe, release}
static const struct operator_kind permutation_kind = WRAPPER(permute),
                                  staging_kind = WRAPPER(stage);

struct linop *operator_for_host(struct linop *child) {
  struct wrapper *wrapper =
      child ? operator_allocate(child->place.backend->shares_memory ? &permutation_kind
                                                                    : &staging_kind,
                                sizeof *wrapper, child)
            : NULL;
  if (!wrapper)
    return operator_unless(SPMV_ERROR_MEMORY, child);
  wrapper->child = child;
  return &wrapper->base;
}

spmv_status apply_from_host(struct linop *child, const struct request *request,
                            struct scratch *scratch) {
  return (child->place.backend->shares_memory ? apply_permuted : apply_staged)(child, request,
                                                                               scratch);
}
