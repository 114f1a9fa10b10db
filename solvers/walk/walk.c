/* Random walk with restart: r = (1 - c) W r + c q, repeated until it settles. W is the transition
 * matrix. */
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "runtime/plan/option_validation.h"
#include "solvers/solver.h"
#include "solvers/walk/transition.h"
#include "solvers/walk/walk_passes.h"

#include <inttypes.h>

/* A batch of 16 walks has two cache lines of scores for each node. Wider batches gain little, and
 * every walk in one waits for the slowest. */
enum { WIDEST_BATCH = 16 };

/* The solver's state. It owns the first two; the vectors belong to the solver's workspace. */
struct walks {
  spmv_matrix *transition; /* W */
  int32_t *position;       /* of each node, in W's numbering */
  int64_t width, room;     /* the walks in a batch, and the most that the vectors can hold */
  void *scores[2], *nodes; /* this step's and the next's scores; the node where each restarts */
  void *chances;           /* of restarting at each node, if the caller has ever given weights */
};

/* Where some walks restart: at one node each, or by a weight for every node. */
struct restarts {
  const int64_t *nodes;
  const double *weights;
};

/* A step changes a walk's scores by at most 2, and each step multiplies that change by 1 - restart
 * or less. After this many steps, only rounding can keep a batch above the tolerance. */
static double steps_needed(const struct options *options) {
  return 2 + ceil((log(options->tolerance) - log(2 * WIDEST_BATCH)) / log1p(-options->restart));
}

/* The scores are within tolerance / restart of their limit, which this keeps to a millionth for as
 * long as rounding allows. */
static double default_tolerance(double restart) { return fmax(fmin(1e-8, 1e-6 * restart), 1e-13); }

/* A restart so small that it guarantees nothing in ten million steps leaves it to the graph to mix.
 * One that does that at all well has done so in ten thousand. */
static int64_t default_limit(const struct options *options) {
  const double needed = steps_needed(options);
  return needed > 1e7 ? 10000 : (int64_t)fmax(needed, 1000);
}

static spmv_status set_up(spmv_solver *solver) {
  const spmv_matrix *A = solver->matrix;
  struct walks *walks = solver->state = allocate_zeroed(1, sizeof *walks);
  if (!walks)
    return SPMV_ERROR_MEMORY;
  if (A->rows == 0 || A->rows == MOST_ROWS)
    return FAIL(SPMV_ERROR_MATRIX, "a graph needs 1 to %d nodes", MOST_ROWS - 1);
  if (solver->options.tolerance == 0)
    solver->options.tolerance = default_tolerance(solver->options.restart);
  if (!solver->options.iterations)
    solver->options.iterations = default_limit(&solver->options);
  if (!(walks->position = allocate(A->rows, sizeof *walks->position)))
    return SPMV_ERROR_MEMORY;
  walks->transition = transition_of(A, walks->position, solver->options.threads);
  return walks->transition ? SPMV_OK : spmv_last_status();
}

/* Makes the plan for a batch of this many walks. That is not done in set_up, because only a call
 * says how many walks there are. */
static spmv_status plan_for_width(spmv_solver *solver, int64_t width) {
  struct walks *walks = solver->state;
  struct options options = solver->options;
  if (walks->width == width)
    return SPMV_OK;
  options.vectors = width;
  options.reorder = REORDER_OFF; /* W has been renumbered already. */
  /* Only the SpMM kernel will run, so the matrix is not packed for SpMV. */
  if (width > 1 && solver->workspace.place.backend->has_built_in && !asks_for_recipe(&options))
    options.memory = MEMORY_IN_PLACE;
  /* A walk takes some tens of steps, each of which is worth several plain products. */
  if (options.calls <= 0)
    options.calls = 1000;
  walks->width = 0;
  TRY(solver_build(solver, walks->transition, &options));
  if (walks->room < width) {
    void **outgrown[] = {&walks->nodes, &walks->scores[0], &walks->scores[1], &walks->chances};
    for (int i = 0; i < COUNT_OF(outgrown); i++)
      vector_free(&solver->workspace, outgrown[i]);
    walks->room = 0;
    TRY(vector_allocate(&solver->workspace, 8 * width, &walks->nodes));
    for (int i = 0; i < 2; i++)
      TRY(vector_allocate(&solver->workspace, 8 * width * walks->transition->rows,
                          &walks->scores[i]));
    walks->room = width;
  }
  walks->width = width;
  return SPMV_OK;
}

