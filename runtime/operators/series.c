/*     t_0 = x,    t_1 = B x,    t_(k+1) = 2 B t_k - t_(k-1),    y = sum of c_k t_k
 *
 * The product writes each term over the one before last. Its epilogue shifts the term, and adds it
 * to y. The series is itself an operator for one call, so that x and y are permuted or staged only
 * once. */
#include "runtime/operators/series.h"

#include "base/error.h"
#include "matrix/number.h"
#include "matrix/symmetry.h"
#include "runtime/backends/passes.h"
#include "runtime/operators/chebyshev_passes.h"
#include "runtime/operators/wrappers.h"

#include <math.h>

struct summation {
  struct linop base;
  struct numbering child;
  const struct series *series;
  struct workspace *workspace;
  struct scratch *terms;
};

static double complex coefficient(const struct summation *sum, int64_t k) {
  return number_at(sum->series->coefficients, sum->base.type, k);
}

/* A series whose last coefficient is its largest approximates no function. It is a filter, such as
 * T_k alone, whose purpose is to magnify what lies outside the interval. */
static bool is_filter(const struct summation *sum) {
  const int64_t last = sum->series->terms - 1;
  for (int64_t k = 0; k < last; k++)
    if (cabs(coefficient(sum, k)) >= cabs(coefficient(sum, last)))
      return false;
  return true;
}

/* No term of a Hermitian matrix is longer than x, unless an eigenvalue lies outside the interval.
 * They then grow without bound, and so does the error of the series. The terms of another matrix
 * may grow for a while anyway, so they are refused only when they have taken half of the digits. */
static spmv_status check_growth(const struct summation *sum, const void *x, double last) {
  const double most_if_hermitian = 10, most = 1 / sqrt(epsilon_of_type(sum->base.type));
  const spmv_matrix *A = sum->child.inner->matrix;
  struct sums sums;
  TRY(operator_run_pass(&sum->base, sum->workspace, PASS(dot, sum->base.rows, &sums, x, x)));
  const double first = sqrt(sums.re);
  if (!isfinite(first) || last <= most_if_hermitian * first ||
      (last <= most * first && (!A || check_near_symmetry(A, 1))))
    return SPMV_OK;
  return FAIL(SPMV_ERROR_ARGUMENT,
              "the terms of the series have grown to %.1e times x, so the matrix has an eigenvalue "
              "outside the interval from %g to %g; widen that",
              last / first, sum->series->low, sum->series->high);
}

/* `spare` is room for three vectors, of which the third is only for an operator that cannot add. */
static spmv_status add_terms(const struct summation *sum, const void *x, void *y, char *spare) {
  const struct series *series = sum->series;
  struct linop *A = sum->child.inner;
  const int64_t bytes = vector_bytes(A->rows, A->type), ring = A->kind->adds ? 2 : 3;
  const double radius = (series->high - series->low) / 2, centre = series->low + radius;
  struct sums last = {0};
  TRY(operator_run_pass(A, sum->workspace,
                        PASS(scaling, A->rows, NULL, PARTS(coefficient(sum, 0)), y, x)));
  const void *before = NULL, *latest = x;
  for (int64_t k = 1; k < series->terms; k++) {
    void *next = spare + k % ring * bytes;
    const double scale = (k == 1 ? 1 : 2) / radius;
    const bool overwrites = next == before;
    TRY(operator_apply(
        A, &(struct request){{scale},
                             {overwrites ? -1 : 0},
                             latest,
                             next,
                             .epilogue =
                                 PASS(recurrence, A->rows, k + 1 == series->terms ? &last : NULL,
                                      {-scale * centre}, PARTS(coefficient(sum, k)), next, y,
                                      latest, overwrites ? NULL : before),
                             sum->workspace,
                             .on_device = true}));
    before = latest;
    latest = next;
  }
  return is_filter(sum) ? SPMV_OK : check_growth(sum, x, sqrt(last.size));
}

static spmv_status apply(struct linop *self, const struct request *request) {
  const struct summation *sum = (const struct summation *)self;
  struct linop *A = sum->child.inner;
  struct lease *spare = NULL;
  TRY(scratch_take(sum->terms, A->place, 3 * vector_bytes(A->rows, A->type), &spare));
  const spmv_status status = add_terms(sum, request->x, request->y, spare->memory);
  scratch_return(sum->terms, A->place, spare);
  return status;
}

static struct numbering numbering(struct linop *self) {
  return (struct numbering){self, ((struct summation *)self)->child.ordering};
}

spmv_status apply_series(struct linop *A, const struct series *series, struct workspace *workspace,
                         struct scratch *terms, const void *x, void *y) {
  static const struct operator_kind kind = {.apply = apply, .numbering = numbering};
  struct summation sum = {
      {&kind, A->place, A->type, A->rows, A->cols, NULL, A->threads, A->governor},
      operator_numbering(A),
      series,
      workspace,
      terms};
  return apply_from_host(&sum.base, &(struct request){{1}, .x = x, .y = y}, &A->scratch);
}
