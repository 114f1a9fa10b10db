#include "runtime/operators/sequence.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "codegen/model/ledger.h"
#include "matrix/convert.h"
#include "matrix/factors.h"
#include "matrix/reference.h"
#include "runtime/operators/sweep.h"
#include "runtime/plan/analysis.h"
#include "runtime/plan/payback.h"

#include <fenv.h>

struct sequence {
  struct linop base;
  struct options options;
  spmv_matrix *matrix; /* op(given) in CSR, with the latest values */
  struct problem problem;
  struct linop *sweeps[MOST_FACTORS];
  double shift;

  /* Sweeps take blocks from a second copy of their triangles, which is made when first wanted. */
  struct lock lock;
  atomic_bool takes_blocks;
};

static struct sequence *sequence_of(struct linop *self) { return (struct sequence *)self; }

struct planning {
  const struct problem *problem;
  struct factors *factors;
  bool wanted[MOST_FACTORS];
  struct linop *made[MOST_FACTORS];
};

static void plan_sweep(void *context, int64_t n, int thread) {
  struct planning *on = context;
  (void)thread;
  if (on->wanted[n] && !on->made[n])
    on->made[n] = sweep_create(on->problem, &on->factors->triangle[n]);
}

/* Scheduling a sweep is serial, so two are planned side by side, unless they need a compiler. A
 * worker's error is not passed back: what has failed is tried again by the caller. */
static spmv_status plan_sweeps(struct planning *planning) {
  const struct problem *problem = planning->problem;
  const int count = planning->factors->count;
  if (starts_prebuilt(problem->options) && !must_specialise(problem->options))
    parallel_for(
        count,
        (int)smaller(count, threads_for_pass(problem->threads, 2 * problem->matrix->entries)),
        plan_sweep, planning);
  for (int n = 0; n < count; n++) {
    plan_sweep(planning, n, 0);
    if (planning->wanted[n] && !planning->made[n])
      return spmv_last_status();
  }
  return SPMV_OK;
}

/* As with a product, values that have changed once are expected to change again. */
static spmv_status take_factors(struct sequence *sequence, struct factors *factors) {
  struct linop **sweeps = sequence->sweeps;
  struct planning planning = {&sequence->problem, factors};
  sequence->shift = factors->shift;
  for (int n = 0; n < factors->count; n++) {
    planning.wanted[n] = !sweeps[n] || !sweep_refill(sweeps[n], &factors->triangle[n]);
    if (sweeps[n] && planning.wanted[n])
      expect_changes(&sequence->options);
  }
  sequence->problem.wanted = sequence->options.wanted;
  const spmv_status status = plan_sweeps(&planning);
  for (int n = 0; n < factors->count; n++)
    if (planning.made[n]) {
      operator_free(sweeps[n]);
      sweeps[n] = planning.made[n];
    }
  return status;
}

static bool prepare_blocks(struct sequence *sequence, const struct factors *factors) {
  for (int n = 0; n < factors->count; n++)
    if (!sweep_prepare_blocks(sequence->sweeps[n], &factors->triangle[n]))
      return false;
  return true;
}

static spmv_status factor(struct sequence *sequence) {
  struct factors factors;
  TRY(check_assumptions(&sequence->problem));
  spmv_status status =
      factors_of(&factors, sequence->matrix, &sequence->options, sequence->problem.threads);
  if (!status)
    status = take_factors(sequence, &factors);
  sequence->takes_blocks = sequence->takes_blocks && !status && prepare_blocks(sequence, &factors);
  factors_free(&factors);
  return status;
}

static spmv_status set_up(struct sequence *sequence, const spmv_matrix *given) {
  const struct options *options = &sequence->options;
  if (options->memory == MEMORY_IN_PLACE)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "this inverse copies the matrix, which memory=in-place forbids");
  if (options->reorder == REORDER_ON)
    return FAIL(
        SPMV_ERROR_UNSUPPORTED,
        "this inverse is defined by the caller's own numbering, so it cannot have reorder=on");
  if (!(sequence->matrix = matrix_to_csr_on(given, options->op, options->values == VALUES_CHANGING,
                                            options->threads)))
    return SPMV_ERROR_MEMORY;
  TRY(pose_problem(&sequence->problem, sequence->matrix, options));
  return factor(sequence);
}

static struct linop *create(const spmv_matrix *given, const struct options *options,
                            struct linop *product) {
  struct sequence *sequence =
      operator_allocate_for(&sequence_kind, sizeof *sequence, given, options);
  (void)product;
  if (!sequence)
    return NULL;
  sequence->options = *options;
  return operator_unless(set_up(sequence, given), &sequence->base);
}

