#include "solvers/auto/attempts.h"

#include "matrix/reorder.h"
#include "multigrid/nodes.h"
#include "solvers/direct/sparse_lu.h"
#include "solvers/krylov/preconditioner.h"

/* ---- Work ---- */

/* These are typical of the systems of bench/systems.py. Multigrid is at its best on a graph, or
 * with the modes of a solid. It may still win on a matrix that it does not suit, and so may GMRES
 * where BiCGSTAB wanders, but seldom quickly. */
enum {
  AMG_SET_UP = 110,
  AMG_SOLVE = 170,
  AMG_SOLVE_WITHOUT_MODES = 350,
  AMG_SOLVE_UNSUITED = 4000
};
enum { FACTORS_SET_UP = 70, FACTORS_SOLVE = 250, GMRES_SET_UP = 100, GMRES_SOLVE = 2500 };
enum { LU_ANALYSIS = 250, LU_PER_ROOT_OF_ROWS = 12 };

/* An iteration has as much overhead as the product with this many entries, and CG's passes take as
 * long as this many in each row. */
enum { OVERHEAD = 4000, PASSES_OF_CG = 5 };

/* Multigrid's allocations and its last level take as long as a product with this many entries. */
enum { AMG_OVERHEAD = 2000000 };

static double entries_in_unit(const spmv_matrix *A) {
  return (double)(OVERHEAD + A->entries + PASSES_OF_CG * A->rows);
}

/* The product with a scattered matrix is about twice as slow, and multigrid is little slower. So
 * its work is fewer iterations. Of a matrix with hubs, all is slow. */
static double share_if_scattered(const struct traits *traits) {
  return traits->is_scattered && !traits->has_hubs ? 0.6 : 1;
}

/* A cycle gains more from a batch than a product and the passes do. */
static double share_in_batch(const spmv_solver *solver, const struct attempt *attempt) {
  return solver->width > 1 && attempt->inverse == INVERSE_AMG ? 0.4 : 1;
}

double work_of_solve(const spmv_solver *solver, const struct attempt *attempt) {
  return share_in_batch(solver, attempt) * attempt->solve;
}

/* A sweep waits on each row in turn, so it is much slower than a product. */
double work_of_iteration(const spmv_solver *solver, const struct attempt *attempt) {
  const struct solver_method *method = attempt->method;
  const double more_passes = method == &gmres_method    ? 40
                             : method == &minres_method ? 7
                                                        : 0,
               inverse = attempt->inverse == INVERSE_AMG
                             ? 9 * share_if_scattered(&solver->chooser.traits)
                         : attempt->inverse > INVERSE_JACOBI ? 2.7
                                                             : 0;
  return (method == &bicgstab_method ? 2 : 1) * (1 + inverse) * share_in_batch(solver, attempt) +
         more_passes * (double)solver->matrix->rows / entries_in_unit(solver->matrix);
}

/* This is the fill of a mesh in two dimensions. That of a circuit or a web of links may be far
 * less, and the rows must be matched with columns if the diagonal has zeros. */
static double guess_factoring(const spmv_matrix *A, const struct traits *traits) {
  return LU_ANALYSIS * (traits->has_diagonal ? 1 : 3) +
         (traits->has_hubs ? LU_ANALYSIS : LU_PER_ROOT_OF_ROWS * sqrt((double)A->rows));
}

void predict_factoring(spmv_solver *solver, struct attempt *attempt) {
  struct lu_work work = {0};
  attempt->ruled_out = sparse_lu_analyse(solver, &work) != SPMV_OK;
  attempt->set_up = work.factoring / entries_in_unit(solver->matrix);
  attempt->solve = work.solving / entries_in_unit(solver->matrix);
}

/* ---- The list ---- */

static void add(struct attempts *list, struct attempt attempt) {
  list->at[list->count++] = attempt;
}

static void add_last_resort(struct attempts *list, const struct solver_method *method,
                            int64_t inverse) {
  add(list, (struct attempt){method, inverse, .solve = INFINITY});
}

/* For the caller's preconditioner. */
static void list_methods(struct attempts *list, const struct traits *traits, int64_t inverse,
                         bool is_callers) {
  if (traits->hermitian && traits->one_sign && inverse != INVERSE_ILU0)
    add_last_resort(list, &cg_method, inverse);
  if (traits->hermitian && inverse == INVERSE_NONE && !is_callers)
    add_last_resort(list, &minres_method, inverse);
  add_last_resort(list, &bicgstab_method, inverse);
  add_last_resort(list, &gmres_method, inverse);
}

