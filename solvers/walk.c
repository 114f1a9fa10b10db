/* Random walk with restart: r = (1 - c) W r + c q, repeated until it settles.
 *
 * W is the graph's transpose, with each column scaled to sum to 1. It has one extra row, which sums
 * the scores of the nodes that have no way out, since those walks restart too. Nodes are renumbered
 * with the busiest first, so that most loads of r hit the cache. */
#include "base/memory.h"
#include "base/parallel.h"
#include "runtime/calls/calls.h"
#include "runtime/plan/ranking.h"
#include "solvers/solver.h"

#include <inttypes.h>

/* A batch of 16 walks has two cache lines of scores for each node. Wider batches gain little, and
 * every walk in one waits for the slowest. */
enum { WIDEST_BATCH = 16, DEGREE_CLASSES = 33 };

/* The solver's state. It owns the first two; the vectors belong to the solver's vector_ops. */
struct walks {
  spmv_matrix *transition; /* W */
  int32_t *position;       /* of each node, in W's numbering */
  int64_t width, room;     /* the walks in a batch, and the most that the vectors can hold */
  void *scores[2], *nodes; /* this step's and the next's scores; the node where each restarts */
};

/* Sums the weights that leave each node, and refuses any that is negative or not finite. */
static spmv_status add_weights(const spmv_matrix *A, double *totals) {
  for (int64_t i = 0; i < A->rows; i++) {
    double total = 0;
    for (int64_t k = row_begin(A, i), end = row_begin(A, i + 1); k < end; k++) {
      const double weight = ((const double *)A->values)[k];
      total += weight;
      if (!(weight >= 0 && isfinite(total)))
        return FAIL(SPMV_ERROR_MATRIX,
                    "the edge from node %" PRId64 " to node %" PRId64
                    ", counting from 1, has the %s weight %g",
                    i + 1, column_of(A, k) + 1, weight < 0 ? "negative" : "unusable", weight);
    }
    totals[i] = total;
  }
  return SPMV_OK;
}

static int class_of(const spmv_matrix *A, int64_t i) {
  return DEGREE_CLASSES - 1 -
         (int)smaller(bit_length((uint64_t)row_length(A, i)), DEGREE_CLASSES - 1);
}

/* Sorts the nodes by the power of two of their degree, largest first. */
static void order_nodes(const spmv_matrix *A, int32_t *position, int32_t *node) {
  int64_t next[DEGREE_CLASSES + 1] = {0};
  for (int64_t i = 0; i < A->rows; i++)
    next[class_of(A, i) + 1]++;
  for (int c = 0; c < DEGREE_CLASSES; c++)
    next[c + 1] += next[c];
  for (int64_t i = 0; i < A->rows; i++)
    node[position[i] = (int32_t)next[class_of(A, i)]++] = (int32_t)i;
}

/* Transposes rows first to last of the graph. Without W, it counts the entries of each row of W in
 * `next`. With W, it stores each entry where `next` says. Both arrays are written at scattered
 * places, so they are prefetched. */
static void sweep(const spmv_matrix *given, const double *totals, const int32_t *position,
                  int64_t first, int64_t last, int64_t *next, spmv_matrix *W) {
  enum { AHEAD = 16 };
  const spmv_matrix view = {.flags = given->flags,
                            .offsets = given->offsets,
                            .columns = given->columns},
                    *A = &view;
  const int64_t n = given->rows, far = given->entries - 2 * AHEAD;
  const double *weights = given->values;
  int32_t *columns = W ? (int32_t *)W->columns : NULL;
  double *values = W ? (double *)W->values : NULL;
  for (int64_t i = first; i < last; i++) {
    const bool stuck = totals[i] == 0;
    for (int64_t k = row_begin(A, i), end = stuck ? k + 1 : row_begin(A, i + 1); k < end; k++) {
      const int64_t at = next[stuck ? n : column_of(A, k)]++;
      if (k < far)
        __builtin_prefetch(next + column_of(A, k + 2 * AHEAD), 1);
      if (!W)
        continue;
      if (k < far) {
        __builtin_prefetch(columns + next[column_of(A, k + AHEAD)], 1);
        __builtin_prefetch(values + next[column_of(A, k + AHEAD)], 1);
      }
      columns[at] = position[i];
      values[at] = stuck ? 1 : weights[k] / totals[i];
    }
  }
}

struct sweeps {
  const spmv_matrix *graph;
  const double *totals;
  const int32_t *position;
  int64_t *next;
  spmv_matrix *transition; /* NULL while the entries are only counted */
};

static void sweep_half(void *context, int64_t half, int thread) {
  const struct sweeps *on = context;
  const spmv_matrix *A = on->graph;
  const int64_t middle = row_of_entry(A, A->entries / 2);
  (void)thread;
  sweep(A, on->totals, on->position, half ? middle : 0, half ? A->rows : middle,
        on->next + half * (A->rows + 1), on->transition);
}

/* The graph is always cut in two, so that the order within a row of W does not depend on the number
 * of threads. */
