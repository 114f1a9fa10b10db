#include "runtime/operators/product.h"

#include "matrix/convert.h"
#include "runtime/operators/routes.h"
#include "runtime/plan/synchronous.h"
#include "runtime/plan/widths.h"

static struct product *product_of(struct linop *self) { return (struct product *)self; }

/* Under reproducible=yes, sums must not depend on how the layout is cut into parts. */
static spmv_status apply(struct linop *self, const struct request *request) {
  struct product *product = product_of(self);
  if (request->epilogue &&
      (!self->place.backend->fuses || (request->epilogue->sums && product->options.reproducible)))
    return operator_apply_apart(self, request);
  struct executor *executor = select_executor(&product->decision, &product->problem, request);
  return executor ? executor_run(executor, request) : SPMV_ERROR_MEMORY;
}

static struct arrangement arrange(struct linop *self, const struct request *request) {
  return choose_route(&product_of(self)->decision, &product_of(self)->problem, request);
}

static struct numbering numbering(struct linop *self) {
  return (struct numbering){self, executor_ordering(product_of(self)->decision.executors[0])};
}

/* A device that refills its layouts does so from the caller's numbering, and has kept that itself.
 */
static spmv_status update(struct linop *self, const spmv_matrix *given) {
  struct product *product = product_of(self);
  struct decision *decision = &product->decision;
  TRY(matrix_follow(&product->matrix, given, product->options.op, !self->place.backend->refill,
                    product->problem.threads));
  self->matrix = product->problem.matrix = product->matrix;
  widths_update(decision, &product->problem);
  TRY(check_assumptions(&product->problem));
  if (product->options.values == VALUES_FIXED)
    decision->fingerprint = (struct digest){0};
  for (int i = 0; i < OPERATION_COUNT; i++) {
    struct executor *executor = decision->executors[i];
    if (executor && !executor_update(executor, &product->problem))
      return SPMV_ERROR_UNSUPPORTED;
    if (executor)
      TRY(executor->backend->place_values(executor));
  }
  return SPMV_OK;
}

spmv_status product_refill(struct product *product, const void *values, void *stream) {
  for (int i = 0; i < OPERATION_COUNT; i++)
    if (product->decision.executors[i])
      TRY(product->base.place.backend->refill(product->decision.executors[i], values, stream));
  return SPMV_OK;
}

static void describe(struct linop *self, struct question *question) {
  decision_answer(&product_of(self)->decision, &product_of(self)->problem, question);
}

static void release(struct linop *self) {
  decision_free(&product_of(self)->decision);
  self->place.backend->close(self->place.device);
  spmv_matrix_free(product_of(self)->matrix);
}

const struct operator_kind product_kind = {
    .apply = apply, true, true, arrange, numbering, update, describe, release};

/* ---- Making one ---- */

static spmv_status check_in_place(const spmv_matrix *A, const struct options *options) {
  if (options->memory == MEMORY_IN_PLACE && !matrix_is_csr(A, options->op))
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "memory=in-place needs a whole matrix, stored by the rows of the product if a "
                "recipe or a GPU is asked for: CSR, or CSC with op=transpose");
  if (options->memory == MEMORY_IN_PLACE && !backend_of(options)->shares_memory &&
      (A->flags & (SPMV_DEVICE | SPMV_COPY)) != SPMV_DEVICE)
    return FAIL(SPMV_ERROR_UNSUPPORTED, "memory=in-place on a GPU needs arrays that are already "
                                        "there: SPMV_DEVICE, without SPMV_COPY");
  return SPMV_OK;
}

static spmv_status set_up(struct product *product, const spmv_matrix *given) {
  const struct options *options = &product->options;
  struct place *place = &product->base.place;
  TRY(check_runs_here(given, options));
  TRY(check_in_place(given, options));
  product->base.matrix = product->matrix =
      matrix_to_csr_on(given, options->op, options->values == VALUES_CHANGING, options->threads);
  if (!product->matrix)
    return SPMV_ERROR_MEMORY;
  TRY(pose_problem(&product->problem, product->matrix, options));
  TRY(check_assumptions(&product->problem));
  place->backend = backend_of(options);
  TRY(place->backend->open(options, &place->device));
  product->problem.device = place->device;
  return SPMV_OK;
}

struct product *product_open(const spmv_matrix *given, const struct options *options) {
  struct product *product = operator_allocate_for(&product_kind, sizeof *product, given, options);
  if (!product)
    return NULL;
  product->options = *options;
  return product_of(operator_unless(set_up(product, given), &product->base));
}

spmv_status product_decide(struct product *product, stopwatch *clock, bool *unfinished) {
  struct decision *decision = &product->decision;
  TRY(decide_synchronously(decision, &product->problem, clock, unfinished));
  log_decision(decision, &product->options);
  if (*unfinished || product->base.place.backend->enqueues)
    return SPMV_OK;
  struct executor *executor = decision->executors[0];
  product->base.threads = executor->choice.estimate.threads;
  product->base.governor = &executor->governor;
  if (executor_ordering(executor) && product->options.vectors > 1)
    choose_route(decision, &product->problem,
                 &(struct request){.vectors = product->options.vectors});
  return SPMV_OK;
}

struct linop *product_create(const spmv_matrix *given, const struct options *options,
                             struct ledger *ledger) {
  struct product *product = product_open(given, options);
  if (!product)
    return NULL;
  if (options->tune == TUNE_ONLINE)
    product->options.tune = TUNE_MODEL;
  product->problem.ledger = ledger;
  const spmv_status status = product_decide(product, backend_stopwatch, &(bool){false});
  product->problem.ledger = NULL;
  return operator_unless(status, &product->base);
}

struct linop *product_for_part(const spmv_matrix *given, const struct options *options) {
  struct options own = *options;
  own.inverse = own.degree = own.vectors = 0;
  own.renumbers_once = true;
  return product_create(given, &own, NULL);
}
