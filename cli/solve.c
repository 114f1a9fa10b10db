/* spmv-jit solve: solves a linear system, and reports how it went. */
#include "base/clock.h"
#include "base/memory.h"
#include "cli/solver_command.h"

static spmv_status solve(const struct invocation *invocation, const spmv_matrix *A,
                         json_t *report) {
  const char *output = flag_value(invocation, "output"),
             *history = flag_value(invocation, "history");
  const unsigned type = A->flags & TYPE_FLAGS;
  void *b = load_vector(invocation, "rhs", A->rows, type, 1),
       *x = b ? load_vector(invocation, "guess", A->rows, type, 0) : NULL;
  const double start = clock_seconds();
  spmv_solver *solver = x ? create_showing_progress(A, &invocation->options) : NULL;
  spmv_status status = solver ? spmv_solve(solver, b, x) : spmv_last_status();
  if (solver && !(output && strcmp(output, "-") == 0) && !(history && strcmp(history, "-") == 0)) {
    report_matrix(report, invocation->operands[0], A);
    report_solver(report, solver, clock_seconds() - start);
  }
  /* After a failure the history is still written, since it shows what went wrong. The last iterate
   * is not, since it could be taken for a solution. */
  int64_t count = 0;
  const double *residuals = spmv_solver_history(solver, &count);
  if (history && count && save_vector(history, "residual", residuals, count, 0))
    status = SPMV_ERROR_FILE;
  if (output && !status)
    status = save_vector(output, "x", x, A->rows, type);
  spmv_solver_free(solver);
  free(b);
  free(x);
  return status;
}

static spmv_status run(const struct invocation *invocation, json_t *report) {
  if (invocation->options.method == METHOD_WALK)
    return FAIL(SPMV_ERROR_ARGUMENT, "the walk is the rank command's");
  spmv_matrix *A = load_matrix(invocation, invocation->operands[0]);
  spmv_status status = A ? solve(invocation, A, report) : spmv_last_status();
  spmv_matrix_free(A);
  return status;
}

const struct command solve_command = {
    "solve",
    "MATRIX",
    "Solve A x = b",
    1,
    1,
    true,
    run,
    {{"method", "auto|bicgstab|cg|gmres|minres|direct|d4-bicgstab|d4-direct",
      "cg is for a symmetric definite matrix, and d4 for a grid"},
     {"rhs", "FILE", "b, as Matrix Market or a column of numbers; all ones by default"},
     {"guess", "FILE", "the first x, in either form; zero by default"},
     {"tolerance", "T", "on |b - A x| / |b|; 1e-8, or 1e-5 for float"},
     {"iterations", "N", "the most allowed; 10 for each unknown, and at least 1000"},
     {"preconditioner", "auto|none|jacobi|sgs|ilu0|ic0|chebyshev|amg",
      "ic0 is for cg, and ilu0 for the others"},
     {"restart", "N", "the iterations of gmres between restarts; 30 by default"},
     {"grid", "NxM|NxMxK", "for d4; detected by default"},
     DECIMAL_FLAG,
     {"output", "FILE", "write x as Matrix Market or .csv, if the method converges"},
     {"history", "FILE", "write the residual of each iteration, in either form"}}};
