#include "runtime/operators/sequence.h"

#include "base/error.h"
#include "base/memory.h"
#include "matrix/convert.h"
#include "matrix/factors.h"
#include "matrix/reference.h"
#include "runtime/operators/sweep.h"
#include "runtime/plan/analysis.h"

struct sequence {
  struct linop base;
  struct options options;
  spmv_matrix *matrix; /* op(given) in CSR, with the latest values */
  struct problem problem;
  struct linop *sweeps[MOST_FACTORS];
  double shift;
};

static struct sequence *sequence_of(struct linop *self) { return (struct sequence *)self; }

/* As with a product, values that have changed once are expected to change again. */
static spmv_status take_factors(struct sequence *sequence, struct factors *factors) {
  sequence->shift = factors->shift;
  for (int n = 0; n < factors->count; n++) {
    struct linop **sweep = &sequence->sweeps[n];
    if (*sweep && sweep_refill(*sweep, &factors->triangle[n]))
      continue;
    if (*sweep)
      expect_changes(&sequence->options);
    sequence->problem.wanted = sequence->options.wanted;
    struct linop *made = sweep_create(&sequence->problem, &factors->triangle[n]);
    if (!made)
      return spmv_last_status();
    operator_free(*sweep);
    *sweep = made;
  }
  return SPMV_OK;
}

static spmv_status factor(struct sequence *sequence) {
  struct factors factors;
  TRY(check_assumptions(&sequence->problem));
  spmv_status status =
      factors_of(&factors, sequence->matrix, &sequence->options, sequence->problem.threads);
  if (!status)
    status = take_factors(sequence, &factors);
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

static spmv_status apply(struct linop *self, const struct request *request) {
  struct linop *const *sweeps = sequence_of(self)->sweeps;
  TRY(operator_apply(sweeps[0], request));
  for (int n = 1; n < MOST_FACTORS && sweeps[n]; n++)
    TRY(operator_apply(sweeps[n], &(struct request){{1}, .x = request->y, .y = request->y}));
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

const struct operator_kind sequence_kind = {create, .apply = apply, .update = update, describe,
                                            release};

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
