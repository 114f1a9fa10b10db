/* spmv_solve and spmv_solve_many: they take each system through the chooser's attempts. */
#include "base/memory.h"
#include "solvers/refinement.h"

#include <inttypes.h>

/* Each attempt starts where the last one ended, unless that made the residual larger. CG lessens
 * the error even then. */
static spmv_status try_in_turn(spmv_solver *solver, struct system *system) {
  TRY(chooser_begin(solver));
  for (bool has_gained = false;;) {
    system_take_up(solver, system);
    if (!has_gained)
      system_restart(solver, system);
    spmv_status status = solve_and_refine(solver, system);
    const struct iteration last = solver->iteration;
    has_gained = last.trouble == TOO_SLOW
                     ? solver->method == &cg_method || last.estimate < last.first
                     : solver->residual.scaled < 1 && solver->outcome == SPMV_NOT_CONVERGED;
    if (!chooser_moves_on(solver, &status))
      return status;
  }
}

static spmv_status solve_system(spmv_solver *solver, const void *b, void *x) {
  /* In place, the caller may have changed the values since the last solve. */
  if (solver->options.memory == MEMORY_IN_PLACE)
    TRY(rows_measure(&solver->rows, solver->matrix, solver->workspace.threads));
  struct system system;
  spmv_status status = system_open(solver, &system, b, x);
  if (!status && system.b) {
    status = try_in_turn(solver, &system);
    chooser_end(solver, status);
  }
  const bool has_iterate =
      !status || (status == SPMV_ERROR_NO_CONVERGENCE && solver->outcome != SPMV_NOT_FINITE &&
                  isfinite(solver->residual.plain));
  if (!has_iterate)
    solver->residual = (struct norms){NAN, NAN};
  system_close(&system, has_iterate);
  return status;
}

spmv_status spmv_solve(spmv_solver *solver, const void *b, void *x) {
  TRY(start_call(solver));
  if (!solver->method->solve)
    return FAIL(SPMV_ERROR_ARGUMENT, "a solver with method=walk is for spmv_rank");
  if (solver->matrix->rows && !(b && x))
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", b ? "x" : "b");
  traps_mask(&solver->traps);
  solver->is_solving = true;
  const spmv_status status = solve_system(solver, b, x);
  solver->is_solving = false;
  traps_restore(&solver->traps);
  if (status != SPMV_ERROR_NO_CONVERGENCE)
    solver->outcome = status ? SPMV_UNSOLVED : SPMV_CONVERGED;
  return status;
}

/* Copies one vector of a block. */
static void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                         int64_t rows, size_t size) {
  for (int64_t i = 0; i < rows; i++)
    copy_value(to + (size_t)(i * to_stride) * size, from + (size_t)(i * from_stride) * size, size);
}

spmv_status spmv_solve_many(spmv_solver *solver, spmv_order order, int64_t vectors, const void *B,
                            int64_t ldb, void *X, int64_t ldx) {
  TRY(start_call(solver));
  const bool by_rows = order == SPMV_ROW_MAJOR;
  const int64_t rows = solver->matrix->rows, least = by_rows ? vectors : rows;
  const size_t size = value_size(solver->workspace.type);
  if (!by_rows && order != SPMV_COLUMN_MAJOR)
    return FAIL(SPMV_ERROR_ARGUMENT, "the order is %d, which is neither of the two", (int)order);
  if (vectors < 0 || ldb < least || ldx < least)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "vectors must be at least 0, and ldb and ldx at least %" PRId64, least);
  if (rows && vectors && !(B && X))
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", B ? "X" : "B");
  char *b = allocate(2 * rows, size), *x = b ? b + (size_t)rows * size : NULL;
  spmv_status status = b ? SPMV_OK : SPMV_ERROR_MEMORY;
  solver->outcome = status ? SPMV_UNSOLVED : SPMV_CONVERGED;
  for (int64_t v = 0; !status && rows && v < vectors; v++) {
    char *column = (char *)X + (size_t)(by_rows ? v : v * ldx) * size;
    copy_strided(b, 1, (const char *)B + (size_t)(by_rows ? v : v * ldb) * size, by_rows ? ldb : 1,
                 rows, size);
    copy_strided(x, 1, column, by_rows ? ldx : 1, rows, size);
    if ((status = spmv_solve(solver, b, x)))
      record_failure(status, "%s (for vector %" PRId64 ", counting from 1)", spmv_last_error(),
                     v + 1);
    copy_strided(column, by_rows ? ldx : 1, x, 1, rows, size);
  }
  free(b);
  return status;
}
