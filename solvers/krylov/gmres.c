/* Restarted GMRES (Saad and Schultz, 1986), preconditioned on the right, so that it minimises the
 * true residual. The basis is made by modified Gram-Schmidt. It keeps the result of each call of
 * the preconditioner, so that may vary (Saad, 1993). */
#include "solvers/krylov/krylov.h"
#include "solvers/krylov/preconditioner.h"
#include "solvers/krylov/watchdog.h"

/* The small least-squares problem of one cycle. Givens rotations keep its matrix triangular. */
struct least_squares {
  struct buffer triangle; /* column by column, without the zeros */
  struct buffer rows;
  int64_t size;
  double complex left; /* the last element of the right-hand side, whose size is the residual's */
};

struct small_row {
  double complex cosine, right_side;
  double sine;
};

static double complex *column_of_triangle(const struct least_squares *problem, int64_t j) {
  return (double complex *)problem->triangle.data + j * (j + 1) / 2;
}

/* Rotates the newest column, whose element below the diagonal is `below`. Returns false if it adds
 * nothing but rounding error to the columns before. */
static bool rotate(struct least_squares *problem, double below, double epsilon) {
  const int64_t j = problem->size;
  struct small_row *rows = (struct small_row *)problem->rows.data;
  double complex *h = column_of_triangle(problem, j);
  double largest = 0;
  for (int64_t i = 0; i < j; i++) {
    const double complex upper = conj(rows[i].cosine) * h[i] + rows[i].sine * h[i + 1];
    h[i + 1] = rows[i].cosine * h[i + 1] - rows[i].sine * h[i];
    h[i] = upper;
    largest = fmax(largest, cabs(upper));
  }
  const double norm = hypot(cabs(h[j]), below);
  if (norm <= epsilon * largest)
    return false;
  rows[j] = (struct small_row){h[j] / norm, conj(h[j] / norm) * problem->left, below / norm};
  h[j] = norm;
  problem->left *= -rows[j].sine;
  problem->size++;
  return true;
}

/* Each vector of the basis but the first is followed by M^-1 times the one before, if that takes a
 * call. */
static int64_t place_in_basis(const spmv_solver *solver, int64_t j) {
  return applies_preconditioner(solver) ? 2 * j - 2 : j - 1;
}

static void *basis_vector(const spmv_solver *solver, int64_t j) {
  return j ? ((void **)solver->basis.data)[place_in_basis(solver, j)] : solver->vectors[R];
}

static void *direction(const spmv_solver *solver, int64_t j) {
  return applies_preconditioner(solver) ? ((void **)solver->basis.data)[2 * j + 1]
                                        : basis_vector(solver, j);
}

static spmv_status add_to_basis(spmv_solver *solver) {
  void *vector = NULL;
  TRY(vector_allocate(&solver->workspace,
                      solver->matrix->rows * (int64_t)value_size(solver->workspace.type), &vector));
  buffer_append(&solver->basis, (const void *)&vector, sizeof vector);
  const spmv_status status = buffer_status(&solver->basis);
  solver->basis.failed = false;
  return status;
}

/* Replaces *v with the fused diagonal times v, which is left in Z, if there is one. */
static spmv_status apply_diagonal(spmv_solver *solver, void **v) {
  void *given = *v;
  if (!fused_diagonal(solver))
    return SPMV_OK;
  *v = solver->vectors[Z];
  return RUN(scaling, NULL, {1}, *v, given, fused_diagonal(solver));
}

/* Normalises basis vector j, whose length is `*norm`, and makes the next one orthogonal to all so
 * far. Each subtraction takes the dot for the next in the same pass. */
static spmv_status extend_basis(spmv_solver *solver, int64_t j, double complex *h, double *norm) {
  while ((int64_t)(solver->basis.size / sizeof(void *)) < place_in_basis(solver, j + 2))
    TRY(add_to_basis(solver));
  void *v = basis_vector(solver, j), *w = basis_vector(solver, j + 1);
  struct sums sums;
  TRY(RUN(scaling, NULL, {1 / *norm}, v, v));
  TRY(precondition(solver, v, direction(solver, j)));
  v = direction(solver, j);
  TRY(apply_diagonal(solver, &v));
  TRY(multiply(solver, v, w, WHOLE(dot, &sums, basis_vector(solver, 0), w)));
  for (int64_t i = 0; i <= j; i++) {
    h[i] = dot_in(sums);
    TRY(RUN(projection, &sums, PARTS(h[i]), w, basis_vector(solver, i),
            basis_vector(solver, smaller(i + 1, j))));
  }
  *norm = sqrt(sums.size);
  return SPMV_OK;
}

