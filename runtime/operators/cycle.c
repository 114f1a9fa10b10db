/* Each level is smoothed by the same Chebyshev polynomial before and after its correction. So the
 * cycle is Hermitian if the levels are and R is the adjoint of P, and CG can use it.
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
#include "matrix/number.h"
#include "matrix/pseudoinverse.h"
#include "matrix/reorder.h"
#include "runtime/backends/passes.h"
#include "runtime/operators/product.h"
#include "runtime/operators/smoother.h"

#include <inttypes.h>

enum { MOST_LEVELS = 64, DEFAULT_DEGREE = 2 };

/* The last level is inverted as a dense matrix, which takes cubic time. */
enum { MOST_COARSEST_ROWS = 4096 };

/* The ratio of the top eigenvalue to the least that is smoothed. The coarser levels deal with the
 * rest. With twice this, each is damped less, and a cycle on a grid takes more iterations. */
static double smoothed_range(int degree) { return 5.0 * degree; }

/* The last level has only an A, which is the inverse of its matrix. */
struct level {
  struct linop *A, *P, *R;
  struct smoother smoother;
};

struct cycle {
  struct linop base;
  int count, degree;
  struct level levels[MOST_LEVELS];
};

static struct cycle *cycle_of(struct linop *self) { return (struct cycle *)self; }
static const int32_t *ordering_of(struct linop *A) { return operator_numbering(A).ordering; }

/* ---- Checking the hierarchy ---- */

static spmv_status check_matrix(const struct hierarchy *given, const spmv_matrix *const *list,
                                char name, int k, int64_t rows, int64_t cols) {
  const spmv_matrix *M = list[k];
  if ((M->flags & TYPE_FLAGS) != (given->A[0]->flags & TYPE_FLAGS))
    return FAIL(SPMV_ERROR_MATRIX, "at level %d, %c[%d] has %s values, but A[0] has %s", k, name, k,
                type_name(M->flags), type_name(given->A[0]->flags));
  if (M->rows != rows || M->cols != cols)
    return FAIL(SPMV_ERROR_MATRIX,
                "at level %d, %c[%d] is %" PRId64 " x %" PRId64 ", and must be %s%" PRId64
                " x %" PRId64 "%s",
                k, name, k, M->rows, M->cols, name == 'A' ? "square, such as " : "", rows, cols,
                name == 'A' ? "" : " to join that level with the next");
  return SPMV_OK;
}

static spmv_status check_hierarchy(const struct hierarchy *given) {
  const int last = given->levels - 1;
  if (last < 0 || last >= MOST_LEVELS)
    return FAIL(SPMV_ERROR_ARGUMENT, "a hierarchy has 1 to %d levels, not %d", MOST_LEVELS,
                given->levels);
  if (!given->A || (last > 0 && !given->P))
    return FAIL(SPMV_ERROR_ARGUMENT, "the array %c is NULL", given->A ? 'P' : 'A');
  for (int k = 0; k <= last; k++) {
    const int missing = !given->A[k]                           ? 'A'
                        : k < last && !given->P[k]             ? 'P'
                        : k < last && given->R && !given->R[k] ? 'R'
                                                               : 0;
    if (missing)
      return FAIL(SPMV_ERROR_ARGUMENT, "at level %d, %c[%d] is NULL", k, missing, k);
    TRY(check_matrix(given, given->A, 'A', k, given->A[k]->rows, given->A[k]->rows));
  }
  for (int k = 0; k < last; k++) {
    TRY(check_matrix(given, given->P, 'P', k, given->A[k]->rows, given->A[k + 1]->rows));
    if (given->R)
      TRY(check_matrix(given, given->R, 'R', k, given->A[k + 1]->rows, given->A[k]->rows));
  }
  if (given->A[last]->rows > MOST_COARSEST_ROWS)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "level %d is the last, and has %" PRId64
                " rows; at most %d can be solved directly, so add a coarser level",
                last, given->A[last]->rows, MOST_COARSEST_ROWS);
  return SPMV_OK;
}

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

/* Sets pair[0] and pair[1] to level k's P and R, which a transposed cycle exchanges. */
static spmv_status find_transfers(spmv_matrix *pair[2], const struct hierarchy *given, int k,
                                  int64_t op) {
  spmv_matrix *R =
      given->R ? matrix_retain(given->R[k]) : matrix_to_csr(given->P[k], OP_ADJOINT, false);
  pair[op != OP_NONE] = matrix_to_csr(given->P[k], op, false);
  pair[op == OP_NONE] = R ? matrix_to_csr(R, op, false) : NULL;
  spmv_matrix_free(R);
  return pair[0] && pair[1] ? SPMV_OK : SPMV_ERROR_MEMORY;
}

/* A coarse matrix is a sum of much larger terms, which cancel. The size of those terms, and not its
 * own, says which of its eigenvalues are only rounding error. This replaces each row's size with
 * those for the next level. */