/* Takes steps until the scores settle, and leaves them in scores[0]. */
static spmv_status settle(spmv_solver *solver, void *chances) {
  struct walks *walks = solver->state;
  struct workspace *workspace = &solver->workspace;
  const int64_t n = solver->matrix->rows, width = walks->width;
  const double restart = solver->options.restart;
  struct restarting on = {
      1, 1 / (double)n, n, width, walks->scores[0], walks->nodes, walks->scores[0], chances};
  struct sums change;
  const struct pass pass = {&restarting_code, &on, n, &change.re, width};
  TRY(workspace_run(workspace, PASS(zeroing, (n + 1) * width, NULL, on.now)));
  TRY(workspace_run(workspace, &pass));
  solver->earlier_iterations = spmv_solver_iterations(solver);
  if (!solver->history.size)
    TRY(note_residual(solver, 1, false));
  on.restart = restart;
  do {
    on.before = walks->scores[0];
    on.now = walks->scores[1];
    TRY(operator_apply(solver->A, &(struct request){{1 - restart},
                                                    {0},
                                                    on.before,
                                                    on.now,
                                                    width > 1 ? width : 0,
                                                    width,
                                                    width,
                                                    SPMV_ROW_MAJOR,
                                                    .on_device = true}));
    TRY(workspace_run(workspace, &pass));
    walks->scores[1] = walks->scores[0];
    walks->scores[0] = on.now;
    solver->residual.plain = change.size;
    TRY(note_residual(solver, change.size, change.size <= solver->options.tolerance));
  } while (change.size > solver->options.tolerance);
  return SPMV_OK;
}

static spmv_status explain_limit(spmv_solver *solver) {
  const struct options *options = &solver->options;
  if ((double)options->iterations >= steps_needed(options))
    return give_up_with(solver, SPMV_NOT_CONVERGED,
                        "rounding keeps the change in a step at %.1e, above the tolerance of %g; "
                        "use %stolerance=%.0e",
                        solver->residual.plain, options->tolerance, dashes(solver),
                        2 * solver->residual.plain);
  return give_up_with(solver, SPMV_NOT_CONVERGED,
                      "that is the limit. The change in a step is %.1e; use %siterations=%.0f, or "
                      "raise %srestart",
                      solver->residual.plain, dashes(solver), fmin(steps_needed(options), 1e18),
                      dashes(solver));
}

struct score_copy {
  double *scores;
  const double *result;
  int threads;
  const int32_t *position;
  int64_t nodes, queries, width;
};

static void copy_scores(void *context, int64_t begin, int64_t end, int thread) {
  const struct score_copy on = *(const struct score_copy *)context;
  (void)thread;
  for (int64_t i = begin; i < end; i++)
    for (int64_t q = 0; q < on.queries; q++)
      on.scores[q * on.nodes + i] = on.result[on.position[i] * on.width + q];
}

static spmv_status take_scores(void *result, void *context) {
  struct score_copy *copy = context;
  copy->result = result;
  parallel_ranges(copy->nodes, copy->threads, copy_scores, copy);
  return SPMV_OK;
}

/* Scales each query's weights to sum to 1, and lays them out as the scores are. Dividing by the
 * largest first keeps the sum in range. */
static spmv_status set_chances(spmv_solver *solver, int64_t queries, const double *weights) {
  struct walks *walks = solver->state;
  const int64_t n = solver->matrix->rows, width = walks->width;
  if (!walks->chances)
    TRY(vector_allocate(&solver->workspace, 8 * walks->room * n, &walks->chances));
  double *chances = allocate(n * width, sizeof *chances);
  if (!chances)
    return SPMV_ERROR_MEMORY;
  for (int64_t q = 0; q < width; q++) {
    const double *own = weights + q % queries * n;
    double largest = 0, total = 0;
    for (int64_t i = 0; i < n; i++)
      largest = own[i] > largest ? own[i] : largest;
    for (int64_t i = 0; i < n; i++)
      total += own[i] / largest;
    for (int64_t i = 0; i < n; i++)
      chances[walks->position[i] * width + q] = own[i] / largest / total;
  }
  const spmv_status status =
      vector_copy(&solver->workspace, walks->chances, chances, n * width, TO_DEVICE);
  free(chances);
  return status;
}

