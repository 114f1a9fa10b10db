#include "runtime/operators/routes.h"

#include "runtime/plan/option_validation.h"
#include "runtime/plan/widths.h"

/* The most vectors that a kernel is given at once, as columns, and once copied into rows. */
enum { MOST_COLUMNS = 8, MOST_TRANSPOSED = 16 };

/* The model's prices were fitted to kernels for one vector. Beside those, a kernel for a block
 * takes about this share of its predicted time, since its loads of X are whole and independent. */
static const double block_kernel_share = 0.65;

struct route {
  struct arrangement arrangement;
  double seconds;
};

/* Each part is multiplied by all the columns of a batch while it is in the cache. That pays unless
 * the columns then push each other out, to save reading a layout that is no larger than they are.
 */
static struct route by_columns(struct decision *decision, const struct problem *problem,
                               const struct request *request) {
  struct executor *executor = decision->executors[OPERATION_SPMV];
  struct estimate one = executor->choice.estimate;
  if (executor_is_built_in(executor))
    one.seconds = fmax(one.seconds, decision->built_in_seconds);
  const double vectors = (double)request->vectors,
               vector_bytes = (double)(problem->matrix->rows + problem->matrix->cols) *
                              (double)value_size(problem->matrix->flags);
  const bool by_rows = request->order == SPMV_ROW_MAJOR,
             shares = one.bytes > 3 * vector_bytes ||
                      MOST_COLUMNS * vector_bytes < (double)problem->target.core_cache;
  const int64_t batch = smaller(request->vectors, shares || by_rows ? MOST_COLUMNS : 1);
  const double saved = shares ? fmin(streaming_seconds(problem, one.bytes), one.seconds) / 2 : 0;
  const bool copies = by_rows || executor->layout.ordering;
  return (struct route){{SPMV_COLUMN_MAJOR, batch},
                        vectors * (one.seconds - saved * (1 - 1 / (double)batch)) +
                            (copies ? copying_seconds(problem, request->vectors, batch) : 0)};
}

/* A wide X that is too large for the shared cache may fit in it a batch at a time. Copying the
 * batches costs little if each of their rows is then used many times. */
static bool is_better_in_batches(struct decision *decision, const struct problem *problem,
                                 const struct request *request) {
  enum { LEAST_USES = 24 };
  const spmv_matrix *A = problem->matrix;
  return request->vectors > MOST_TRANSPOSED && problem->options->memory != MEMORY_IN_PLACE &&
         A->entries > LEAST_USES * (A->rows + A->cols) &&
         A->cols * request->vectors * (int64_t)value_size(A->flags) >
             problem->target.shared_cache / 2 &&
         !problem->options->vectors && !asks_for_recipe(problem->options) &&
         strcmp(decision->executors[OPERATION_SPMV]->choice.recipe.strategy, "bsr") != 0;
}

static struct route by_rows(struct decision *decision, const struct problem *problem,
                            const struct request *request) {
  const bool copies = request->order == SPMV_COLUMN_MAJOR ||
                      is_better_in_batches(decision, problem, request) ||
                      decision->executors[OPERATION_SPMV]->layout.ordering;
  const int64_t vectors = request->vectors,
                batch = copies ? divide_up(vectors, divide_up(vectors, MOST_TRANSPOSED)) : vectors;
  struct executor *executor = executor_for_width(decision, problem, batch, false);
  if (!executor)
    return (struct route){{SPMV_ROW_MAJOR, batch, copies}, INFINITY};
  const double share = executor->borrows ? 1 : block_kernel_share;
  const double priced_for =
      executor->vectors ? (double)executor->vectors : (double)smaller(batch, MOST_WIDTH);
  return (struct route){{SPMV_ROW_MAJOR, batch, copies},
                        share * executor->choice.estimate.seconds * (double)vectors / priced_for +
                            (copies ? copying_seconds(problem, vectors, batch) : 0)};
}

/* Permuting a row-major block costs a miss for each row of X and of Y. It saves a miss for each
 * entry, but those are cheap while X stays in the shared cache, so only long rows then repay it. */
static bool is_better_unpermuted(const struct decision *decision, const struct problem *problem,
                                 const struct request *request) {
  enum { LEAST_REPAYING_LENGTH = 20 };
  const spmv_matrix *A = problem->matrix;
  return request->order == SPMV_ROW_MAJOR &&
         executor_ordering(decision->executors[OPERATION_SPMV]) &&
         problem->options->reorder == REORDER_AUTO && !problem->options->renumbers_once &&
         A->entries < LEAST_REPAYING_LENGTH * A->rows &&
         A->cols * request->vectors * (int64_t)value_size(A->flags) <
             problem->target.shared_cache / 4;
}

/* A caller who has named a recipe, or ruled out copies, gets the kernel for the block's own order.
 */
struct arrangement choose_route(struct decision *decision, const struct problem *problem,
                                const struct request *request) {
  const struct options *options = problem->options;
  if (asks_for_recipe(options) || options->jit == JIT_OFF || options->memory == MEMORY_IN_PLACE)
    return (request->order == SPMV_ROW_MAJOR ? by_rows : by_columns)(decision, problem, request)
        .arrangement;
  if (is_better_unpermuted(decision, problem, request) &&
      executor_for_width(decision, problem, request->vectors, true))
    return (struct arrangement){SPMV_ROW_MAJOR, request->vectors, .unpermuted = true};
  const struct route rows = by_rows(decision, problem, request),
                     columns = by_columns(decision, problem, request);
  return rows.seconds < columns.seconds || isinf(rows.seconds) ? rows.arrangement
                                                               : columns.arrangement;
}
