#include "tests/support/solves.h"

#include "matrix/number.h"

#include <float.h>

static void add_to_diagonal(struct test_matrix *sample, int64_t i, double value) {
  test_matrix_add(sample, i, i);
  sample->terms[sample->count - 1].value[0] = value;
  sample->terms[sample->count - 1].value[1] = 0;
}

void add_pivots(struct test_matrix *sample) {
  const int64_t n = sample->rows = sample->cols = larger(sample->rows, sample->cols);
  double *sums = calloc((size_t)n + 1, sizeof *sums);
  for (struct term *t = sample->terms; t < sample->terms + sample->count; t++) {
    if (t->row == t->column)
      t->value[0] = t->value[1] = 0;
    sums[t->row] += fabs(t->value[0]) + fabs(t->value[1]);
    sums[t->column] += fabs(t->value[0]) + fabs(t->value[1]);
  }
  for (int64_t i = 0; i < n; i++) {
    const double pivot = ldexp(i % 5 ? 1 : -1, 1 + ilogb(sums[i] + 1));
    add_to_diagonal(sample, i, i % 7 ? pivot : pivot / 2);
    if (i % 7 == 0)
      add_to_diagonal(sample, i, pivot / 2);
  }
  free(sums);
}

struct solve {
  const spmv_matrix *A;
  unsigned type;
  bool upper, unit;
};

static bool is_in_triangle(const struct solve *on, int64_t i, int64_t j) {
  return i == j ? !on->unit : (j > i) == on->upper;
}

/* Row i of T y, and the sum of the sizes of its terms. */
static long double complex row_times(const struct solve *on, int64_t i, const void *y,
                                     long double *size) {
  long double complex sum = on->unit ? number_at(y, on->type, i) : 0;
  *size = cabsl(sum);
  for (int64_t k = row_begin(on->A, i); k < row_begin(on->A, i + 1); k++)
    if (is_in_triangle(on, i, column_of(on->A, k))) {
      const long double complex term = (long double complex)number_at(on->A->values, on->type, k) *
                                       number_at(y, on->type, column_of(on->A, k));
      sum += term;
      *size += fabsl(creall(term)) + fabsl(cimagl(term));
    }
  return sum;
}

/* With a unit diagonal the solution may grow until it overflows, and the promise ends there. */
static void check_residual(const struct solve *on, double complex alpha, const void *x,
                           const void *y, const char *context) {
  const long double epsilon = on->type & SPMV_FLOAT ? FLT_EPSILON : DBL_EPSILON;
  for (int64_t n = 0; n < on->A->rows; n++) {
    const int64_t i = on->upper ? on->A->rows - 1 - n : n;
    const long double complex wanted = (long double complex)alpha * number_at(x, on->type, i);
    long double size = 0;
    const long double complex sum = row_times(on, i, y, &size);
    if (on->unit && size > 1e30)
      return;
    if (!(cabsl(sum - wanted) <= 2 * (row_length(on->A, i) + 2) * epsilon * (size + cabsl(wanted))))
      ck_abort_msg("%s: row %lld has the residual %Lg, of %Lg", context, (long long)i,
                   cabsl(sum - wanted), size);
  }
}

static void check_spread_of_nan(spmv_plan *plan, const struct solve *on, char *x, char *y,
                                const char *context) {
  const spmv_matrix *A = on->A;
  bool *reached = calloc((size_t)A->rows, sizeof *reached);
  for (int64_t i = A->rows / 3; i < A->rows; i += 1 + A->rows / 4)
    set_number(x, on->type, i, i % 2 ? NAN : INFINITY);
  assert_ok(apply_as(plan, on->type, (double[2]){1}, x, (double[2]){0}, y));
  for (int64_t n = 0; n < A->rows; n++) {
    const int64_t i = on->upper ? A->rows - 1 - n : n;
    const bool own = reached[i] = !isfinite(creal(number_at(x, on->type, i)));
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      reached[i] |= is_in_triangle(on, i, column_of(A, k)) && reached[column_of(A, k)];
    if (isfinite(cabs(number_at(y, on->type, i))) ? own : !reached[i])
      ck_abort_msg("%s: row %lld is wrong when x holds a NaN", context, (long long)i);
  }
  free(reached);
}

void check_solves(spmv_plan *plan, const spmv_matrix *A, bool upper, bool unit,
                  const char *context) {
  const struct solve on = {A, A->flags & TYPE_FLAGS, upper, unit};
  const double alpha[2] = {-1.5, on.type & SPMV_COMPLEX ? 0.25 : 0};
  uint64_t random = 3;
  struct guarded x = guarded_vector(A->rows, on.type, upper, &random),
                 y = guarded_vector(A->rows, on.type, upper, &random),
                 z = guarded_vector(A->rows, on.type, !upper, &random);
  context = text("%s, \"%s\"", context, spmv_plan_info(plan, "recipe"));
  memset(y.data, 0xff, (size_t)A->rows * value_size(on.type)); /* NaN, which must not be read */
  assert_ok(apply_as(plan, on.type, alpha, x.data, (double[2]){0}, y.data));
  check_residual(&on, alpha[0] + alpha[1] * I, x.data, y.data, context);
  /* Whatever y held before, the bits are the same. Twice the solution, less itself, is exact. */
  assert_ok(apply_as(plan, on.type, (double[2]){2 * alpha[0], 2 * alpha[1]}, x.data, (double[2]){0},
                     z.data));
  assert_ok(apply_as(plan, on.type, alpha, x.data, (double[2]){-1}, z.data));
  for (int64_t i = 0; !unit && i < A->rows; i++)
    if (number_at(z.data, on.type, i) != -number_at(y.data, on.type, i))
      ck_abort_msg("%s: row %lld is wrong with beta", context, (long long)i);
  if (!unit && A->rows)
    check_spread_of_nan(plan, &on, x.data, y.data, context);
  guarded_free(&x);
  guarded_free(&y);
  guarded_free(&z);
}

void check_exact_solve(spmv_plan *plan, const spmv_matrix *A, bool upper, bool unit,
                       const char *context) {
  const struct solve on = {A, A->flags & TYPE_FLAGS, upper, unit};
  uint64_t random = 5;
  struct guarded exact = guarded_vector(A->rows, on.type, true, &random),
                 x = guarded_vector(A->rows, on.type, !upper, &random),
                 y = guarded_vector(A->rows, on.type, !upper, &random);
  long double size = 0, largest = 0;
  for (int64_t i = 0; i < A->rows * components(on.type); i++)
    set_real(exact.data, on.type, i, rint(4 * real_at(exact.data, on.type, i)));
  for (int64_t i = 0; i < A->rows; i++) {
    set_number(x.data, on.type, i, (double complex)row_times(&on, i, exact.data, &size));
    largest = fmaxl(largest, size);
  }
  assert_ok(apply_as(plan, on.type, (double[2]){1}, x.data, (double[2]){0}, y.data));
  /* A float holds only integers of up to 24 bits. */
  for (int64_t i = 0; (largest < 1 << 23 || !(on.type & SPMV_FLOAT)) && i < A->rows; i++)
    if (number_at(y.data, on.type, i) != number_at(exact.data, on.type, i))
      ck_abort_msg("%s, \"%s\": row %lld is not exact", context, spmv_plan_info(plan, "recipe"),
                   (long long)i);
  guarded_free(&exact);
  guarded_free(&x);
  guarded_free(&y);
}
