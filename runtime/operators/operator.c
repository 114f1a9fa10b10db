#include "runtime/operators/operator.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/threads.h"
#include "runtime/backends/dense.h"
#include "runtime/backends/workspace.h"

void *operator_allocate(const struct operator_kind *kind, size_t bytes, const struct linop *like) {
  struct linop *self = allocate_zeroed(1, bytes);
  if (self)
    *self = (struct linop){kind, like->place,   like->type,     like->rows,     like->cols,
                           NULL, like->threads, like->governor, .references = 1};
  return self;
}

void *operator_allocate_for(const struct operator_kind *kind, size_t bytes,
                            const spmv_matrix *given, const struct options *options) {
  const bool transposes = options->op != OP_NONE;
  return operator_allocate(kind, bytes,
                           &(struct linop){.place = {&cpu_backend},
                                           given->flags & TYPE_FLAGS,
                                           transposes ? given->cols : given->rows,
                                           transposes ? given->rows : given->cols,
                                           .threads = (int)options->threads});
}

spmv_status operator_settle(struct linop *self, struct place place, const struct options *options) {
  TRY(workspace_create(&self->workspace, place, options, self->type));
  if (!self->workspace)
    return SPMV_OK;
  self->place = self->workspace->place;
  return vector_allocate(self->workspace, 2 * vector_bytes(self->rows, self->type),
                         (void **)&self->spare);
}

spmv_status operator_reserve(struct linop *self, int64_t bytes) {
  struct lease *lease = NULL;
  TRY(scratch_take(&self->scratch, self->place, bytes, &lease));
  scratch_return(&self->scratch, self->place, lease);
  return SPMV_OK;
}

struct linop *operator_retain(struct linop *self) {
  self->references++;
  return self;
}

/* The scratch goes first, since the device may go with a child. */
void operator_free(struct linop *self) {
  if (!self || --self->references > 0)
    return;
  scratch_free(&self->scratch, self->place);
  if (self->kind->release)
    self->kind->release(self);
  workspace_free(self->workspace);
  free(self);
}

struct linop *operator_unless(spmv_status status, struct linop *self) {
  if (!status)
    return self;
  operator_free(self);
  return NULL;
}

int operator_threads(const struct linop *self) {
  return self->governor ? governed_threads(self->governor, self->threads)
                        : threads_for_pass(self->threads, 2 * self->rows);
}

spmv_status operator_run_pass(const struct linop *self, struct workspace *workspace,
                              const struct pass *pass) {
  return workspace ? workspace_run(workspace, pass)
                   : dense_pass(pass, self->type, operator_threads(self), false, NULL);
}

spmv_status operator_apply_apart(struct linop *self, const struct request *request) {
  struct request plain = *request;
  plain.epilogue = NULL;
  TRY(self->kind->apply(self, &plain));
  return operator_run_pass(self, request->workspace, request->epilogue);
}

spmv_status apply_alpha(const struct linop *self, const struct request *request) {
  const double *alpha = request->alpha;
  return alpha[0] == 1 && alpha[1] == 0
             ? SPMV_OK
             : operator_run_pass(
                   self, self->workspace,
                   PASS(scaling, self->rows, NULL, {alpha[0], alpha[1]}, request->y, request->y));
}

struct arrangement arrange_as_given(struct linop *self, const struct request *request) {
  (void)self;
  return (struct arrangement){request->order, request->vectors};
}

static struct question ask(struct linop *self, enum fact fact) {
  struct question question = {fact};
  self->kind->describe(self, &question);
  buffer_free(&question.text);
  return question;
}

double operator_number(struct linop *self, enum fact fact) { return ask(self, fact).number; }

const struct decision *operator_decision(struct linop *self) {
  return ask(self, FACT_ROUNDS).decision;
}
