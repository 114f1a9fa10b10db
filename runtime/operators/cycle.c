/* Each level is smoothed by the same Chebyshev polynomial before and after its correction. So the
 * cycle is Hermitian if the levels are and R is the adjoint of P, and CG can use it. Such a
 * polynomial diverges under convection, so an unsymmetric hierarchy gets the cycle of amg.h;
 * or, on a device with no sweeps, the first degree, which is damped Jacobi.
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
#include "multigrid/built.h"
#include "runtime/backends/passes.h"
#include "runtime/operators/amg.h"
#include "runtime/operators/product.h"
#include "runtime/operators/smoother.h"

enum { DEFAULT_DEGREE = 2 };

/* The ratio of the top eigenvalue to the least that is smoothed. The coarser levels deal with the
 * rest. With twice this, each is damped less, and a cycle on a grid takes more iterations. */
static double smoothed_range(int degree) { return 5.0 * degree; }

/* The last level has no P or R. If it has no smoother, `A` applies the inverse of its matrix. */
struct planned_level {
  struct linop *A, *P, *R;
  struct smoother smoother;
};

struct cycle {
  struct linop base;
  int count, degree;
  struct planned_level levels[MOST_LEVELS];
  struct options options; /* of the levels' products */

  /* These are for a hierarchy that the library builds. */
  struct linop *finest;
  bool shares;       /* `finest` is also someone else's, who updates it. */
  bool smooths_last; /* The last level is too large to invert. */
};

static struct cycle *cycle_of(struct linop *self) { return (struct cycle *)self; }
static const int32_t *ordering_of(struct linop *A) { return operator_numbering(A).ordering; }

static int64_t bytes_at(const struct planned_level *level) {
  return vector_bytes(level->A->rows, level->A->type);
}

