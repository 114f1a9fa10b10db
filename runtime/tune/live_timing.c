#include "runtime/tune/live_timing.h"

#include "base/error.h"
#include "runtime/operators/permutation.h"
#include "runtime/operators/wrappers.h"

/* Batches are short, since a slow challenger costs the caller's own time. */
static const struct paired_timing fresh_timing = {.batch_seconds = 2e-4, .batch_products = 16};

static struct live_timing *live_of(struct linop *self) { return (struct live_timing *)self; }

/* The champion may have given up threads to the compiler that made its challenger. It gets them
 * back, or else every challenger would win. */
void live_timing_challenge(struct live_timing *live, struct executor *challenger) {
  governor_restart(&live->product->decision.executors[0]->governor);
  executor_free(live->challenger);
  live->challenger = challenger;
  live->timing = fresh_timing;
}

struct executor *live_timing_end(struct live_timing *live) {
  struct executor *challenger = live->challenger;
  live->challenger = NULL;
  if (challenger && timing_is_over(&live->timing))
    return challenger;
  executor_free(challenger);
  return NULL;
}

/* ---- Timing a call ---- */

/* One executor as an operator, for one call. */
struct trial {
  struct linop base;
  struct executor *executor;
  const struct request *request;
  struct scratch *scratch;
};

static spmv_status run_executor(struct linop *self, const struct request *request) {
  return executor_run(((struct trial *)self)->executor, request);
}

static struct numbering numbering_of_executor(struct linop *self) {
  return (struct numbering){self, executor_ordering(((struct trial *)self)->executor)};
}

static spmv_status run_trial(void *argument) {
  struct trial *trial = argument;
  return apply_permuted(&trial->base, trial->request, trial->scratch);
}

static spmv_status keep_time(struct live_timing *live, const struct request *request) {
  static const struct operator_kind trial_kind = {
      .apply = run_executor, .adds = true, .numbering = numbering_of_executor};
  struct linop *self = &live->base;
  live->calls++;
  if (live->advance && !live->over)
    live->advance(live);
  if (!live_timing_is_busy(live) ||
      (is_row_major(request) && (request->ldx > 1 || request->ldy > 1)))
    return apply_permuted(&live->product->base, request, &self->scratch);
  struct trial trial = {
      {&trial_kind, self->place, self->type, self->rows, self->cols, .threads = self->threads},
      live->timing.challengers_turn ? live->challenger : live->product->decision.executors[0],
      request,
      &self->scratch};
  double seconds = 0;
  TRY(live->clock(trial.executor, run_trial, &trial, &seconds));
  timing_record(&live->timing, 1, seconds / (double)larger(request->vectors, 1));
  return SPMV_OK;
}

/* ---- The operator ---- */

static spmv_status apply(struct linop *self, const struct request *request) {
  struct live_timing *live = live_of(self);
  if (pthread_mutex_trylock(&live->timekeeper) != 0)
    return operator_apply(live->built_in, request);
  const spmv_status status = keep_time(live, request);
  pthread_mutex_unlock(&live->timekeeper);
  return status;
}

/* Until tuning is over, the numbering may change at any call. */
static struct numbering numbering(struct linop *self) {
  return atomic_load_explicit(&live_of(self)->over, memory_order_acquire)
             ? operator_numbering(&live_of(self)->product->base)
             : (struct numbering){self};
}

/* A tuner may still make a layout that relies on what it found of the old values. */
static bool is_misled(const struct live_timing *live) {
  const struct product *product = live->product;
  return live->has_seen_values &&
         (product->options.values == VALUES_FIXED ||
          (product->options.storage == STORAGE_FLOAT && !(product->base.type & SPMV_FLOAT) &&
           !fits_in_floats(product->matrix, 1)));
}

static spmv_status update(struct linop *self, const spmv_matrix *given) {
  struct live_timing *live = live_of(self);
  const spmv_status status = product_kind.update(&live->product->base, given);
  self->matrix = live->product->matrix;
  TRY(live->built_in->kind->update(live->built_in, self->matrix));
  TRY(status);
  const bool follows =
      !live->challenger || executor_update(live->challenger, &live->product->problem);
  return live->over || (follows && !is_misled(live)) ? SPMV_OK : SPMV_ERROR_UNSUPPORTED;
}

static void describe(struct linop *self, struct question *question) {
  product_kind.describe(&live_of(self)->product->base, question);
  if (question->fact == FACT_TUNERS)
    question->number += !live_of(self)->over;
}

static void release(struct linop *self) {
  struct live_timing *live = live_of(self);
  /* The mutex is held only in a child that was forked during a product. The state may then be half
   * changed, so it is not freed. */
  if (pthread_mutex_trylock(&live->timekeeper) != 0)
    return;
  pthread_mutex_unlock(&live->timekeeper);
  if (live->free_tuner)
    live->free_tuner(live->tuner);
  executor_free(live->challenger);
  operator_free(live->built_in);
  operator_free(&live->product->base);
}

static const struct operator_kind live_timing_kind = {
    .apply = apply, true, true, arrange_as_given, numbering, update, describe, release};

struct live_timing *live_timing_create(struct product *product, stopwatch *clock) {
  struct live_timing *live = operator_allocate(&live_timing_kind, sizeof *live, &product->base);
  if (!live)
    return live_of(operator_unless(SPMV_ERROR_MEMORY, &product->base));
  live->product = product;
  live->base.matrix = product->matrix;
  live->clock = clock;
  live->built_in = operator_for_host(
      product_create(product->matrix,
                     &(struct options){.threads = product->options.threads, .jit = JIT_OFF}, NULL));
  return live_of(operator_unless(live->built_in ? SPMV_OK : SPMV_ERROR_MEMORY, &live->base));
}