/* Writes the scores of one batch, even if they have not settled. */
static spmv_status rank_batch(spmv_solver *solver, int64_t queries, struct restarts restarts,
                              double *scores) {
  const struct walks *walks = solver->state;
  const int64_t n = solver->matrix->rows, width = walks->width;
  const int64_t *nodes = restarts.nodes;
  int64_t starts[WIDEST_BATCH];
  for (int64_t q = 0; q < width; q++)
    starts[q] = !nodes || nodes[q % queries] < 0 ? -1 : walks->position[nodes[q % queries]];
  TRY(vector_copy(&solver->workspace, walks->nodes, starts, width, TO_DEVICE));
  if (!nodes)
    TRY(set_chances(solver, queries, restarts.weights));
  const spmv_status ending = settle(solver, nodes ? NULL : walks->chances);
  if (ending && ending != SPMV_ERROR_NO_CONVERGENCE)
    return ending;
  TRY(vector_visit(&solver->workspace, walks->scores[0], n * width, TO_HOST, take_scores,
                   &(struct score_copy){scores, NULL,
                                        threads_for_pass(solver->workspace.threads, n * width),
                                        walks->position, n, queries, width}));
  return solver->outcome == SPMV_NOT_CONVERGED ? explain_limit(solver) : ending;
}

/* Runs the queries in batches of equal width. Those that a failure leaves unstarted get NaN. */
static spmv_status rank_all(spmv_solver *solver, int64_t queries, struct restarts all,
                            double *scores) {
  const int64_t n = solver->matrix->rows,
                width = divide_up(queries, divide_up(queries, WIDEST_BATCH));
  traps_mask(&solver->traps);
  spmv_status status = plan_for_width(solver, width);
  int64_t q = 0;
  for (; q < queries && !status; q += width)
    status = rank_batch(solver, smaller(width, queries - q),
                        all.nodes ? (struct restarts){all.nodes + q}
                                  : (struct restarts){NULL, all.weights + q * n},
                        scores + q * n);
  for (int64_t i = q * n; i < queries * n; i++)
    scores[i] = NAN;
  traps_restore(&solver->traps);
  if (!status)
    solver->outcome = SPMV_CONVERGED;
  return status;
}

static spmv_status start_ranking(spmv_solver *solver, bool has_arguments) {
  TRY(start_call(solver));
  if (solver->method != &walk_method)
    return FAIL(SPMV_ERROR_ARGUMENT, "spmv_rank needs a solver made with method=walk");
  return has_arguments ? SPMV_OK
                       : FAIL(SPMV_ERROR_ARGUMENT, "spmv_rank needs at least one query, its node "
                                                   "or weights, and room for its scores");
}

spmv_status spmv_rank(spmv_solver *solver, int64_t queries, const int64_t *nodes, double *scores) {
  TRY(start_ranking(solver, queries > 0 && nodes && scores));
  const int64_t n = solver->matrix->rows;
  for (int64_t q = 0; q < queries; q++)
    if (nodes[q] < -1 || nodes[q] >= n)
      return FAIL(SPMV_ERROR_ARGUMENT, "there is no node %" PRId64 "; the graph has 0..%" PRId64,
                  nodes[q], n - 1);
  return rank_all(solver, queries, (struct restarts){nodes}, scores);
}

spmv_status spmv_rank_personalized(spmv_solver *solver, int64_t queries, const double *weights,
                                   double *scores) {
  TRY(start_ranking(solver, queries > 0 && weights && scores));
  const int64_t n = solver->matrix->rows;
  for (int64_t q = 0; q < queries; q++) {
    bool any = false;
    for (int64_t i = 0; i < n; i++) {
      const double weight = weights[q * n + i];
      if (!isfinite(weight) || weight < 0)
        return FAIL(SPMV_ERROR_ARGUMENT,
                    "node %" PRId64 ", counting from 0, has the restart weight %g, which must be "
                    "finite and not negative",
                    i, weight);
      any |= weight > 0;
    }
    if (!any)
      return FAIL(SPMV_ERROR_ARGUMENT, "all the restart weights of query %" PRId64 " are zero", q);
  }
  return rank_all(solver, queries, (struct restarts){NULL, weights}, scores);
}

static void release(spmv_solver *solver) {
  struct walks *walks = solver->state;
  spmv_matrix_free(walks->transition);
  free(walks->position);
  free(walks);
}

const struct solver_method walk_method = {"walk", set_up, NULL, release};
