/* inverse=chebyshev: a polynomial in D^-1 A, times D^-1. */
#include "base/error.h"
#include "runtime/operators/product.h"
#include "runtime/operators/smoother.h"

enum { DEFAULT_DEGREE = 4 };

struct polynomial {
  struct linop base;
  struct linop *A;
  bool shares; /* A is also someone else's, who updates it. */
  struct smoother smoother;
};

static struct polynomial *polynomial_of(struct linop *self) { return (struct polynomial *)self; }

static int64_t scratch_bytes(const struct linop *self) {
  return 2 * vector_bytes(self->rows, self->type);
}

/* A polynomial of degree n can damp a range that grows as n squared. */
static spmv_status set_up(struct polynomial *polynomial, const struct options *options) {
  struct linop *self = &polynomial->base;
  const int degree = options->degree ? (int)options->degree : DEFAULT_DEGREE;
  TRY(operator_settle(self, self->place, options));
  polynomial->smoother = (struct smoother){polynomial->A, self->workspace, degree,
                                           4.0 * degree * degree, polynomial->shares};
  TRY(smoother_fit(&polynomial->smoother, NULL));
  return operator_reserve(self, scratch_bytes(self));
}

extern const struct operator_kind polynomial_kind;

static struct linop *create(const spmv_matrix *given, const struct options *options,
                            struct linop *product) {
  struct linop *A = product ? operator_retain(product) : product_for_part(given, options);
  struct polynomial *polynomial =
      A ? operator_allocate(&polynomial_kind, sizeof *polynomial, A) : NULL;
  if (!polynomial)
    return operator_unless(SPMV_ERROR_MEMORY, A);
  polynomial->A = A;
  polynomial->shares = product;
  return operator_unless(set_up(polynomial, options), &polynomial->base);
}

static spmv_status apply(struct linop *self, const struct request *request) {
  const int64_t bytes = vector_bytes(self->rows, self->type);
  struct lease *spare = NULL;
  TRY(scratch_take(&self->scratch, self->place, scratch_bytes(self), &spare));
  const spmv_status status =
      smooth(&polynomial_of(self)->smoother, request->x,
             (void *[]){request->y, spare->memory, spare->memory + bytes}, true);
  scratch_return(&self->scratch, self->place, spare);
  return status ? status : apply_alpha(self, request);
}

static struct numbering numbering(struct linop *self) {
  return (struct numbering){self, operator_numbering(polynomial_of(self)->A).ordering};
}

static spmv_status update(struct linop *self, const spmv_matrix *given) {
  struct polynomial *polynomial = polynomial_of(self);
  if (!polynomial->shares)
    TRY(polynomial->A->kind->update(polynomial->A, given));
  return smoother_fit(&polynomial->smoother, NULL);
}

static void describe(struct linop *self, struct question *question) {
  const struct smoother *smoother = &polynomial_of(self)->smoother;
  smoother->A->kind->describe(smoother->A, question);
  if (question->fact == FACT_BYTES)
    question->number += (double)vector_bytes(self->rows, self->type);
  if (question->fact == FACT_REASON)
    buffer_print(&question->text,
                 "; the polynomial has degree %d, for the eigenvalues of D^-1 A from %.6g to %.6g",
                 smoother->degree, smoother->low, smoother->high);
}

static void release(struct linop *self) {
  smoother_free(&polynomial_of(self)->smoother);
  operator_free(polynomial_of(self)->A);
}

const struct operator_kind polynomial_kind = {
    create, true, .apply = apply, .numbering = numbering, update, describe, release};