/* Each level uses four vectors: two of its own, and the b and x of the next. */
static int64_t scratch_bytes(const struct cycle *cycle) {
  int64_t bytes = 0;
  for (int k = 0; k < cycle->count && cycle->levels[k].A; k++)
    bytes += 4 * bytes_at(&cycle->levels[k]);
  return bytes;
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
static spmv_status plan_below(struct cycle *cycle, const struct given_levels *given, int k,
                              double **scales) {
  struct planned_level *level = cycle->levels + k;
  const struct options *options = &cycle->options;
  const struct options plain = for_transfers(options);
  const int threads = usable_threads(options->threads);
  spmv_matrix *pair[2];
  spmv_status status = find_transfers(pair, given, k, options->op, options->threads);
  if (!status)
    status = coarsen_scales(scales, pair[0], pair[1]);
  if (!status)
    status = k + 2 == given->levels && !cycle->smooths_last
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
static spmv_status plan_levels(struct cycle *cycle, const struct given_levels *given) {
  struct planned_level *levels = cycle->levels;
  const struct options *options = &cycle->options;
  const int smoothed = given->levels - !cycle->smooths_last;
  if (!smoothed)
    return at_level(0, plan_last(levels, given->A[0], NULL, options));
  if (cycle->finest)
    levels->A = operator_retain(cycle->finest);
  else
    TRY(plan_for(&levels->A, matrix_retain(given->A[0]), options));
  double *scales = diagonal_sizes(levels->A->matrix, usable_threads(options->threads));
  spmv_status status = scales ? SPMV_OK : SPMV_ERROR_MEMORY;
  for (int k = 0; !status && k < smoothed; k++) {
    levels[k].smoother = (struct smoother){levels[k].A, cycle->base.workspace, cycle->degree,
                                           smoothed_range(cycle->degree), k > 0 || cycle->finest};
    status = at_level(k, smoother_fit(&levels[k].smoother, scales));
    if (!status && k + 1 < given->levels)
      status = at_level(k + 1, plan_below(cycle, given, k, &scales));
  }
  free(scales);
  return status;
}

static spmv_status plan_cycle(struct cycle *cycle, const struct given_levels *given,
                              bool unsymmetric) {
  cycle->count = given->levels;
  cycle->degree = cycle->options.degree ? (int)cycle->options.degree
                  : unsymmetric         ? 1
                                        : DEFAULT_DEGREE;
  const int64_t calls = cycle->options.calls;
  cycle->options.calls = smaller(stated_calls(&cycle->options), INT32_MAX) * 2 * cycle->degree;
  const spmv_status status = plan_levels(cycle, given);
  cycle->options.calls = calls;
  return status ? status : operator_reserve(&cycle->base, scratch_bytes(cycle));
}

static void free_levels(struct cycle *cycle) {
  for (struct planned_level *level = cycle->levels; level < cycle->levels + cycle->count; level++) {
    smoother_free(&level->smoother);
    operator_free(level->A);
    operator_free(level->P);
    operator_free(level->R);
    *level = (struct planned_level){0};
  }
}

/* Builds a hierarchy on the host, from the finest product's present values, and plans it. */
static spmv_status plan_aggregated(void *argument) {
  struct cycle *cycle = argument;
  struct built_levels built = {0};
  free_levels(cycle);
  spmv_status status = build_levels(&built, cycle->finest->matrix, (int)cycle->options.threads);
  cycle->smooths_last = built.smooths_last;
  if (!status)
    status = plan_cycle(cycle, &built.given, built.is_unsymmetric);
  built_levels_free(&built);
  return status;
}

/* ---- The cycle ---- */

/* x = the cycle's approximation to A^-1 b. */
/* NOLINTNEXTLINE(misc-no-recursion): it is as deep as the hierarchy */
static spmv_status descend(const struct planned_level *level, const void *b, void *x, char *scratch,
                           struct workspace *workspace) {
  const int64_t fine = bytes_at(level);
  if (!level->P)
    return level->smoother.A
               ? smooth(&level->smoother, b, (void *[]){x, scratch, scratch + fine}, true)
               : operator_apply(level->A,
                                &(struct request){{1}, .x = b, .y = x, .workspace = workspace});
  const int64_t coarse = bytes_at(level + 1);
  char *coarse_b = scratch + 2 * fine, *coarse_x = coarse_b + coarse;
  /* The second smoothing takes its guess from ring[turn], and leaves its result in x. So the first
   * is given the ring from there on, and leaves its own result in `guess`. */
  const int turn = level->smoother.degree % 3;
  void *const ring[5] = {x, scratch, scratch + fine, x, scratch};
  void *guess = ring[turn], *residual = ring[turn + 1];
  TRY(smooth(&level->smoother, b, ring + turn, true));
  TRY(operator_apply(
      level->A, &(struct request){{1},
                                  .x = guess,
                                  .y = residual,
                                  .epilogue = PASS(subtraction, level->A->rows, NULL, residual, b),
                                  workspace}));
  TRY(operator_apply(level->R,
                     &(struct request){{1}, .x = residual, .y = coarse_b, .workspace = workspace}));
  TRY(descend(level + 1, coarse_b, coarse_x, coarse_x + coarse, workspace));
  TRY(operator_apply(level->P,
                     &(struct request){{1}, {1}, coarse_x, guess, .workspace = workspace}));
  return smooth(&level->smoother, b, ring, false);
}

static spmv_status apply(struct linop *self, const struct request *request) {
  const struct cycle *cycle = cycle_of(self);
  struct lease *lease = NULL;
  TRY(scratch_take(&self->scratch, self->place, scratch_bytes(cycle), &lease));
  const spmv_status status =
      descend(cycle->levels, request->x, request->y, lease->memory, self->workspace);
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

static spmv_status update(struct linop *self, const spmv_matrix *given) {
  struct cycle *cycle = cycle_of(self);
  if (!cycle->shares)
    TRY(cycle->finest->kind->update(cycle->finest, given));
  return self->place.backend->within(self->place.device, plan_aggregated, cycle);
}

static void release(struct linop *self) {
  free_levels(cycle_of(self));
  operator_free(cycle_of(self)->finest);
}

/* ---- Making one ---- */

static struct cycle *open_cycle(const spmv_matrix *A, const struct options *options) {
  struct cycle *cycle = operator_allocate_for(&cycle_kind, sizeof *cycle, A, options);
  struct place place = {backend_of(options)};
  if (!cycle)
    return NULL;
  cycle->options = *options;
  spmv_status status = place.backend->open(options, &place.device);
  if (!status)
    status = operator_settle(&cycle->base, place, options);
  place.backend->close(place.device);
  return cycle_of(operator_unless(status, &cycle->base));
}

static struct linop *create(const spmv_matrix *given, const struct options *options,
                            struct linop *product) {
  if (options->memory == MEMORY_IN_PLACE)
    return operator_unless(
        FAIL(SPMV_ERROR_UNSUPPORTED, "multigrid copies the matrix, which memory=in-place forbids"),
        NULL);
  struct cycle *cycle = open_cycle(given, options);
  if (!cycle)
    return NULL;
  cycle->options = options_for_child(options);
  cycle->options.degree = options->degree;
  cycle->shares = product;
  cycle->finest = product ? operator_retain(product) : product_for_part(given, options);
  return operator_unless(cycle->finest ? plan_aggregated(cycle) : spmv_last_status(), &cycle->base);
}

const struct operator_kind cycle_kind = {create, true,     .apply = apply, .numbering = numbering,
                                         update, describe, release};

struct linop *cycle_create(const struct given_levels *hierarchy, const struct options *options) {
  if (options->inverse)
    return operator_unless(
        FAIL(SPMV_ERROR_ARGUMENT, "a multigrid cycle is an inverse already, so it takes no other"),
        NULL);
  if (check_given_levels(hierarchy))
    return NULL;
  const bool unsymmetric = !options->degree && is_unsymmetric(hierarchy, options->threads);
  if (unsymmetric && backend_of(options)->has_sweeps)
    return amg_over(hierarchy, options);
  struct cycle *cycle = open_cycle(hierarchy->A[0], options);
  return cycle ? operator_unless(plan_cycle(cycle, hierarchy, unsymmetric), &cycle->base) : NULL;
}