static spmv_status build_transition(spmv_solver *solver, const double *totals,
                                    const int32_t *node) {
  enum { SHARES = 2 };
  const spmv_matrix *A = solver->matrix;
  const int64_t n = A->rows;
  int64_t *next = allocate_zeroed(SHARES * (n + 1), sizeof *next), entries = 0;

  for (int64_t i = 0; i < n; i++)
    entries += totals[i] == 0 ? 1 : row_length(A, i);
  spmv_matrix *W = ((struct walks *)solver->state)->transition =
      next ? matrix_allocate(n + 1, n, entries, 0) : NULL;
  for (int placing = 0; W && placing < 2; placing++) {
    parallel_for(SHARES,
                 (int)smaller(SHARES, threads_for_pass(solver->settings.plan.threads, A->entries)),
                 sweep_half,
                 &(struct sweeps){A, totals, ((struct walks *)solver->state)->position, next,
                                  placing ? W : NULL});
    set_row_begin(W, 0, 0);
    for (int64_t row = 0, at = 0; !placing && row <= n; row++) {
      for (int share = 0; share < SHARES; share++) {
        int64_t *own = &next[share * (n + 1) + (row < n ? node[row] : n)];
        at += *own;
        *own = at - *own;
      }
      set_row_begin(W, row + 1, at);
    }
  }
  free(next);
  return W ? SPMV_OK : SPMV_ERROR_MEMORY;
}

/* A step changes a walk's scores by at most 2, and each step multiplies that change by 1 - restart
 * or less. After this many steps, only rounding can keep a batch above the tolerance. */
static double steps_needed(const struct settings *settings) {
  return 2 + ceil((log(settings->tolerance) - log(2 * WIDEST_BATCH)) / log1p(-settings->restart));
}

/* The upper end stops a tiny restart from running for ever, and its history from filling memory. */
static int64_t default_limit(const struct settings *settings) {
  return (int64_t)fmin(fmax(steps_needed(settings), 1000), 1e7);
}

static spmv_status set_up(spmv_solver *solver) {
  const spmv_matrix *A = solver->matrix;
  struct walks *walks = solver->state = allocate_zeroed(1, sizeof *walks);
  if (!walks)
    return SPMV_ERROR_MEMORY;
  if (A->rows == 0 || A->rows == MOST_ROWS)
    return FAIL(SPMV_ERROR_MATRIX, "a graph needs 1 to %d nodes", MOST_ROWS - 1);
  if (!solver->settings.iterations)
    solver->settings.iterations = default_limit(&solver->settings);
  double *totals = allocate(A->rows, sizeof *totals);
  int32_t *node = allocate(A->rows, sizeof *node);
  walks->position = allocate(A->rows, sizeof *walks->position);
  spmv_status status =
      totals && node && walks->position ? add_weights(A, totals) : SPMV_ERROR_MEMORY;
  if (!status) {
    order_nodes(A, walks->position, node);
    status = build_transition(solver, totals, node);
  }
  free(totals);
  free(node);
  return status;
}

/* Makes the plan for a batch of this many walks. That is not done in set_up, because only a call
 * says how many walks there are. */
static spmv_status plan_for_width(spmv_solver *solver, int64_t width) {
  struct walks *walks = solver->state;
  struct options options = solver->settings.plan;
  if (walks->width == width)
    return SPMV_OK;
  options.vectors = width;
  /* Only the SpMM kernel will run, so the matrix is not packed for SpMV. */
  if (width > 1 && solver->ops.backend->on_host && !asks_for_recipe(&options))
    options.memory = MEMORY_IN_PLACE;
  /* A walk takes some tens of steps, each of which is worth several plain products. */
  if (!options.calls)
    options.calls = 1000;
  walks->width = 0;
  spmv_plan_free(solver->plan);
  if (!(solver->plan = plan_create(walks->transition, &options)))
    return spmv_last_status();
  if (walks->room < width) {
    TRY(vector_allocate(&solver->ops, 8 * width, &walks->nodes));
    for (int i = 0; i < 2; i++)
      TRY(vector_allocate(&solver->ops, 8 * width * walks->transition->rows, &walks->scores[i]));
    walks->room = width;
  }
  walks->width = width;
  return SPMV_OK;
}

