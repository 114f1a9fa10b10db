#include "solvers/diagnosis.h"

#include "matrix/symmetry.h"
#include "matrix/walk.h"
#include "solvers/preconditioner.h"

#include <inttypes.h>

/* When the rounding error of A x is this share of b, not even the first digit of A x is sure. */
static const double much_of_b = 0.1;

/* Beyond this |A| |x| / |b|, the matrix is more to blame than the tolerance is. */
static const double large_condition = 1e10;

/* The method's own estimate says little once the residual is within a few roundings of A x. */
static bool is_all_rounding(const struct residual *residual) {
  return isfinite(residual->size) && residual->size <= 4 * residual->rounding;
}

bool looks_singular(const struct residual *residual) {
  return residual->lost_in_b >= much_of_b && is_all_rounding(residual);
}

static bool is_float(const spmv_solver *solver) { return solver->ops.type & SPMV_FLOAT; }

static bool could_use_jacobi(const spmv_solver *solver) {
  return !is_preconditioned(solver) && solver->settings.method != &d4_direct_method;
}

static spmv_status blame_singularity(spmv_solver *solver, const struct residual *residual) {
  return give_up_with(
      solver, SPMV_BREAKDOWN,
      "the matrix looks singular: x has grown until the rounding in A x is %.1e times b. Check "
      "that the system has a solution, as it may not if no boundary value is fixed; if it has, "
      "scale its rows alike%s",
      residual->rounding, is_float(solver) ? ", or solve it in double" : "");
}

static spmv_status blame_rounding(spmv_solver *solver, const struct residual *residual) {
  /* The exact solution, rounded to the type, has a residual of at most half of `rounding`. */
  const double reachable = fmax(2 * solver->residual, residual->rounding / 2);
  return give_up_with(solver, SPMV_NOT_CONVERGED,
                      "rounding in %s keeps the residual at %.1e, above the tolerance of %g; use "
                      "%stolerance=%.0e%s%s",
                      is_float(solver) ? "float" : "double", solver->residual,
                      solver->settings.tolerance, dashes(solver), reachable,
                      is_float(solver) ? ", or solve it in double" : "",
                      residual->rounding > large_condition * epsilon_of(solver)
                          ? ". The matrix is badly scaled, or nearly singular"
                          : "");
}

/* Whether the iteration is still making progress: the least residual in the second half of the
 * history is under half of the least in the first half, and x is a better answer than zero. */
static bool is_still_falling(const spmv_solver *solver) {
  int64_t count = 0;
  const double *history = spmv_solver_history(solver, &count);
  double least[2] = {INFINITY, INFINITY};
  for (int64_t i = 0; i < count; i++)
    least[2 * i >= count] = fmin(least[2 * i >= count], history[i]);
  return least[1] < least[0] / 2 && solver->residual < 1;
}

static spmv_status blame_limit(spmv_solver *solver, const struct residual *residual) {
  const bool stalls = !is_still_falling(solver);
  if (stalls && solver->settings.method == &cg_method &&
      check_near_symmetry(solver->matrix, 1) == SPMV_ERROR_MATRIX)
    return give_up_with(solver, SPMV_NOT_CONVERGED,
                        "that is the limit. The residual is %.1e, and the matrix is not symmetric: "
                        "%s; use %smethod=bicgstab",
                        residual->size, spmv_last_error(), dashes(solver));
  struct buffer advice = {0};
  buffer_print(&advice, "raise %siterations", dashes(solver));
  if (could_use_jacobi(solver))
    buffer_print(&advice, ", or try %spreconditioner=jacobi", dashes(solver));
  if (solver->settings.method == &gmres_method)
    buffer_print(&advice, ", or raise %srestart", dashes(solver));
  if (stalls)
    buffer_print(&advice, ". If it never falls, the matrix may be singular");
  const spmv_status status =
      give_up_with(solver, SPMV_NOT_CONVERGED, "that is the limit. The residual is %.1e; %s",
                   residual->size, buffer_text(&advice));
  buffer_free(&advice);
  return status;
}

/* Fails if the matrix's values are not finite, or are so extreme that the methods' dot products
 * leave the range of the type. */
static spmv_status check_values(spmv_solver *solver) {
  const spmv_matrix *A = solver->matrix;
  const int parts = components(A->flags);
  double largest = 0;
  for (struct walk w = walk_start(A); walk_next(&w);)
    for (int part = 0; part < parts; part++) {
      const double value = real_at(A->values, A->flags, w.entry * parts + part);
      if (!isfinite(value))
        return give_up_with(solver, SPMV_NOT_FINITE,
                            "the matrix holds an Inf or NaN in row %" PRId64 " and column %" PRId64
                            ", counting from 1",
                            w.row + 1, w.column + 1);
      largest = fmax(largest, fabs(value));
    }
  /* Products are in the matrix's type, and their squares in double. */
  const double extreme = is_float(solver) ? 1e30 : 1e140;
  if (!could_use_jacobi(solver) || largest == 0 || (largest < extreme && largest > 1 / extreme))
    return SPMV_OK;
  return give_up_with(solver, solver->outcome ? solver->outcome : SPMV_NOT_CONVERGED,
                      "the matrix's largest value is %.0e, so that products %s; scale it, or use "
                      "%spreconditioner=jacobi",
                      largest, largest > 1 ? "overflow" : "underflow", dashes(solver));
}

spmv_status explain_failure(spmv_solver *solver, const struct residual *residual) {
  if (is_all_rounding(residual))
    return looks_singular(residual) || residual->rounding >= much_of_b
               ? blame_singularity(solver, residual)
               : blame_rounding(solver, residual);
  TRY(check_values(solver));
  if (solver->outcome == SPMV_BREAKDOWN)
    return SPMV_ERROR_NO_CONVERGENCE; /* the method has given the cause */
  if (solver->outcome == SPMV_NOT_FINITE || !isfinite(residual->size))
    return give_up_with(
        solver, SPMV_NOT_FINITE,
        "it met an Inf or NaN; %sthe matrix may be "
        "singular or badly scaled, or the iteration may need a better preconditioner",
        applies_preconditioner(solver) ? "check the preconditioner's result, or else " : "");
  if (solver->outcome == SPMV_NOT_CONVERGED)
    return blame_limit(solver, residual);
  const bool reduced = solver->state;
  return give_up_with(solver, SPMV_NOT_CONVERGED,
                      "rounding in the method keeps the residual at %.1e. The matrix may be "
                      "singular; if it is not, try %s%s",
                      residual->size, dashes(solver),
                      reduced                    ? "method=bicgstab"
                      : could_use_jacobi(solver) ? "preconditioner=jacobi"
                                                 : "preconditioner=none");
}
