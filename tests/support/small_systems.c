#include "tests/support/small_systems.h"

#ifdef __SIZEOF_FLOAT128__
typedef __float128 quad;
#else
typedef long double quad; /* which is quadruple on AArch64 */
#endif

const struct variant variants[VARIANTS] = {{"cg", 0},
                                           {"bicgstab", 0},
                                           {"d4-bicgstab", 0},
                                           {"d4-direct", 0},
                                           {"cg", SPMV_FLOAT},
                                           {"bicgstab", SPMV_FLOAT},
                                           {"cg", SPMV_COMPLEX},
                                           {"bicgstab", SPMV_COMPLEX},
                                           {"cg", SPMV_FLOAT | SPMV_COMPLEX},
                                           {"bicgstab", SPMV_FLOAT | SPMV_COMPLEX}};

static quad part_of(const void *array, unsigned type, int64_t i, int part) {
  return part < components(type) ? real_at(array, type, i * components(type) + part) : 0;
}

static double largest_in_row(const spmv_matrix *A, int64_t i) {
  double largest = 0;
  for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
    largest = fmax(largest, cabs(number_at(A->values, A->flags, k)));
  return largest;
}

static bool has_uneven_rows(const spmv_matrix *A) {
  double least = INFINITY, most = 0;
  for (int64_t i = 0; i < A->rows; i++) {
    least = fmin(least, largest_in_row(A, i));
    most = fmax(most, largest_in_row(A, i));
  }
  return most > 100 * least;
}

/* If it is `scaled`, each row is divided by its largest entry. */
static double exact_norm(const struct small_system *system, bool scaled) {
  const spmv_matrix *A = system->A;
  const unsigned type = A->flags;
  quad left = 0, right = 0;
  for (int64_t i = 0; i < A->rows; i++) {
    const quad b_re = part_of(system->b, type, i, 0), b_im = part_of(system->b, type, i, 1);
    quad re = 0, im = 0;
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++) {
      const quad a_re = part_of(A->values, type, k, 0), a_im = part_of(A->values, type, k, 1),
                 x_re = part_of(system->x, type, column_of(A, k), 0),
                 x_im = part_of(system->x, type, column_of(A, k), 1);
      re += a_re * x_re - a_im * x_im;
      im += a_re * x_im + a_im * x_re;
    }
    const quad unit = scaled && row_length(A, i) ? largest_in_row(A, i) : 1;
    left += ((b_re - re) * (b_re - re) + (b_im - im) * (b_im - im)) / unit / unit;
    right += (b_re * b_re + b_im * b_im) / unit / unit;
  }
  return sqrt((double)(left / right));
}

double exact_residual(const struct small_system *system) { return exact_norm(system, false); }

bool solve_checked(struct small_system *system, const char *options, double tolerance) {
  spmv_solver *solver = spmv_solver_create(
      system->A, on_tested_device(text(PLAINLY "%s tolerance=%.17g %s", options, tolerance,
                                       testing_gpu() ? "strategy=csr-scalar" : "jit=off")));
  system->outcome = SPMV_UNSOLVED;
  if (!solver) { /* Jacobi's preconditioner met a zero in the reduced system */
    assert_contains(spmv_last_error(), "looks singular");
    return false;
  }
  const spmv_status status = spmv_solve(solver, system->b, system->x);
  system->outcome = spmv_solver_outcome(solver);
  system->residual = spmv_solver_residual(solver);
  system->iterations = spmv_solver_iterations(solver);
  spmv_solver_free(solver);
  ck_assert_int_eq(status, system->outcome == SPMV_CONVERGED ? SPMV_OK : SPMV_ERROR_NO_CONVERGENCE);
  const double exact = exact_residual(system);
  bool finite = true;
  for (int64_t i = 0; i < system->A->rows * components(system->A->flags); i++)
    finite &= isfinite(real_at(system->x, system->A->flags, i)) != 0;
  ck_assert_msg(finite, "%s lost x", options);
  const double scaled = exact_norm(system, true);
  ck_assert_msg(
      status || (scaled <= tolerance * (1 + 1e-6) &&
                 (exact <= tolerance ||
                  (has_uneven_rows(system->A) && scaled < 8 * epsilon_of_type(system->A->flags)))),
      "%s converged to %g, with exact residuals of %g and, scaled, %g", options, tolerance, exact,
      scaled);
  /* When x is beyond all reason, even the reference has lost the residual. */
  ck_assert_msg(!status || isnan(system->residual) || strstr(spmv_last_error(), "x has grown") ||
                    fabs(system->residual - exact) <= exact / 100,
                "%s reported %g, not %g", options, system->residual, exact);
  return !status;
}