/* Takes steps until the scores settle, and leaves them in scores[0]. */
static spmv_status settle(spmv_solver *solver) {
  struct walks *walks = solver->state;
  struct vector_ops *ops = &solver->ops;
  const int64_t n = solver->matrix->rows, width = walks->width;
  const double restart = solver->settings.restart;
  struct vector_op op = {
      VECTOR_RESTART, n,    {1}, {1 / (double)n}, .r = walks->scores[0], .q = walks->scores[0],
      walks->nodes,   width};
  struct sums change = {.size = 1};
  TRY(vector_ops_run(ops, (struct vector_op){VECTOR_ZERO, (n + 1) * width, .x = op.r}, NULL));
  TRY(vector_ops_run(ops, op, NULL));
  solver->earlier_iterations = spmv_solver_iterations(solver);
  if (!solver->history.size)
    TRY(note_residual(solver, 1));
  do {
    op.q = walks->scores[0];
    op.r = walks->scores[1];
    op.alpha[0] = restart;
    TRY(plan_apply(solver->plan, &(struct request){0,
                                                   {1 - restart},
                                                   {0},
                                                   op.q,
                                                   op.r,
                                                   width > 1,
                                                   SPMV_ROW_MAJOR,
                                                   width,
                                                   width,
                                                   width,
                                                   .on_device = ops->device}));
    TRY(vector_ops_run(ops, op, &change));
    walks->scores[1] = walks->scores[0];
    walks->scores[0] = op.r;
    TRY(note_residual(solver, solver->residual = change.size));
  } while (change.size > solver->settings.tolerance);
  return SPMV_OK;
}

static spmv_status explain_limit(spmv_solver *solver) {
  const struct settings *settings = &solver->settings;
  if ((double)settings->iterations >= steps_needed(settings))
    return give_up_with(solver, SPMV_NOT_CONVERGED,
                        "rounding keeps the change in a step at %.1e, above the tolerance of %g; "
                        "use %stolerance=%.0e",
                        solver->residual, settings->tolerance, dashes(solver),
                        2 * solver->residual);
  return give_up_with(solver, SPMV_NOT_CONVERGED,
                      "that is the limit. The change in a step is %.1e; use %siterations=%.0f, or "
                      "raise %srestart",
                      solver->residual, dashes(solver), fmin(steps_needed(settings), 1e18),
                      dashes(solver));
}

struct score_copy {
  double *scores;
  const double *result;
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

/* Writes the scores of one batch, even if they have not settled. */
static spmv_status rank_batch(spmv_solver *solver, int64_t queries, const int64_t *nodes,
                              double *scores) {
  const struct walks *walks = solver->state;
  const int64_t n = solver->matrix->rows, width = walks->width;
  int64_t starts[WIDEST_BATCH];
  for (int64_t q = 0; q < width; q++)
    starts[q] = nodes[q % queries] < 0 ? -1 : walks->position[nodes[q % queries]];
  TRY(vector_copy(&solver->ops, walks->nodes, starts, width, TO_DEVICE));
  const spmv_status ending = settle(solver);
  if (ending && ending != SPMV_ERROR_NO_CONVERGENCE)
    return ending;
  double *result = solver->ops.device ? allocate(n * width, sizeof *result) : walks->scores[0];
  spmv_status status = !result ? SPMV_ERROR_MEMORY
                       : solver->ops.device
                           ? vector_copy(&solver->ops, result, walks->scores[0], n * width, TO_HOST)
                           : SPMV_OK;
  if (!status)
    parallel_ranges(n, threads_for_pass(solver->ops.threads, n * width), copy_scores,
                    &(struct score_copy){scores, result, walks->position, n, queries, width});
  if (solver->ops.device)
    free(result);
  TRY(status);
  return solver->outcome == SPMV_NOT_CONVERGED ? explain_limit(solver) : ending;
}

/* Runs the queries in batches of equal width. Those that a failure leaves unstarted get NaN. */
static spmv_status rank_all(spmv_solver *solver, int64_t queries, const int64_t *nodes,
                            double *scores) {
  const int64_t n = solver->matrix->rows,
                width = divide_up(queries, divide_up(queries, WIDEST_BATCH));
  spmv_status status = plan_for_width(solver, width);
  int64_t q = 0;
  for (; q < queries && !status; q += width)
    status = rank_batch(solver, smaller(width, queries - q), nodes + q, scores + q * n);
  for (int64_t i = q * n; i < queries * n; i++)
    scores[i] = NAN;
  return status;
}

spmv_status spmv_rank(spmv_solver *solver, int64_t queries, const int64_t *nodes, double *scores) {
  if (!solver)
    return FAIL(SPMV_ERROR_ARGUMENT, "the solver is NULL");
  start_call(solver);
  const int64_t n = solver->matrix->rows;
  if (solver->settings.method != &walk_method)
    return FAIL(SPMV_ERROR_ARGUMENT, "spmv_rank needs a solver made with method=walk");
  if (queries < 1 || !nodes || !scores)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "spmv_rank needs at least one query, its node, and room for its scores");
  for (int64_t q = 0; q < queries; q++)
    if (nodes[q] < -1 || nodes[q] >= n)
      return FAIL(SPMV_ERROR_ARGUMENT, "there is no node %" PRId64 "; the graph has 0..%" PRId64,
                  nodes[q], n - 1);
  traps_mask(&solver->traps);
  const spmv_status status = rank_all(solver, queries, nodes, scores);
  traps_restore(&solver->traps);
  if (!status)
    solver->outcome = SPMV_CONVERGED;
  return status;
}

static void release(spmv_solver *solver) {
  struct walks *walks = solver->state;
  spmv_matrix_free(walks->transition);
  free(walks->position);
  free(walks);
}

const struct solver_method walk_method = {"walk", set_up, NULL, release};
