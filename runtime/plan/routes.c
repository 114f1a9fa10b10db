#include "runtime/plan/routes.h"

#include "runtime/plan/execute.h"
#include "runtime/plan/option_validation.h"
#include "runtime/plan/rearranged.h"

/* A panel is the vectors that a kernel is given at once. These are the most in a panel of columns,
 * and in one that is transposed into rows. */
enum { MOST_COLUMNS = 8, MOST_TRANSPOSED = 16 };

struct route {
  struct executor *executor;
  int64_t panel;
  bool copies;
  double seconds;
};

/* Each part is multiplied by all the columns of a panel while it is in the cache. That pays unless
 * the columns then push each other out, to save reading a layout that is no larger than they are.
 */
static struct route by_columns(const spmv_plan *plan, const struct request *request) {
  const struct problem *problem = &plan->problem;
  struct executor *executor = plan->decision.executors[OPERATION_SPMV];
  struct estimate one = executor->choice.estimate;
  if (executor_is_built_in(executor))
    one.seconds = fmax(one.seconds, plan->widths.built_in_seconds);
  const double vectors = (double)request->vectors,
               vector_bytes = (double)(problem->matrix->rows + problem->matrix->cols) *
                              (double)value_size(request->type);
  const bool by_rows = request->order == SPMV_ROW_MAJOR,
             shares = one.bytes > 3 * vector_bytes ||
                      MOST_COLUMNS * vector_bytes < (double)problem->target.core_cache;
  const int64_t panel = smaller(request->vectors, shares || by_rows ? MOST_COLUMNS : 1);
  const double saved = shares ? fmin(streaming_seconds(problem, one.bytes), one.seconds) / 2 : 0;
  const bool copies = by_rows || executor->layout.order;
  return (struct route){executor, panel, copies,
                        vectors * (one.seconds - saved * (1 - 1 / (double)panel)) +
                            (copies ? copying_seconds(problem, request->vectors, panel) : 0)};
}

static struct executor *spmm_for(spmv_plan *plan, int64_t width) {
  struct executor *planned = plan->decision.executors[OPERATION_SPMM];
  /* A planned product reads the matrix as it was given, which is slow if reordering has paid. */
  const int32_t *order = plan->decision.executors[OPERATION_SPMV]->layout.order;
  return planned && planned->vectors == width && !order
             ? planned
             : executor_for_width(&plan->widths, &plan->problem, order, width);
}

/* A wide X that is too large for the shared cache may fit in it a panel at a time. Copying the
 * panels costs little if each of their rows is then used many times. */
static bool is_better_in_panels(const spmv_plan *plan, const struct request *request) {
  enum { LEAST_USES = 24 };
  const spmv_matrix *A = plan->matrix;
  return request->vectors > MOST_TRANSPOSED && plan->options.memory != MEMORY_IN_PLACE &&
         A->entries > LEAST_USES * (A->rows + A->cols) &&
         A->cols * request->vectors * (int64_t)value_size(A->flags) >
             plan->problem.target.shared_cache / 2 &&
         !plan->options.vectors && !asks_for_recipe(&plan->options) &&
         strcmp(plan->decision.executors[OPERATION_SPMV]->choice.recipe.strategy, "bsr") != 0;
}

static struct route by_rows(spmv_plan *plan, const struct request *request) {
  const bool copies = request->order == SPMV_COLUMN_MAJOR || is_better_in_panels(plan, request) ||
                      plan->decision.executors[OPERATION_SPMV]->layout.order;
  const int64_t vectors = request->vectors,
                panel = copies ? divide_up(vectors, divide_up(vectors, MOST_TRANSPOSED)) : vectors;
  struct executor *executor = spmm_for(plan, panel);
  if (!executor)
    return (struct route){.seconds = INFINITY};
  const double priced_for =
      executor->vectors ? (double)executor->vectors : (double)smaller(panel, MOST_WIDTH);
  return (struct route){executor, panel, copies,
                        executor->choice.estimate.seconds * (double)vectors / priced_for +
                            (copies ? copying_seconds(&plan->problem, vectors, panel) : 0)};
}

/* A caller who has named a recipe, or ruled out copies, gets the kernel for the block's own order.
 */
static struct route choose_route(spmv_plan *plan, const struct request *request) {
  const struct options *options = &plan->options;
  if (asks_for_recipe(options) || options->jit == JIT_OFF || options->memory == MEMORY_IN_PLACE)
    return request->order == SPMV_ROW_MAJOR ? by_rows(plan, request) : by_columns(plan, request);
  const struct route rows = by_rows(plan, request), columns = by_columns(plan, request);
  return rows.seconds < columns.seconds || !rows.executor ? rows : columns;
}

spmv_status multiply_block(spmv_plan *plan, const struct request *request) {
  const struct route route = choose_route(plan, request);
  for (int64_t first = 0; first < request->vectors; first += route.panel) {
    const struct strided x = vectors_from(request, request->x, request->ldx, first),
                         y = vectors_from(request, request->y, request->ldy, first);
    const struct call call = {{request->alpha[0], request->alpha[1]},
                              {request->beta[0], request->beta[1]},
                              x.start,
                              y.start,
                              smaller(route.panel, request->vectors - first),
                              request->ldx,
                              request->ldy};
    /* The last panel may be narrower, and an SpMM kernel may be for one width only. */
    struct executor *executor = route.executor && route.executor->operation == OPERATION_SPMM
                                    ? spmm_for(plan, call.vectors)
                                    : route.executor;
    if (!executor)
      return SPMV_ERROR_MEMORY;
    TRY(route.copies || executor->layout.order ? run_rearranged(executor, &call, x, y, NULL)
                                               : executor_run(executor, &call, NULL, NULL));
  }
  return SPMV_OK;
}