/* Multigrid is sure to win on a mesh that is large or deep, and on a smaller one if the caller has
 * given its modes. A graph with hubs looks as diffusive, but is well conditioned. */
static bool starts_with_amg(const spmv_matrix *A, const struct traits *traits) {
  enum { FEWEST_ROWS = 5000, FEWEST_WITH_MODES = 10000, LARGE = 100000 };
  bool is_mesh = false;
  int64_t depth = 0;
  if (A->spaces[NEAR_NULL_SPACE])
    return A->rows >= FEWEST_WITH_MODES;
  if (!traits->diffusive || A->rows < FEWEST_ROWS)
    return false;
  if (A->rows >= LARGE)
    return !is_like_mesh(A, find_node_side(A), &is_mesh) && is_mesh;
  return traits->is_long ||
         (traits->hermitian && share_if_scattered(traits) < 1 && !graph_depth(A, &depth) &&
          (double)depth >= share_if_scattered(traits) * DEEP);
}

static void begin_with_last(struct attempts *list) {
  const struct attempt first = list->at[0];
  list->at[0] = list->at[list->count - 1];
  list->at[list->count - 1] = first;
}

/* Where multigrid ought to do well and does not, incomplete factors seldom do either. On an
 * unsymmetric matrix that it does not suit, it usually diverges. */
static void list_preconditioners(struct attempts *list, const spmv_matrix *A,
                                 const struct traits *traits, const struct solver_method *method) {
  const bool definite = traits->hermitian && traits->one_sign,
             has_modes = A->spaces[NEAR_NULL_SPACE],
             suits_amg = traits->diffusive || has_modes || (definite && traits->has_opposite_links),
             lacks_modes = definite && !traits->has_opposite_links && !has_modes;
  const double amg_solve = !suits_amg    ? AMG_SOLVE_UNSUITED * (definite ? 1 : 8)
                           : lacks_modes ? AMG_SOLVE_WITHOUT_MODES
                                         : AMG_SOLVE;
  if (traits->has_diagonal &&
      (method == &minres_method ? definite : traits->one_sign || traits->diffusive)) {
    const double share = share_if_scattered(traits);
    add(list, (struct attempt){method, INVERSE_AMG,
                               share * AMG_SET_UP + AMG_OVERHEAD / entries_in_unit(A),
                               share * amg_solve, suits_amg});
    if (starts_with_amg(A, traits))
      begin_with_last(list);
  }
  if (!method->is_symmetric || definite)
    add(list, (struct attempt){method, method->is_symmetric ? INVERSE_IC0 : INVERSE_ILU0,
                               FACTORS_SET_UP, FACTORS_SOLVE * (suits_amg ? 5 : 1)});
}

/* `named` is the caller's method, or NULL. */
static void list_both(struct attempts *list, const spmv_solver *solver, const struct traits *traits,
                      const struct solver_method *named) {
  const bool may_copy =
      backend_of(&solver->options)->has_sweeps && solver->options.memory != MEMORY_IN_PLACE;
  const struct solver_method *method = named                ? named
                                       : !traits->hermitian ? &bicgstab_method
                                       : traits->one_sign   ? &cg_method
                                                            : &minres_method;
  const int64_t plain =
      traits->constant_diagonal || !(traits->has_diagonal || method == &minres_method)
          ? INVERSE_NONE
          : INVERSE_JACOBI;
  add_last_resort(list, method, plain);
  if (may_copy)
    list_preconditioners(list, solver->matrix, traits, method);
  if (named)
    return;
  if (may_copy) {
    add(list, (struct attempt){&direct_method, INVERSE_NONE,
                               guess_factoring(solver->matrix, traits), 0, true});
    if (traits->factors_cheaply)
      begin_with_last(list);
  }
  if (method != &bicgstab_method || plain)
    add_last_resort(list, &bicgstab_method, INVERSE_NONE);
  add(list, (struct attempt){&gmres_method, traits->has_diagonal ? plain : INVERSE_NONE,
                             GMRES_SET_UP, traits->hermitian ? INFINITY : GMRES_SOLVE});
}

struct attempts list_attempts(const spmv_solver *solver, const struct traits *traits) {
  const struct solver_method *named = named_method(&solver->options);
  const int64_t inverse = named_inverse(&solver->options);
  const bool is_callers = has_callers_preconditioner(solver);
  struct attempts list = {0};
  if (!is_callers && !solver->options.preconditioner)
    list_both(&list, solver, traits, named);
  else if (named)
    add_last_resort(&list, named, inverse);
  else
    list_methods(&list, traits, inverse, is_callers);
  return list;
}
