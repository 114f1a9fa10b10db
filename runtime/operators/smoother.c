#include "runtime/operators/smoother.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/threads/parallel.h"
#include "matrix/number.h"
#include "runtime/backends/copying.h"
#include "runtime/backends/dense.h"
#include "runtime/backends/workspace.h"
#include "runtime/operators/chebyshev_passes.h"

/* Lanczos's estimate of the top eigenvalue is too low, so a tenth is added. An eigenvalue that lay
 * above the result would make the inverse indefinite, so the iterations go on until there is at
 * most this chance of one, whatever the matrix. That takes up to about 30 of them. */
static const double safety = 1.1, chance_of_miss = 1e-4;
enum { MOST_LANCZOS_ITERATIONS = 60 };

/* ---- The top of the spectrum ---- */

struct row_sums {
  const spmv_matrix *matrix;
  double *sums;
};

static void sum_rows(void *context, int64_t first, int64_t end, int thread) {
  const struct row_sums *on = context;
  const spmv_matrix *A = on->matrix;
  const int parts = components(A->flags);
  (void)thread;
  for (int64_t i = first; i < end; i++) {
    double sum = 0;
    for (int64_t k = parts * row_begin(A, i), stop = parts * row_begin(A, i + 1); k < stop; k++)
      sum += fabs(real_at(A->values, A->flags, k));
    on->sums[i] = sum;
  }
}

/* Inverts the diagonal in place, and sets `high` to Gershgorin's bound. Sets `sign` to that of the
 * diagonal if it is real and has only one, and otherwise to 0. */
static spmv_status invert(struct smoother *smoother, void *diagonal, const double *sums,
                          const double *scales, int *sign) {
  const spmv_matrix *A = smoother->A->matrix;
  const double noise = (A->flags & SPMV_FLOAT ? 2 : 32) * epsilon_of_type(A->flags);
  bool positive = true, negative = true;
  for (int64_t i = 0; i < A->rows; i++) {
    if (smoother->allows_empty && (sums[i] == 0 || (scales && sums[i] < noise * scales[i]))) {
      set_number(diagonal, A->flags, i, 0);
      continue;
    }
    TRY(check_pivot(diagonal, A->flags, i, "Chebyshev smoothing"));
    const double complex inverse = reciprocal(number_at(diagonal, A->flags, i));
    const double size = magnitude_of(inverse);
    set_number(diagonal, A->flags, i, inverse);
    smoother->high = fmax(smoother->high, sums[i] * size);
    positive &= creal(inverse) > 0.999 * size;
    negative &= creal(inverse) < -0.999 * size;
  }
  *sign = positive ? 1 : negative ? -1 : 0;
  return SPMV_OK;
}

/* The largest eigenvalue of a symmetric tridiagonal matrix, or `high` if that is less. This bisects
 * on whether t I minus the matrix is positive definite. */
static double top_eigenvalue(const double *diagonal, const double *beside, int size, double high) {
  double low = 0;
  for (int halving = 0; halving < 60; halving++) {
    const double t = (low + high) / 2;
    double pivot = 1;
    for (int i = 0; i < size && pivot > 0; i++)
      pivot = t - diagonal[i] - (i ? beside[i] * beside[i] / pivot : 0);
    *(pivot > 0 ? &high : &low) = t;
  }
  return high;
}

/* The greatest share of the starting vector's square that an eigenvalue above t could have. It is
 * the Christoffel function of the Lanczos polynomials (van Dorsselaer, Hochstenbach and van der
 * Vorst, 2000). `beside` has one more element than `diagonal`. */
static double most_share_above(const double *diagonal, const double *beside, int size, double t) {
  double before = 0, polynomial = 1, squares = 1;
  for (int i = 0; i < size; i++) {
    const double next =
        ((t - diagonal[i]) * polynomial - (i ? beside[i] * before : 0)) / beside[i + 1];
    before = polynomial;
    polynomial = next;
    squares += next * next;
  }
  return 1 / squares;
}

/* On the host it has the same bits on any machine, as the polynomial must under reproducible=yes.
 */
static spmv_status real_dot(const struct smoother *smoother, const void *x, const void *y,
                            double *dot) {
  const struct linop *A = smoother->A;
  struct sums sums = {0};
  double both[2] = {0};
  const spmv_status status =
      smoother->workspace ? workspace_run(smoother->workspace, PASS(dot, A->rows, &sums, x, y))
                          : dense_dot(x, y, A->rows, A->type, operator_threads(A), both);
  *dot = smoother->workspace ? sums.re : both[0];
  return status;
}

static spmv_status scale(const struct smoother *smoother, double factor, void *to, const void *from,
                         const void *diagonal) {
  return operator_run_pass(smoother->A, smoother->workspace,
                           PASS(scaling, smoother->A->rows, NULL, {factor}, to, from, diagonal));
}

/* The inverted diagonal on the host, in the caller's numbering. */
struct inverted {
  struct linop *A;
  void *diagonal;
};

static spmv_status write_diagonal(void *vector, void *context) {
  const struct inverted *on = context;
  copy_block(
      &(struct block_copy){
          {vector, 1}, {on->diagonal, 1}, operator_numbering(on->A).ordering, on->A->rows, 1},
      on->A->type, 1);
  return SPMV_OK;
}

static spmv_status write_random_start(void *vector, void *context) {
  const struct inverted *on = context;
  const int32_t *ordering = operator_numbering(on->A).ordering;
  for (int64_t i = 0; i < on->A->rows; i++) {
    const int64_t row = ordering ? ordering[i] : i;
    uint64_t state = (uint64_t)row;
    const double size = magnitude_of(number_at(on->diagonal, on->A->type, row));
    set_number(vector, on->A->type, i, size > 0 ? (random_unit(&state) - 0.5) / sqrt(size) : 0);
  }
  return SPMV_OK;
}

