/* Each level is smoothed by the same Chebyshev polynomial before and after its correction. So the
 * cycle is Hermitian if the levels are and R is the adjoint of P, and CG can use it. Such a
 * polynomial diverges under convection, so an unsymmetric hierarchy gets the cycle of amg.h.
 *
 * Each level is reordered if its own product finds that worth while. P and R are renumbered to
 * match, so vectors are permuted only on their way into and out of the finest level. */
#include "runtime/operators/cycle.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/threads.h"
#include "codegen/model/ledger.h"
#include "codegen/option_words.h"
#include "matrix/convert.h"
#include "matrix/pseudoinverse.h"
#include "matrix/reorder.h"
#include "runtime/backends/passes.h"
#include "runtime/operators/amg.h"
#include "runtime/operators/product.h"
#include "runtime/operators/smoother.h"

enum { DEFAULT_DEGREE = 2 };

/* The ratio of the top eigenvalue to the least that is smoothed. The coarser levels deal with the
 * rest. With twice this, each is damped less, and a cycle on a grid takes more iterations. */
static double smoothed_range(int degree) { return 5.0 * degree; }

/* The last level has only an A, which is the inverse of its matrix. */
struct planned_level {
  struct linop *A, *P, *R;
  struct smoother smoother;
};

struct cycle {
  struct linop base;
  int count, degree;
  struct planned_level levels[MOST_LEVELS];
};

static struct cycle *cycle_of(struct linop *self) { return (struct cycle *)self; }
static const int32_t *ordering_of(struct linop *A) { return operator_numbering(A).ordering; }

static spmv_status check_cycle_options(const struct options *options) {
  if (options->inverse)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "a multigrid cycle is an inverse already, so it takes no other");
  if (!backend_of(options)->has_sweeps)
    return FAIL(SPMV_ERROR_UNSUPPORTED, "a multigrid cycle has no kernels for device=cuda");
  return SPMV_OK;
}

/* ---- Planning ---- */

/* Takes over the caller's reference to M, which may be NULL after a failure. */
static spmv_status plan_for(struct linop **product, spmv_matrix *M, const struct options *options) {
  *product = M ? product_for_part(M, options) : NULL;
  spmv_matrix_free(M);
  const spmv_status cause = spmv_last_status();
  return *product ? SPMV_OK : cause ? cause : SPMV_ERROR_MEMORY;
}

/* The options for a matrix that is this library's own, and already has the numbering that it needs.
 */
static struct options for_transfers(const struct options *options) {
  struct options own = options_for_child(options);
  own.reorder = REORDER_OFF;
  return own;
}

static spmv_status plan_last(struct planned_level *level, const spmv_matrix *given,
                             const double *scales, const struct options *options) {
  struct options exact = for_transfers(options);
  exact.storage = STORAGE_EXACT;
  spmv_matrix *A = matrix_to_csr(given, options->op, false);
  const spmv_status status = plan_for(&level->A, A ? pseudoinverse(A, scales) : NULL, &exact);
  spmv_matrix_free(A);
  return status;
}

/* Plans the level below `level`, and the way there and back. */
static spmv_status plan_below(struct planned_level *level, const struct given_levels *given, int k,
                              const struct options *options, double **scales) {
  const struct options plain = for_transfers(options);
  const int threads = usable_threads(options->threads);
  spmv_matrix *pair[2];
  spmv_status status = find_transfers(pair, given, k, options->op, options->threads);
  if (!status)
    status = coarsen_scales(scales, pair[0], pair[1]);
  if (!status)
    status = k + 2 == given->levels
                 ? plan_last(level + 1, given->A[k + 1], *scales, options)
                 : plan_for(&level[1].A, matrix_retain(given->A[k + 1]), options);
  if (!status)
    status = plan_for(
        &level->P,
        matrix_renumbered(pair[0], ordering_of(level->A), ordering_of(level[1].A), threads),
        &plain);
  if (!status)
    status = plan_for(
        &level->R,
        matrix_renumbered(pair[1], ordering_of(level[1].A), ordering_of(level->A), threads),
        &plain);
  spmv_matrix_free(pair[0]);
  spmv_matrix_free(pair[1]);
  return status;
}

/* Aggregation leaves a row of zeros wherever an aggregate has fewer unknowns than modes. */
static spmv_status plan_levels(struct cycle *cycle, const struct given_levels *given,
                               const struct options *options) {
  struct planned_level *levels = cycle->levels;
  if (given->levels == 1)
    return at_level(0, plan_last(levels, given->A[0], NULL, options));
  TRY(plan_for(&levels->A, matrix_retain(given->A[0]), options));
  double *scales = diagonal_sizes(levels->A->matrix, usable_threads(options->threads));
  spmv_status status = scales ? SPMV_OK : SPMV_ERROR_MEMORY;
  for (int k = 0; !status && k + 1 < given->levels; k++) {
    status = at_level(k, smoother_set_up(&levels[k].smoother, levels[k].A, cycle->degree,
                                         smoothed_range(cycle->degree), k > 0));
    if (!status)
      status = at_level(k + 1, plan_below(levels + k, given, k, options, &scales));
  }
  free(scales);
  return status;
}

