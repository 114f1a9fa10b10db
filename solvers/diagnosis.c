#include "solvers/diagnosis.h"

#include "matrix/number.h"
#include "matrix/symmetry.h"
#include "matrix/walk.h"
#include "solvers/krylov/preconditioner.h"
#include "solvers/krylov/watchdog.h"

#include <inttypes.h>
#include <stdlib.h>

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

static bool is_float(const spmv_solver *solver) { return solver->workspace.type & SPMV_FLOAT; }

static bool could_use_jacobi(const spmv_solver *solver) {
  if (is_preconditioned(solver) || solver->method->is_direct)
    return false;
  const spmv_matrix *A = solver->matrix;
  void *diagonal = diagonal_of(A, 1);
  bool divides = diagonal;
  for (int64_t i = 0; divides && i < A->rows; i++)
    divides = number_at(diagonal, A->flags, i) != 0 || row_length(A, i) == 0;
  free(diagonal);
  return divides;
}

static spmv_status blame_singularity(spmv_solver *solver, const struct residual *residual) {
  return give_up_with(
      solver, SPMV_BREAKDOWN,
      "the matrix looks singular: x has grown until the rounding in A x is %.1e times b. Check "
      "that the system has a solution, as it may not if no boundary value is fixed%s",
      residual->rounding, is_float(solver) ? "; if it has, solve it in double" : "");
}

static spmv_status blame_rounding(spmv_solver *solver, const struct residual *residual) {
  solver->is_hopeless =
      !solver->null.basis &&
      (solver->method->is_direct || residual->rounding < large_condition * epsilon_of(solver));
  /* The exact solution, rounded to the type, has a residual of at most half of `rounding`. */
  const double reachable = fmax(2 * (residual->size + residual->error), residual->rounding / 2);
  return give_up_with(solver, SPMV_NOT_CONVERGED,
                      "rounding in %s keeps the residual at %.1e, above the tolerance of %g; use "
                      "%stolerance=%.0e%s%s",
                      is_float(solver) ? "float" : "double", residual->size, solver->tolerance,
                      dashes(solver), reachable, is_float(solver) ? ", or solve it in double" : "",
                      residual->rounding > large_condition * epsilon_of(solver)
                          ? ". The matrix is badly scaled, or nearly singular"
                          : "");
}

/* Whether the iteration is still making progress: the least residual in the second half of the
 * history is under half of the least in the first half, and x is a better answer than zero. */
static bool is_still_falling(const spmv_solver *solver, const struct residual *residual) {
  int64_t count = 0;
  const double *history = spmv_solver_history(solver, &count);
  double least[2] = {INFINITY, INFINITY};
  for (int64_t i = 0; i < count; i++)
    least[2 * i >= count] = fmin(least[2 * i >= count], history[i]);
  return least[1] < least[0] / 2 && residual->size < 1;
}

static bool has_diverged(const spmv_solver *solver, const struct residual *residual) {
  const struct iteration *iteration = &solver->iteration;
  return iteration->trouble == DIVERGES ||
         (iteration->trouble && residual->size > 1e3 * iteration->first);
}

/* Says how an iteration ended without converging. */
static void describe_ending(const spmv_solver *solver, const struct residual *residual,
                            struct buffer *text) {
  const struct iteration *iteration = &solver->iteration;
  if (has_diverged(solver, residual))
    buffer_print(text, "it diverges: the residual has grown to %.1e", residual->size);
  else if (iteration->trouble)
    buffer_print(text,
                 "it stagnates: the residual is %.1e, and has not halved in %" PRId64 " iterations",
                 residual->size, watchdog_idle_iterations(solver));
  else
    buffer_print(text, "that is the limit. The residual is %.1e", residual->size);
}

/* Adds one of some alternatives, the first of which follows a semicolon. */
static void offer(const spmv_solver *solver, struct buffer *cures, const char *verb,
                  const char *option) {
  buffer_print(cures, "%s%s %s%s", cures->size ? ", or " : "; ", verb, dashes(solver), option);
}

/* Each is one that the solver would accept beside its other options, and has not tried itself. */
static void list_cures(const spmv_solver *solver, bool may_raise_limit, struct buffer *cures) {
  const struct options *options = &solver->options;
  const bool chooses_preconditioner =
      !options->preconditioner && is_krylov(solver) && !has_callers_preconditioner(solver);
  if (may_raise_limit)
    offer(solver, cures, "raise", "iterations");
  if (solver->method == &gmres_method)
    offer(solver, cures, "raise", "restart");
  if (!chooses_preconditioner && !has_callers_preconditioner(solver) && could_use_jacobi(solver))
    offer(solver, cures, "try", "preconditioner=jacobi");
  else if (options->preconditioner && is_krylov(solver) && !has_callers_preconditioner(solver))
    offer(solver, cures, "try", "preconditioner=auto");
  if (options->method &&
      (solver->iteration.trouble || !may_raise_limit || chooses_preconditioner)) {
    offer(solver, cures, "try", "method=auto");
    buffer_print(cures, "%s", without_grid(solver));
  }
  if (!cures->size && !options->from_command_line && is_krylov(solver))
    buffer_print(cures, "; give it a better preconditioner of your own");
}

static void advise(const spmv_solver *solver, const struct residual *residual,
                   struct buffer *text) {
  const bool stalls = solver->iteration.trouble || !is_still_falling(solver, residual),
             loses_conjugacy = solver->iteration.trouble == LOSES_CONJUGACY;
  if (stalls && solver->method->is_symmetric &&
      check_near_symmetry(solver->matrix, 1) == SPMV_ERROR_MATRIX) {
    buffer_print(text, ", and the matrix is not symmetric: %s; use %smethod=bicgstab",
                 spmv_last_error(), dashes(solver));
  } else if (loses_conjugacy && applies_preconditioner(solver)) {
    buffer_print(text, ", and the preconditioner is not symmetric; use %smethod=bicgstab",
                 dashes(solver));
  } else {
    struct buffer cures = {0};
    list_cures(solver, !loses_conjugacy && !has_diverged(solver, residual), &cures);
    buffer_print(text, "%s%s", buffer_text(&cures),
                 stalls ? ". If it never falls, the matrix may be singular" : "");
    buffer_free(&cures);
  }
}

static spmv_status blame_iteration(spmv_solver *solver, const struct residual *residual) {
  struct buffer cause = {0};
  describe_ending(solver, residual, &cause);
  advise(solver, residual, &cause);
  const spmv_status status = give_up_with(solver, SPMV_NOT_CONVERGED, "%s", buffer_text(&cause));
  buffer_free(&cause);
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
      solver->is_hopeless = !isfinite(value);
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
    return blame_iteration(solver, residual);
  struct buffer cures = {0};
  list_cures(solver, false, &cures);
  const spmv_status status = give_up_with(
      solver, SPMV_NOT_CONVERGED,
      "rounding in the method keeps the residual at %.1e. The matrix may be singular%s",
      residual->size, buffer_text(&cures));
  buffer_free(&cures);
  return status;
}
