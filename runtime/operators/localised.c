#include "runtime/operators/localised.h"

#include "base/error.h"
#include "matrix/convert.h"
#include "matrix/reorder.h"
#include "multigrid/nodes.h"
#include "multigrid/relaxation.h"

struct localised {
  struct linop base;
  struct linop *child;
  struct options options; /* of the child */
  int64_t op;
  child_maker *make;
  spmv_matrix *matrix; /* op(given) in CSR, with the latest values */
  spmv_matrix *local;  /* the child's */
};

static struct localised *localised_of(struct linop *self) { return (struct localised *)self; }

/* A numbering is local if relaxing in it could keep several threads busy. */
static bool should_reorder(const spmv_matrix *A, int side, const struct options *options) {
  enum { FEWEST_ENTRIES = 1 << 16 };
  if (options->reorder || A->entries < FEWEST_ENTRIES)
    return options->reorder == REORDER_ON;
  const struct colouring colouring = colour_stretches(A, side, (int)options->threads);
  return 3 * colouring.colours > colouring.stretches + 3;
}

/* The child must take a reordered matrix for an ordinary one, so it is given a view with no
 * ordering. */
static spmv_status take_local(struct localised *self, spmv_matrix *A) {
  spmv_matrix *view = A ? matrix_share(A) : NULL;
  if (view)
    view->numbered_as = A->ordering ? A->ordering : A->numbered_as;
  spmv_matrix_free(A);
  if (!view)
    return SPMV_ERROR_MEMORY;
  spmv_matrix_free(self->local);
  self->local = view;
  return SPMV_OK;
}

static const int32_t *ordering_of(const struct localised *self) {
  return self->local->parent->ordering;
}

static spmv_status apply(struct linop *self, const struct request *request) {
  return operator_apply(localised_of(self)->child, request);
}

static struct numbering numbering(struct linop *self) {
  return (struct numbering){self, ordering_of(localised_of(self)), localised_of(self)->local};
}

/* A child that must be made again keeps the ordering. One that is tuned online may still be reading
 * the old values on another thread, so it is given a new copy. */
static spmv_status update(struct linop *base, const spmv_matrix *given) {
  struct localised *self = localised_of(base);
  const int threads = (int)self->options.threads;
  TRY(matrix_follow(&self->matrix, given, self->op, true, threads));
  base->matrix = self->matrix;
  if (ordering_of(self) && self->options.tune != TUNE_ONLINE)
    matrix_permute_again(self->local->parent, self->matrix, threads);
  else
    TRY(take_local(self, ordering_of(self)
                             ? matrix_permuted(self->matrix, ordering_of(self), false, threads)
                             : matrix_retain(self->matrix)));
  const spmv_status status = self->child->kind->update(self->child, self->local);
  if (status != SPMV_ERROR_UNSUPPORTED)
    return status;
  self->options.values = VALUES_CHANGING;
  struct linop *made = self->make(self->local, &self->options);
  if (!made)
    return spmv_last_status();
  operator_free(self->child);
  self->child = made;
  return SPMV_OK;
}

static void describe(struct linop *base, struct question *question) {
  const struct localised *self = localised_of(base);
  self->child->kind->describe(self->child, question);
  if (question->fact == FACT_REASON && ordering_of(self))
    buffer_print(&question->text, "; the matrix was reordered first");
  if (question->fact == FACT_BYTES && ordering_of(self))
    question->number += csr_bytes(self->local);
}

static void release(struct linop *self) {
  operator_free(localised_of(self)->child);
  spmv_matrix_free(localised_of(self)->local);
  spmv_matrix_free(localised_of(self)->matrix);
}

static const struct operator_kind localised_kind = {
    .apply = apply, true, true, arrange_as_given, numbering, update, describe, release};

static spmv_status set_up(struct localised *self, const spmv_matrix *given,
                          const struct options *options) {
  if (options->memory == MEMORY_IN_PLACE)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "multigrid copies the matrix, which memory=in-place forbids");
  const spmv_matrix *A = self->base.matrix = self->matrix =
      matrix_to_csr_on(given, self->op, options->values == VALUES_CHANGING, options->threads);
  if (!A)
    return SPMV_ERROR_MEMORY;
  const int side = options->reorder == REORDER_OFF ? 1 : find_node_side(A);
  TRY(take_local(self, should_reorder(A, side, options)
                           ? matrix_localised(A, side, (int)options->threads)
                           : matrix_retain(A)));
  return (self->child = self->make(self->local, &self->options)) ? SPMV_OK : spmv_last_status();
}

struct linop *localised_create(const spmv_matrix *given, const struct options *options,
                               child_maker *make) {
  struct localised *self = operator_allocate_for(&localised_kind, sizeof *self, given, options);
  if (!self)
    return NULL;
  self->options = *options;
  self->options.op = OP_NONE;
  self->options.reorder = REORDER_OFF;
  self->options.localises = false;
  self->op = options->op;
  self->make = make;
  return operator_unless(set_up(self, given, options), &self->base);
}