/* The factors must not depend on how the caller rounds. */
static bool takes_blocks(struct sequence *sequence) {
  if (sequence->takes_blocks)
    return true;
  fenv_t host;
  fegetenv(&host);
  fesetenv(FE_DFL_ENV);
  lock_acquire(&sequence->lock);
  if (!sequence->takes_blocks) {
    struct factors factors;
    sequence->takes_blocks =
        !factors_of(&factors, sequence->matrix, &sequence->options, sequence->problem.threads) &&
        prepare_blocks(sequence, &factors);
    factors_free(&factors);
  }
  lock_release(&sequence->lock);
  fesetenv(&host);
  return sequence->takes_blocks;
}

/* Solving vectors together saves about half of the time of each, and factoring again takes as long
 * as some tens of solves. Columns must be copied into rows and back, which pays only if there are
 * many of them, and many entries in a row. */
static struct arrangement arrange(struct linop *self, const struct request *request) {
  enum { FACTORING_SOLVES = 20, LEAST_COLUMNS = 8, LEAST_ROW_LENGTH = 16, MOST_COPIED = 16 };
  struct sequence *sequence = sequence_of(self);
  const spmv_matrix *A = sequence->matrix;
  const int64_t vectors = request->vectors;
  const bool by_rows = is_row_major(request),
             suits = by_rows ||
                     (vectors >= LEAST_COLUMNS && sequence->options.inverse != INVERSE_JACOBI &&
                      A->entries >= LEAST_ROW_LENGTH * A->rows);
  if (!suits || !affords(&sequence->problem, LONG_JOB, (double)vectors / 2, FACTORING_SOLVES) ||
      !takes_blocks(sequence))
    return (struct arrangement){SPMV_COLUMN_MAJOR, 1};
  return (struct arrangement){
      SPMV_ROW_MAJOR, by_rows ? vectors : divide_up(vectors, divide_up(vectors, MOST_COPIED))};
}

static spmv_status apply(struct linop *self, const struct request *request) {
  struct linop *const *sweeps = sequence_of(self)->sweeps;
  TRY(operator_apply(sweeps[0], request));
  for (int n = 1; n < MOST_FACTORS && sweeps[n]; n++)
    TRY(operator_apply(sweeps[n], &(struct request){{1},
                                                    .x = request->y,
                                                    request->y,
                                                    request->vectors,
                                                    request->ldy,
                                                    request->ldy,
                                                    request->order}));
  return SPMV_OK;
}

static spmv_status update(struct linop *self, const spmv_matrix *given) {
  struct sequence *sequence = sequence_of(self);
  TRY(matrix_follow(&sequence->matrix, given, sequence->options.op, true,
                    sequence->problem.threads));
  sequence->problem.matrix = sequence->matrix;
  return factor(sequence);
}

static void describe(struct linop *self, struct question *question) {
  const struct sequence *sequence = sequence_of(self);
  for (int n = 0; n < (is_total(question->fact) ? MOST_FACTORS : 1) && sequence->sweeps[n]; n++)
    sequence->sweeps[n]->kind->describe(sequence->sweeps[n], question);
  if (question->fact == FACT_REASON && sequence->shift > 0)
    buffer_print(&question->text,
                 "; ic0 shifted the diagonal by %g times itself, to keep the pivots positive",
                 sequence->shift);
}

static void release(struct linop *self) {
  for (int n = 0; n < MOST_FACTORS; n++)
    operator_free(sequence_of(self)->sweeps[n]);
  spmv_matrix_free(sequence_of(self)->matrix);
}

const struct operator_kind sequence_kind = {create,           .apply = apply, .arrange = arrange,
                                            .update = update, describe,       release};

spmv_status check_sweeps(struct linop *self, const void *x, double *error, int64_t *row) {
  const struct sequence *sequence = sequence_of(self);
  const int64_t bytes = vector_bytes(self->rows, self->type);
  struct claim allowance = {0};
  struct factors factors;
  spmv_status status =
      factors_of(&factors, sequence->matrix, &sequence->options, sequence->problem.threads);
  char *y = status ? NULL : allocate(MOST_FACTORS, (size_t)bytes);
  if (!status && !y)
    status = SPMV_ERROR_MEMORY;
  allow_for_options(&allowance, sequence->matrix,
                    &(struct options){.storage = sequence->options.storage});
  *error = 0;
  for (int n = 0; !status && n < factors.count && *error <= 1; x = y + bytes * n++) {
    status =
        operator_apply(sequence->sweeps[n], &(struct request){{1}, .x = x, .y = y + bytes * n});
    *error = fmax(
        *error, worst_residual(&factors.triangle[n], x, y + bytes * n, allowance.value_error, row));
  }
  free(y);
  factors_free(&factors);
  return status;
}
