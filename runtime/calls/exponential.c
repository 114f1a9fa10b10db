/* exp(t A) x for a Hermitian matrix, by Chebyshev series over Gershgorin's interval.
 *
 * A series is accurate only relative to the greatest value of the function on that interval, which
 * may be far wider than the spectrum. So t is taken in strides, each short enough that the result
 * is not much smaller than that value would make it. */
#include "base/error.h"
#include "base/memory.h"
#include "matrix/convert.h"
#include "matrix/number.h"
#include "matrix/symmetry.h"
#include "runtime/calls/plan.h"
#include "runtime/operators/series.h"

#include <fenv.h>
#include <math.h>

/* The terms of one series are about |t| times the radius. */
static const double most_in_stride = 1e5, most_in_all = 1e9;

static spmv_status bound_spectrum(const spmv_matrix *A, int threads, struct series *series) {
  if (!A->mirrored || A->flags & SPMV_COMPLEX) {
    const spmv_status status = check_near_symmetry(A, threads);
    if (status)
      return status == SPMV_ERROR_MATRIX
                 ? FAIL(status, "the exponential needs a symmetric or Hermitian matrix, but %s",
                        spmv_last_error())
                 : status;
  }
  series->low = INFINITY;
  series->high = -INFINITY;
  for (int64_t i = 0; i < A->rows; i++) {
    double centre = 0, radius = 0;
    for (int64_t k = row_begin(A, i), end = row_begin(A, i + 1); k < end; k++)
      if (column_of(A, k) == i)
        centre += creal(number_at(A->values, A->flags, k));
      else
        radius += magnitude_of(number_at(A->values, A->flags, k));
    if (!isfinite(centre + radius))
      return FAIL(SPMV_ERROR_MATRIX, "the matrix holds an Inf or NaN");
    series->low = centre - radius < series->low ? centre - radius : series->low;
    series->high = centre + radius > series->high ? centre + radius : series->high;
  }
  /* An interval that is narrow for its place would magnify the rounding of the shift. */
  const double least_width =
      fmax(1e-3 * fabs(series->low), series->high == series->low && series->low == 0 ? 1e-30 : 0);
  series->high = fmax(series->high, series->low + least_width);
  return SPMV_OK;
}

static spmv_status find_interval(spmv_plan *plan, struct series *series) {
  const spmv_matrix *at_hand = operator_numbering(plan->root).inner->matrix;
  if (plan->options.inverse || !plan->given ||
      (plan->root->place.backend->refill && (plan->options.values || plan->options.memory)))
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "the exponential needs a plan for a product, whose values are on the host");
  spmv_matrix *given = at_hand ? NULL : matrix_with_values(plan->given, plan->latest_values, false),
              *A = at_hand ? matrix_retain(at_hand)
                   : given ? matrix_to_csr_on(given, plan->options.op, false, plan->options.threads)
                           : NULL;
  const spmv_status status =
      A ? bound_spectrum(A, operator_threads(plan->root), series) : SPMV_ERROR_MEMORY;
  spmv_matrix_free(given);
  spmv_matrix_free(A);
  return status;
}

/* The coefficients of exp(w z - |Re w|) are Bessel functions, which Miller's backward recurrence
 * gives. Returns them in this type, for the caller to free. */
static void *find_coefficients(double complex w, unsigned type, int64_t *terms) {
  const double sign = creal(w) < 0 ? -1 : 1;
  const int64_t count = (int64_t)(cabs(w) + 14 * cbrt(cabs(w))) + 24;
  double complex *c = allocate(count + 1, sizeof *c), sum = 1;
  if (!c)
    return NULL;
  c[count] = 0;
  for (int64_t k = count - 1; k > 0; k--) {
    const double complex below = 2 * (double)k + sign * w * c[k + 1];
    c[k] = sign * w / (below == 0 ? DBL_EPSILON : below);
  }
  c[0] = 1;
  for (int64_t k = 1; k < count; k++)
    sum += 2 * (c[k] *= c[k - 1]);
  double complex factor = cexp(I * sign * cimag(w)) / sum;
  for (int64_t k = 0; k < count; k++, factor *= sign) {
    const double complex coefficient = (k ? 2 : 1) * factor * c[k];
    if (k < 2 || cabs(coefficient) > epsilon_of_type(type) / 16)
      *terms = k + 1;
    set_number(c, type, k, coefficient); /* This is no wider than what it replaces. */
  }
  return c;
}