static spmv_status coarsen_scales(double **scales, const spmv_matrix *P, const spmv_matrix *R) {
  double *coarse = allocate_zeroed(R->rows, sizeof *coarse);
  if (!coarse)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i < P->rows; i++)
    for (int64_t k = row_begin(P, i); k < row_begin(P, i + 1); k++) {
      const double size = magnitude_of(number_at(P->values, P->flags, k));
      coarse[column_of(P, k)] += size * size * (*scales)[i];
    }
  for (int64_t i = 0; i < R->rows; i++) {
    double sum = 0;
    for (int64_t k = row_begin(R, i); k < row_begin(R, i + 1); k++) {
      const double size = magnitude_of(number_at(R->values, R->flags, k));
      sum += size * size * (*scales)[column_of(R, k)];
    }
    coarse[i] = sqrt(coarse[i]) * sqrt(sum);
  }
  free(*scales);
  *scales = coarse;
  return SPMV_OK;
}

static spmv_status plan_last(struct level *level, const spmv_matrix *given, const double *scales,
                             const struct options *options) {
  struct options exact = for_transfers(options);
  exact.storage = STORAGE_EXACT;
  spmv_matrix *A = matrix_to_csr(given, options->op, false);
  const spmv_status status = plan_for(&level->A, A ? pseudoinverse(A, scales) : NULL, &exact);
  spmv_matrix_free(A);
  return status;
}

/* Plans the level below `level`, and the way there and back. */
static spmv_status plan_below(struct level *level, const struct hierarchy *given, int k,
                              const struct options *options, double **scales) {
  const struct options plain = for_transfers(options);
  const int threads = usable_threads(options->threads);
  spmv_matrix *pair[2];
  spmv_status status = find_transfers(pair, given, k, options->op);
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

static double *diagonal_sizes(const spmv_matrix *A, int threads) {
  void *diagonal = diagonal_of(A, threads);
  double *sizes = diagonal ? allocate(A->rows, sizeof *sizes) : NULL;
  for (int64_t i = 0; sizes && i < A->rows; i++)
    sizes[i] = magnitude_of(number_at(diagonal, A->flags, i));
  free(diagonal);
  return sizes;
}

static spmv_status at_level(int k, spmv_status status) {
  return status ? FAIL(status, "at level %d, %s", k, spmv_last_error()) : SPMV_OK;
}

/* Aggregation leaves a row of zeros wherever an aggregate has fewer unknowns than modes. */
static spmv_status plan_levels(struct cycle *cycle, const struct hierarchy *given,
                               const struct options *options) {
  struct level *levels = cycle->levels;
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

static int64_t bytes_at(const struct level *level) {
  return vector_bytes(level->A->rows, level->A->type);
}

/* x = the cycle's approximation to A^-1 b. Each level uses four vectors of the scratch memory: two
 * of its own, and the b and x of the next. */
/* NOLINTNEXTLINE(misc-no-recursion): it is as deep as the hierarchy */
static spmv_status descend(const struct level *level, const void *b, void *x, char *scratch) {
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
  for (const struct level *level = cycle->levels; level < cycle->levels + cycle->count; level++) {
    struct linop *const parts[] = {level->A, level->P, level->R};
    for (int i = 0; i < COUNT_OF(parts); i++)
      if (parts[i] && (is_total(question->fact) || parts[i] == cycle->levels->A))
        parts[i]->kind->describe(parts[i], question);
    reordered += question->fact == FACT_REASON && ordering_of(level->A);
  }
  if (question->fact == FACT_REASON)
    buffer_print(&question->text,
                 "; the cycle has %d level%s, %d reordered, and a smoother of degree %d",
                 cycle->count, cycle->count == 1 ? "" : "s", reordered, cycle->degree);
}

static void release(struct linop *self) {
  struct cycle *cycle = cycle_of(self);
  for (struct level *level = cycle->levels; level < cycle->levels + cycle->count; level++) {
    operator_free(level->A);
    operator_free(level->P);
    operator_free(level->R);
    free(level->smoother.inverse_diagonal);
  }
}

static const struct operator_kind cycle_kind = {
    .apply = apply, .numbering = numbering, .describe = describe, release};

struct linop *cycle_create(const struct hierarchy *hierarchy, const struct options *options) {
  struct cycle *cycle =
      check_cycle_options(options) || check_hierarchy(hierarchy)
          ? NULL
          : operator_allocate_for(&cycle_kind, sizeof *cycle, hierarchy->A[0], options);
  if (!cycle)
    return NULL;
  cycle->count = hierarchy->levels;
  cycle->degree = options->degree ? (int)options->degree : DEFAULT_DEGREE;
  struct options own = *options;
  own.calls = smaller(stated_calls(options), INT32_MAX) * 2 * cycle->degree;
  return operator_unless(plan_levels(cycle, hierarchy, &own), &cycle->base);
}
