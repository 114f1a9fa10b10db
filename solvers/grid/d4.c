/* d4-bicgstab and d4-direct. The set-up eliminates a grid's red points, and each solve works on the
 * smaller system that is left for the black points. grid.h describes the reduction. */
#include "base/memory.h"
#include "runtime/plan/option_validation.h"
#include "solvers/direct/band.h"
#include "solvers/grid/grid.h"

#include <inttypes.h>
#include <stdio.h>

/* The solver's state. The three vectors are on the host, and share one allocation. */
struct reduction {
  struct grid grid;
  struct band band; /* only for d4-direct */
  double *reduced_b, *reduced_x;
  struct row_weights weights; /* of the rows of S, which are those of the black points */
};

static bool is_direct(const spmv_solver *solver) { return solver->method == &d4_direct_method; }

static void note_facts(spmv_solver *solver, const struct reduction *reduction,
                       const spmv_matrix *S) {
  static const char *const keys[] = {"grid", "reduced_rows", "reduced_entries", "reduced_bytes"};
  const int64_t *side = reduction->grid.side;
  const int64_t numbers[] = {
      0, solver->matrix->rows / 2, S->entries,
      is_direct(solver) ? 8 * reduction->band.height * S->rows
                        : layout_bytes_read(&operator_decision(solver->A)->executors[0]->layout)};
  for (int i = 0; i < COUNT_OF(keys); i++) {
    solver->facts[i].key = keys[i];
    snprintf(solver->facts[i].text, sizeof solver->facts[i].text, "%" PRId64, numbers[i]);
  }
  snprintf(solver->facts->text, sizeof solver->facts->text, "%" PRId64 "x%" PRId64 "x%" PRId64,
           side[0], side[1], side[2]);
  if (side[2] == 1)
    *strrchr(solver->facts->text, 'x') = '\0';
  if (is_direct(solver)) {
    struct method_fact *fact = &solver->facts[COUNT_OF(keys)];
    fact->key = "factored_by";
    snprintf(fact->text, sizeof fact->text, "%s", reduction->band.engine);
  }
}

/* S is planned as a stencil with stored values, which has no indices. A grid so small that it is
 * nearly all boundary has no stencil, and gets whatever suits it. */
static spmv_status plan_reduced(spmv_solver *solver, const spmv_matrix *S) {
  const struct row_weights *weights = &((struct reduction *)solver->state)->weights;
  const struct options *given = &solver->options;
  struct options options = *given;
  TRY(options_parse(&options, "strategy=stencil coefficients=stored"));
  bool free_to_choose =
      !asks_for_recipe(given) && given->jit != JIT_OFF && given->memory != MEMORY_IN_PLACE;
  spmv_status status =
      free_to_choose ? krylov_set_up(solver, S, weights, &options) : SPMV_ERROR_UNSUPPORTED;
  if (status == SPMV_ERROR_UNSUPPORTED)
    status = krylov_set_up(solver, S, weights, given);
  /* Jacobi's own message would name a row of S, which the caller has never seen. */
  return status == SPMV_ERROR_MATRIX && solver->inverse
             ? FAIL(status,
                    "the matrix looks singular or indefinite: its reduced system has a zero on the "
                    "diagonal, which Jacobi's preconditioner divides by; leave that out")
             : status;
}

/* Pivots are chosen by their size, which means something only if the rows are scaled alike. */
static double weight_for_band(const struct row_weights *weights, int64_t row) {
  return is_uneven(weights) ? weight_of(weights, 0, row) : 1;
}

/* A pivot of zero is replaced by one rounding error of the least value on the diagonal. */
static spmv_status factor(spmv_solver *solver, struct reduction *reduction, spmv_matrix *S) {
  double least = INFINITY;
  for (int64_t i = 0; i < solver->matrix->rows; i++) {
    const double size =
        fabs(reduction->grid.diagonal[i]) * weight_for_band(&solver->rows.weights, i);
    least = size < least ? size : least;
  }
  for (int64_t i = 0; is_uneven(&reduction->weights) && i < S->rows; i++)
    for (int64_t k = row_begin(S, i); k < row_begin(S, i + 1); k++)
      ((double *)S->values)[k] *= weight_for_band(&reduction->weights, i);
  return band_factor(&reduction->band, S, DBL_EPSILON * least);
}

static spmv_status substitute(struct reduction *reduction) {
  for (int64_t i = 0; i < reduction->grid.rows; i++)
    reduction->reduced_x[i] = reduction->reduced_b[i] * weight_for_band(&reduction->weights, i);
  return band_solve(&reduction->band, reduction->reduced_x);
}

static spmv_status set_up(spmv_solver *solver) {
  struct reduction *reduction = solver->state = allocate_zeroed(1, sizeof *reduction);
  if (!reduction)
    return SPMV_ERROR_MEMORY;
  struct grid *grid = &reduction->grid;
  TRY(grid_find(grid, solver->matrix, solver->options.grid, is_direct(solver)));
  if (is_direct(solver))
    TRY(band_start(&reduction->band, solver, grid->rows, grid->reach));
  if (!(reduction->reduced_b = allocate(3 * grid->rows, sizeof(double))))
    return SPMV_ERROR_MEMORY;
  reduction->reduced_x = reduction->reduced_b + grid->rows;
  reduction->weights = solver->rows.weights;
  reduction->weights.of_row = reduction->reduced_x + grid->rows;
  grid_pick_black(grid, solver->rows.weights.of_row, 1, reduction->weights.of_row);
  spmv_matrix *S = grid_reduce(grid);
  spmv_status status = !S                  ? SPMV_ERROR_MEMORY
                       : is_direct(solver) ? factor(solver, reduction, S)
                                           : plan_reduced(solver, S);
  if (!status)
    note_facts(solver, reduction, S);
  spmv_matrix_free(S);
  return status;
}

static spmv_status solve(spmv_solver *solver, void *b, void *x) {
  struct reduction *reduction = solver->state;
  grid_restrict(&reduction->grid, b, reduction->reduced_b);
  if (!is_direct(solver))
    grid_pick_black(&reduction->grid, x, 0, reduction->reduced_x);
  const spmv_status status =
      is_direct(solver) ? substitute(reduction)
                        : bicgstab_solve(solver, reduction->reduced_b, reduction->reduced_x);
  grid_extend(&reduction->grid, b, reduction->reduced_x, x);
  solver->residual = (struct norms){NAN, NAN}; /* at most that of the reduced system is known */
  return status;
}

static void release(spmv_solver *solver) {
  struct reduction *reduction = solver->state;
  band_free(&reduction->band);
  grid_free(&reduction->grid);
  free(reduction->reduced_b);
  free(reduction);
}

const struct solver_method d4_bicgstab_method = {"d4-bicgstab", set_up, solve, release},
                           d4_direct_method = {"d4-direct", set_up, solve, release,
                                               .is_direct = true};