/* A cycle knows only one norm of the residual, and expects the other to fall in step with it. That
 * is too much to expect over more than half of the type's digits beyond the goal. */
static spmv_status minimise(spmv_solver *solver, struct least_squares *problem) {
  const int64_t most = smaller((int64_t)solver->options.restart, solver->matrix->rows);
  struct iteration *iteration = &solver->iteration;
  const double own_goal = scales_rows(solver) ? solver->goal.scaled : solver->goal.plain,
               goal = fmax(iteration->estimate / iteration->shortfall,
                           sqrt(epsilon_of(solver)) * fmin(own_goal, iteration->estimate));
  double norm = iteration->estimate * unit_of(solver);
  problem->left = norm;
  for (int64_t j = 0; j < most && !has_arrived(solver); j++) {
    double complex *h = buffer_extend(&problem->triangle, (size_t)(j + 1) * sizeof *h);
    problem->triangle.failed |= !buffer_extend(&problem->rows, sizeof(struct small_row));
    TRY(buffer_status(&problem->triangle));
    TRY(extend_basis(solver, j, h, &norm));
    const bool helps = rotate(problem, norm, epsilon_of(solver));
    iteration->estimate = cabs(problem->left) / unit_of(solver);
    iteration->shortfall = iteration->estimate / goal;
    TRY(watchdog_note(solver));
    if (!helps)
      break;
  }
  return SPMV_OK;
}

/* x += M^-1 V y, where y solves the small problem. P is zero at first. */
static spmv_status advance(spmv_solver *solver, struct least_squares *problem) {
  struct small_row *rows = (struct small_row *)problem->rows.data;
  void *change = solver->vectors[P];
  for (int64_t j = problem->size - 1; j >= 0; j--) {
    const double complex *h = column_of_triangle(problem, j), y = rows[j].right_side / h[j];
    for (int64_t i = 0; i < j; i++)
      rows[i].right_side -= h[i] * y;
    TRY(RUN(addition, NULL, PARTS(y), change, direction(solver, j)));
  }
  TRY(apply_diagonal(solver, &change));
  return RUN(addition, NULL, {1}, solver->vectors[X], change);
}

/* One cycle. If the last one left the true residual no smaller, so would every other. */
static spmv_status iterate_gmres(spmv_solver *solver) {
  const double residual = solver->iteration.estimate;
  /* Only rounding can make it rise, and incomplete factors can magnify that without bound. */
  if (residual > 1.01 * solver->iteration.at_restart && applies_preconditioner(solver))
    return give_up_with(
        solver, SPMV_BREAKDOWN,
        "a cycle has raised the residual to %.1e, so the preconditioner is unstable "
        "for this matrix; try %spreconditioner=auto",
        residual, dashes(solver));
  if (!(residual < solver->iteration.at_restart))
    return give_up_with(solver, SPMV_BREAKDOWN,
                        "a whole cycle has left the residual at %.1e. The matrix may be singular; "
                        "if it is not, raise %srestart or use a better preconditioner",
                        residual, dashes(solver));
  solver->iteration.at_restart = residual;
  struct least_squares problem = {0};
  const spmv_status ending = minimise(solver, &problem);
  const bool has_step =
      !ending || (ending == SPMV_ERROR_NO_CONVERGENCE && solver->outcome != SPMV_NOT_FINITE);
  const spmv_status status = has_step ? advance(solver, &problem) : SPMV_OK;
  buffer_free(&problem.triangle);
  buffer_free(&problem.rows);
  return status ? status : ending;
}

static spmv_status solve(spmv_solver *solver, void *b, void *x) {
  if (solver->preconditioner.inverse_diagonal)
    TRY(need_vector(solver, Z));
  return krylov_solve(solver, iterate_gmres, b, x);
}

const struct solver_method gmres_method = {"gmres", krylov_set_up_whole, solve,
                                           .update = krylov_update};