/* Lanczos's method for D^-1 A, from a fixed random vector. Each v is D^-1 u, and u . v is 1. It
 * lowers `high` from Gershgorin's bound if it can. */
static spmv_status estimate_top(struct smoother *smoother, struct inverted *inverted, int sign,
                                char *room) {
  struct linop *A = smoother->A;
  const int64_t bytes = vector_bytes(A->rows, A->type);
  const void *d = smoother->inverse_diagonal;
  void *u = room, *before = room + bytes, *v = room + 2 * bytes;
  TRY(vector_visit(smoother->workspace, u, A->rows, TO_DEVICE, write_random_start, inverted));
  const double least_share = chance_of_miss * chance_of_miss / (double)A->rows;
  double diagonal[MOST_LANCZOS_ITERATIONS], beside[MOST_LANCZOS_ITERATIONS], square = 0;
  for (int iterations = 0; iterations < MOST_LANCZOS_ITERATIONS && isfinite(smoother->high);
       iterations++) {
    TRY(scale(smoother, sign, v, u, d));
    TRY(real_dot(smoother, u, v, &square));
    const double norm = beside[iterations] = sqrt(square);
    /* The eigenvalues of D^-1 A have a mean of 1. */
    const double high =
        safety * fmax(1, top_eigenvalue(diagonal, beside, iterations, smoother->high));
    if (most_share_above(diagonal, beside, iterations, high) < least_share) {
      smoother->high = fmin(smoother->high, high);
      break;
    }
    if (high >= smoother->high || !(norm > 0))
      break;
    TRY(scale(smoother, 1 / norm, u, u, NULL));
    TRY(scale(smoother, sign / norm, v, v, NULL));
    TRY(operator_apply(A, &(struct request){{1}, {iterations ? -norm : 0}, v, before}));
    TRY(real_dot(smoother, before, v, &diagonal[iterations]));
    diagonal[iterations] *= sign;
    TRY(operator_run_pass(A, smoother->workspace,
                          PASS(addition, A->rows, NULL, {-diagonal[iterations]}, before, u)));
    void *next = before;
    before = u;
    u = next;
  }
  return SPMV_OK;
}

/* `sums` is on the host, and may be the same memory as `room`. */
static spmv_status measure(struct smoother *smoother, void *diagonal, double *sums, char *room,
                           const double *scales) {
  struct linop *A = smoother->A;
  struct inverted inverted = {A, diagonal};
  int sign = 0;
  parallel_ranges(A->rows, operator_threads(A), sum_rows, &(struct row_sums){A->matrix, sums});
  TRY(invert(smoother, diagonal, sums, scales, &sign));
  TRY(vector_visit(smoother->workspace, smoother->inverse_diagonal, A->rows, TO_DEVICE,
                   write_diagonal, &inverted));
  return sign ? estimate_top(smoother, &inverted, sign, room) : SPMV_OK;
}

spmv_status smoother_fit(struct smoother *smoother, const double *scales) {
  const struct linop *A = smoother->A;
  const struct place place = A->place;
  const int64_t bytes = vector_bytes(A->rows, A->type);
  void *room = NULL;
  if (!smoother->inverse_diagonal)
    TRY(place.backend->allocate(place.device, bytes, &smoother->inverse_diagonal));
  TRY(place.backend->allocate(place.device, 3 * bytes, &room));
  void *diagonal = diagonal_of(A->matrix, operator_threads(A));
  double *sums = smoother->workspace ? allocate(A->rows, sizeof *sums) : room;
  smoother->high = 1;
  const spmv_status status =
      diagonal && sums ? measure(smoother, diagonal, sums, room, scales) : SPMV_ERROR_MEMORY;
  smoother->low = smoother->high / smoother->range;
  if (sums != room)
    free(sums);
  free(diagonal);
  place.backend->release(place.device, room);
  return status;
}

void smoother_free(struct smoother *smoother) {
  if (smoother->A)
    smoother->A->place.backend->release(smoother->A->place.device, smoother->inverse_diagonal);
  *smoother = (struct smoother){0};
}

/* ---- The iteration ---- */

/* x' = x + momentum (x - the x before) + stride D^-1 (b - A x), as in Saad (2003), section 12.3. */
spmv_status smooth(const struct smoother *smoother, const void *b, void *const ring[3],
                   bool from_zero) {
  struct linop *A = smoother->A;
  const double centre = (smoother->high + smoother->low) / 2,
               radius = (smoother->high - smoother->low) / 2;
  double rho = radius / centre, stride = 1 / centre, momentum = 0;
  for (int k = 0, left = smoother->degree; left > 0; k++, left--) {
    void *x = ring[left % 3], *next = ring[(left - 1) % 3];
    const void *before = k > (int)from_zero ? ring[(left + 1) % 3] : NULL;
    if (k == 0 && from_zero)
      TRY(scale(smoother, stride, next, b, smoother->inverse_diagonal));
    else
      TRY(operator_apply(
          A, &(struct request){{1},
                               .x = x,
                               .y = next,
                               .epilogue = PASS(smoothing, A->rows, NULL, {stride}, {momentum},
                                                next, x, b, smoother->inverse_diagonal, before),
                               smoother->workspace}));
    const double next_rho = 1 / (2 * centre / radius - rho);
    momentum = next_rho * rho;
    stride = 2 * next_rho / radius;
    rho = next_rho;
  }
  return SPMV_OK;
}