static double norm_of(const void *v, const struct linop *A) {
  long double squares = 0;
  for (int64_t i = 0; i < A->rows * components(A->type); i++)
    squares += (long double)real_at(v, A->type, i) * real_at(v, A->type, i);
  return (double)sqrtl(squares);
}

static void scale(void *to, const void *from, double complex factor, const struct linop *A) {
  for (int64_t i = 0; i < A->rows; i++)
    set_number(to, A->type, i,
               A->type & SPMV_COMPLEX ? factor * number_at(from, A->type, i)
                                      : creal(factor) * real_at(from, A->type, i));
}

/* `unit` is kept at a length of 1, and the logarithm of the result's factor beside it. */
static spmv_status take_strides(spmv_plan *plan, double complex t, struct series *series,
                                void *unit, void *y, double complex *exponent) {
  const struct linop *A = plan->root;
  const double radius = (series->high - series->low) / 2,
               least_kept = A->type & SPMV_FLOAT ? 0.1 : 2e-3;
  if (!(cabs(t) * radius < most_in_all))
    return FAIL(SPMV_ERROR_ARGUMENT,
                "t times the radius of the spectrum is %.1e, and may be at most %.0e",
                cabs(t) * radius, most_in_all);
  for (double left = 1, share = 1; left > 0;) {
    share = fmin(fmin(share, left), most_in_stride / (cabs(t) * radius));
    const double complex w = share * t * radius;
    void *coefficients = find_coefficients(w, A->type, &series->terms);
    series->coefficients = coefficients;
    const spmv_status status =
        coefficients ? plan_sum_series(plan, A->type, series, unit, y) : SPMV_ERROR_MEMORY;
    free(coefficients);
    TRY(status);
    const double kept = norm_of(y, A);
    if (kept < least_kept) {
      share *= 0.7 * log(least_kept) / log(fmax(kept, DBL_EPSILON));
      continue;
    }
    *exponent += share * t * (series->low + radius) + fabs(creal(w)) + log(kept);
    scale(unit, y, 1 / kept, A);
    left -= share;
    share *= kept > sqrt(least_kept) ? 2 : 1;
  }
  return SPMV_OK;
}

static spmv_status exponentiate(spmv_plan *plan, unsigned type, double complex t, const void *x,
                                void *y) {
  struct series series = {0, NULL, -1, 1};
  TRY(plan_check_series(plan, type, &series, x, y));
  const struct linop *A = plan->root;
  if (!A->rows)
    return SPMV_OK;
  TRY(find_interval(plan, &series));
  const double length = norm_of(x, A);
  if (!isnormal(length)) {
    scale(y, x, 1, A);
    return isfinite(length) ? SPMV_OK : FAIL(SPMV_ERROR_ARGUMENT, "x holds an Inf or NaN");
  }
  void *unit = allocate(A->rows, value_size(type));
  double complex exponent = 0;
  if (!unit)
    return SPMV_ERROR_MEMORY;
  scale(unit, x, 1 / length, A);
  const spmv_status status = take_strides(plan, t, &series, unit, y, &exponent);
  if (!status)
    scale(y, unit,
          fabs(creal(exponent)) < DBL_MAX_EXP / 2.0 ? length * cexp(exponent)
                                                    : cexp(exponent + log(length)),
          A);
  free(unit);
  return status;
}

static spmv_status without_traps(spmv_plan *plan, unsigned type, const void *t, const void *x,
                                 void *y) {
  if (!t)
    return FAIL(SPMV_ERROR_ARGUMENT, "t is NULL");
  fenv_t host;
  feholdexcept(&host);
  const spmv_status status = exponentiate(plan, type, number_at(t, type, 0), x, y);
  fesetenv(&host);
  return status;
}

spmv_status spmv_apply_exponential(spmv_plan *plan, double t, const double *x, double *y) {
  return without_traps(plan, 0, &t, x, y);
}
spmv_status spmv_apply_exponential_s(spmv_plan *plan, float t, const float *x, float *y) {
  return without_traps(plan, SPMV_FLOAT, &t, x, y);
}
spmv_status spmv_apply_exponential_z(spmv_plan *plan, const void *t, const void *x, void *y) {
  return without_traps(plan, SPMV_COMPLEX, t, x, y);
}
spmv_status spmv_apply_exponential_c(spmv_plan *plan, const void *t, const void *x, void *y) {
  return without_traps(plan, TYPE_FLAGS, t, x, y);
}