/* ---- The cycle ---- */

static int64_t bytes_at(const struct planned_level *level) {
  return vector_bytes(level->A->rows, level->A->type);
}

/* x = the cycle's approximation to A^-1 b. Each level uses four vectors of the scratch memory: two
 * of its own, and the b and x of the next. */
/* NOLINTNEXTLINE(misc-no-recursion): it is as deep as the hierarchy */
static spmv_status descend(const struct planned_level *level, const void *b, void *x,
                           char *scratch) {
  if (!level->P)
    return operator_apply(level->A, &(struct request){{1}, .x = b, .y = x});
  const int64_t fine = bytes_at(level), coarse = bytes_at(level + 1);
  char *coarse_b = scratch + 2 * fine, *coarse_x = coarse_b + coarse;
  /* The second smoothing takes its guess from ring[turn], and leaves its result in x. So the first
   * is given the ring from there on, and leaves its own result in `guess`. */
  const int turn = level->smoother.degree % 3;
  void *const ring[5] = {x, scratch, scratch + fine, x, scratch};
  void *guess = ring[turn], *residual = ring[turn + 1];
  TRY(smooth(&level->smoother, b, ring + turn, true));
  TRY(operator_apply(level->A, &(struct request){{1},
                                                 .x = guess,
                                                 .y = residual,
                                                 .epilogue = PASS(subtraction, level->A->rows, NULL,
                                                                  residual, b)}));
  TRY(operator_apply(level->R, &(struct request){{1}, .x = residual, .y = coarse_b}));
  TRY(descend(level + 1, coarse_b, coarse_x, coarse_x + coarse));
  TRY(operator_apply(level->P, &(struct request){{1}, {1}, coarse_x, guess}));
  return smooth(&level->smoother, b, ring, false);
}

static spmv_status apply(struct linop *self, const struct request *request) {
  const struct cycle *cycle = cycle_of(self);
  struct lease *lease = NULL;
  int64_t bytes = 0;
  for (int k = 0; k < cycle->count; k++)
    bytes += 4 * bytes_at(&cycle->levels[k]);
  TRY(scratch_take(&self->scratch, self->place, bytes, &lease));
  const spmv_status status = descend(cycle->levels, request->x, request->y, lease->memory);
  scratch_return(&self->scratch, self->place, lease);
  return status ? status : apply_alpha(self, request);
}

static struct numbering numbering(struct linop *self) {
  return (struct numbering){self, ordering_of(cycle_of(self)->levels->A)};
}

/* The finest level answers for all, except where their answers add up. */
static void describe(struct linop *self, struct question *question) {
  const struct cycle *cycle = cycle_of(self);
  int reordered = 0;
  for (const struct planned_level *level = cycle->levels; level < cycle->levels + cycle->count;
       level++) {
    struct linop *const parts[] = {level->A, level->P, level->R};
    for (int i = 0; i < COUNT_OF(parts); i++)
      if (parts[i] && (is_total(question->fact) || parts[i] == cycle->levels->A))
        parts[i]->kind->describe(parts[i], question);
    reordered += question->fact == FACT_REASON && level->A && ordering_of(level->A);
  }
  if (question->fact == FACT_REASON)
    buffer_print(&question->text,
                 "; the cycle has %d level%s, %d reordered, and a smoother of degree %d",
                 cycle->count, cycle->count == 1 ? "" : "s", reordered, cycle->degree);
}

static void release(struct linop *self) {
  struct cycle *cycle = cycle_of(self);
  for (struct planned_level *level = cycle->levels; level < cycle->levels + cycle->count; level++) {
    operator_free(level->A);
    operator_free(level->P);
    operator_free(level->R);
    free(level->smoother.inverse_diagonal);
  }
}

static const struct operator_kind cycle_kind = {
    .apply = apply, .numbering = numbering, .describe = describe, release};

struct linop *cycle_create(const struct given_levels *hierarchy, const struct options *options) {
  if (check_cycle_options(options) || check_given_levels(hierarchy))
    return NULL;
  if (!options->degree && is_unsymmetric(hierarchy, options->threads))
    return amg_over(hierarchy, options);
  struct cycle *cycle = operator_allocate_for(&cycle_kind, sizeof *cycle, hierarchy->A[0], options);
  if (!cycle)
    return NULL;
  cycle->count = hierarchy->levels;
  cycle->degree = options->degree ? (int)options->degree : DEFAULT_DEGREE;
  struct options own = *options;
  own.calls = smaller(stated_calls(options), INT32_MAX) * 2 * cycle->degree;
  return operator_unless(plan_levels(cycle, hierarchy, &own), &cycle->base);
}
