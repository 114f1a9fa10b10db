/* d4-bicgstab and d4-direct: reduce once, then solve on the black points for each right-hand side.
 */
#include "base/memory.h"
#include "runtime/apply.h"
#include "runtime/ranking.h"
#include "solvers/band.h"
#include "solvers/grid.h"
#include "solvers/solver.h"

#include <inttypes.h>
#include <stdio.h>

/* Passes over the full system's residual, after the first solution, for rounding to be put right.
 */
enum { MOST_REFINEMENTS = 3 };

struct reduction {
  struct grid grid;
  struct band band;
  spmv_plan *full; /* built in, for the true residual */
  double *reduced_b, *reduced_x, *residual, *correction;
};

static bool is_direct(const spmv_solver *solver) {
  return solver->settings.method == &d4_direct_method;
}

static void note_facts(spmv_solver *solver, const struct reduction *reduction,
                       const spmv_matrix *S) {
  static const char *const keys[] = {"grid", "reduced_rows", "reduced_entries", "reduced_bytes"};
  const int64_t *side = reduction->grid.side;
  const int64_t numbers[] = {0, solver->matrix->rows / 2, S->entries,
                             is_direct(solver)
                                 ? 8 * reduction->band.height * S->rows
                                 : layout_bytes_read(&solver->plan->decision.product->layout)};
  for (int i = 0; i < COUNT_OF(keys); i++) {
    solver->facts[i].key = keys[i];
    snprintf(solver->facts[i].text, sizeof solver->facts[i].text, "%" PRId64, numbers[i]);
  }
  snprintf(solver->facts->text, sizeof solver->facts->text, "%" PRId64 "x%" PRId64 "x%" PRId64,
           side[0], side[1], side[2]);
  if (side[2] == 1)
    *strrchr(solver->facts->text, 'x') = '\0';
}

/* S is planned as a stencil with stored values, which has no indices. A grid so small that it is
 * nearly all boundary has no stencil, and gets whatever suits it. */
static spmv_status plan_reduced(spmv_solver *solver, const spmv_matrix *S) {
  const struct options *given = &solver->settings.plan;
  struct options options = *given;
  options.wanted = (struct recipe){"stencil", .coefficients = COEFFICIENTS_STORED};
  bool free_to_choose =
      !asks_for_recipe(given) && given->jit != JIT_OFF && given->memory != MEMORY_IN_PLACE;
  spmv_status status = free_to_choose ? krylov_set_up(solver, S, &options) : SPMV_ERROR_UNSUPPORTED;
  return status == SPMV_ERROR_UNSUPPORTED ? krylov_set_up(solver, S, given) : status;
}

static spmv_status set_up(spmv_solver *solver) {
  struct reduction *reduction = solver->state = allocate_zeroed(1, sizeof *reduction);
  if (!reduction)
    return SPMV_ERROR_MEMORY;
  struct grid *grid = &reduction->grid;
  TRY(grid_find(grid, solver->matrix, solver->settings.grid, is_direct(solver)));
  if (is_direct(solver))
    TRY(band_start(&reduction->band, &solver->space, grid->rows, grid->reach));
  if (!(reduction->reduced_b = allocate(2 * (grid->rows + solver->matrix->rows), sizeof(double))))
    return SPMV_ERROR_MEMORY;
  reduction->reduced_x = reduction->reduced_b + grid->rows;
  reduction->residual = reduction->reduced_x + grid->rows;
  reduction->correction = reduction->residual + solver->matrix->rows;
  reduction->full = plan_create(
      solver->matrix, &(struct options){.threads = solver->settings.plan.threads, .jit = JIT_OFF});
  spmv_matrix *S = reduction->full ? grid_reduce(grid) : NULL;
  spmv_status status = !S                  ? SPMV_ERROR_MEMORY
                       : is_direct(solver) ? band_factor(&reduction->band, S)
                                           : plan_reduced(solver, S);
  if (!status)
    note_facts(solver, reduction, S);
  spmv_matrix_free(S);
  return status;
}

static spmv_status solve_once(spmv_solver *solver, const double *b, double *x) {
  struct reduction *reduction = solver->state;
  grid_restrict(&reduction->grid, b, x, reduction->reduced_b, reduction->reduced_x);
  spmv_status status = is_direct(solver)
                           ? band_solve(&reduction->band, reduction->reduced_b)
                           : bicgstab_solve(solver, reduction->reduced_b, reduction->reduced_x);
  grid_extend(&reduction->grid, b, is_direct(solver) ? reduction->reduced_b : reduction->reduced_x,
              x);
  return status;
}

static spmv_status find_residual(spmv_solver *solver, const double *b, const double *x) {
  const struct reduction *reduction = solver->state;
  double squares = 0;
  memcpy(reduction->residual, b, (size_t)solver->matrix->rows * sizeof *b);
  TRY(spmv_apply(reduction->full, -1, x, 1, reduction->residual));
  for (int64_t i = 0; i < solver->matrix->rows; i++)
    squares += reduction->residual[i] * reduction->residual[i];
  solver->residual = sqrt(squares) / solver->size_of_b;
  return SPMV_OK;
}

static spmv_status solve(spmv_solver *solver, void *b, void *x) {
  const struct reduction *reduction = solver->state;
  spmv_status status = solve_once(solver, b, x);
  for (int refinement = 0; !status || status == SPMV_ERROR_NO_CONVERGENCE; refinement++) {
    TRY(find_residual(solver, b, x));
    TRY(status);
    if (is_direct(solver) || !isfinite(solver->residual))
      TRY(note_residual(solver, solver->residual));
    if (solver->residual <= solver->settings.tolerance)
      break;
    if (refinement == MOST_REFINEMENTS)
      return give_up_with(solver, SPMV_NOT_CONVERGED,
                          "rounding keeps the true residual above the tolerance");
    memset(reduction->correction, 0, (size_t)solver->matrix->rows * sizeof(double));
    status = solve_once(solver, reduction->residual, reduction->correction);
    for (int64_t i = 0; i < solver->matrix->rows; i++)
      ((double *)x)[i] += reduction->correction[i];
  }
  return status;
}

static void release(spmv_solver *solver) {
  struct reduction *reduction = solver->state;
  band_free(&reduction->band);
  grid_free(&reduction->grid);
  spmv_plan_free(reduction->full);
  free(reduction->reduced_b);
  free(reduction);
}

const struct solver_method d4_bicgstab_method = {"d4-bicgstab", set_up, solve, release},
                           d4_direct_method = {"d4-direct", set_up, solve, release};
