#include "formulas/matrices.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/threads.h"
#include "matrix/convert.h"
#include "matrix/reorder.h"
#include "runtime/calls/plan.h"
#include "runtime/plan/analysis.h"
#include "runtime/plan/preparation.h"

/* The numbering decides how a reduction is rounded, so it must not depend on the real number of
 * threads. It is chosen as if there were this many. */
enum { NOMINAL_THREADS = 2 };

static bool is_used(const struct syntax *syntax, int side) {
  return syntax_uses(syntax, DO_PRODUCT, side) || syntax_uses(syntax, DO_REDUCE_ROW, side);
}

static bool shares_memory(const struct matrices *matrices) {
  return matrices->place.backend->shares_memory;
}

/* ---- The numbering ---- */

static spmv_status reorder_if_it_pays(struct matrices *matrices, const spmv_matrix *A) {
  struct options options = matrices->options;
  struct problem problem;
  struct profile profile;
  bool pays = false;
  options.renumbers_once = true;
  TRY(pose_problem(&problem, A, &options));
  TRY(profile_problem(&profile, &problem));
  const int threads = problem.threads;
  problem.threads = NOMINAL_THREADS;
  problem.profile = &profile;
  TRY(should_reorder(&problem, &pays));
  if (!pays)
    return SPMV_OK;
  spmv_matrix *reordered = matrix_reordered(A, rows_of_node(&problem), false, threads);
  if (reordered)
    matrices->ordering = allocate_copy(reordered->ordering, 2 * A->rows, sizeof(int32_t));
  matrices->reordered_length = A->rows;
  spmv_matrix_free(reordered);
  return matrices->ordering ? SPMV_OK : SPMV_ERROR_MEMORY;
}

static spmv_status choose_numbering(struct matrices *matrices) {
  const spmv_matrix *largest = NULL;
  for (int side = 0; side < 2 * matrices->syntax->matrix_count; side++) {
    const spmv_matrix *A = matrices->given[side / 2];
    if (A->rows == A->cols && is_used(matrices->syntax, side) &&
        A->entries > (largest ? largest->entries : 0))
      largest = A;
  }
  if (!largest || matrices->options.reorder == REORDER_OFF || !shares_memory(matrices))
    return SPMV_OK;
  spmv_matrix *csr = matrix_to_csr_on(largest, OP_NONE, false, matrices->options.threads);
  const spmv_status status = csr ? reorder_if_it_pays(matrices, csr) : SPMV_ERROR_MEMORY;
  spmv_matrix_free(csr);
  return status;
}

/* ---- The sides ---- */

static void free_entries(const struct matrices *matrices, struct side *side) {
  const void *const arrays[] = {side->entries.slices, side->entries.columns, side->entries.values};
  for (int a = 0; a < COUNT_OF(arrays); a++)
    if (arrays[a] && !shares_memory(matrices))
      matrices->place.backend->release(matrices->place.device, (void *)arrays[a]);
  side->entries = (struct entries){0};
  entry_layout_free(&side->layout);
}

/* Gives an array as the device can read it, or NULL on failure. */
static const void *placed(const struct matrices *matrices, const void *array, int64_t bytes,
                          spmv_status *status) {
  const struct place place = matrices->place;
  void *copy = NULL;
  if (shares_memory(matrices))
    return array;
  if (!*status && bytes && !(*status = place.backend->allocate(place.device, bytes, &copy)))
    *status = place.backend->copy(place.device, copy, array, bytes, TO_DEVICE);
  return copy;
}

static spmv_status make_entries(const struct matrices *matrices, struct side *side,
                                const spmv_matrix *A, int threads) {
  const struct entry_layout *layout = &side->layout;
  spmv_status status = SPMV_OK;
  free_entries(matrices, side);
  TRY(lay_out_entries(&side->layout, A, shares_memory(matrices), threads));
  side->entries.slices =
      placed(matrices, layout->slices.data, (int64_t)layout->slices.size, &status);
  side->entries.columns =
      placed(matrices, layout->columns, layout->slots * (int64_t)sizeof(int32_t), &status);
  side->entries.values =
      placed(matrices, layout->values, layout->slots * (int64_t)value_size(A->flags), &status);
  return status;
}

static spmv_status make_product(const struct matrices *matrices, struct side *side,
                                const spmv_matrix *A) {
  if (side->product)
    return operator_follow(&side->product, A, &side->options, backend_stopwatch);
  side->options = matrices->options;
  if (shares_memory(matrices))
    side->options.reorder = REORDER_OFF;
  side->product = operator_build(A, &side->options, NULL, backend_stopwatch);
  return side->product ? SPMV_OK : spmv_last_status();
}

/* Makes a side, or gives it the present values of its matrix. */
static spmv_status make_side(struct matrices *matrices, int s) {
  if (!is_used(matrices->syntax, s))
    return SPMV_OK;
  const spmv_matrix *given = matrices->given[s / 2];
  const int threads = threads_for_pass(matrices->options.threads, given->entries);
  spmv_matrix *csr = matrix_to_csr_on(given, s % 2 ? OP_TRANSPOSE : OP_NONE, false, threads);
  spmv_matrix *A = csr ? matrix_renumbered(csr, ordering_for(matrices, csr->rows),
                                           ordering_for(matrices, csr->cols), threads)
                       : NULL;
  spmv_matrix_free(csr);
  spmv_status status = A ? SPMV_OK : SPMV_ERROR_MEMORY;
  if (!status && syntax_uses(matrices->syntax, DO_PRODUCT, s))
    status = make_product(matrices, &matrices->sides[s], A);
  if (!status && syntax_uses(matrices->syntax, DO_REDUCE_ROW, s))
    status = make_entries(matrices, &matrices->sides[s], A, threads);
  spmv_matrix_free(A);
  return status;
}

/* ---- All of them ---- */

static spmv_status admit(struct matrices *matrices, int m, const spmv_matrix *A) {
  const identifier *names = matrices->syntax->matrices;
  if (!A)
    return record_missing_matrix(), SPMV_ERROR_ARGUMENT;
  if (m > 0 && (A->flags & TYPE_FLAGS) != matrices->type)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "a formula's matrices must have one type, but %s is %s and %s is %s", names[0],
                type_name(matrices->type), names[m], type_name(A->flags));
  matrices->type = A->flags & TYPE_FLAGS;
  matrices->given[m] = matrix_retain(A);
  return SPMV_OK;
}

spmv_status matrices_open(struct matrices *matrices, const spmv_matrix *const given[]) {
  const struct options *options = &matrices->options;
  if (options->op || options->inverse || options->vectors > 1)
    return FAIL(SPMV_ERROR_ARGUMENT, "a formula does not take the options op, inverse or vectors");
  for (int m = 0; m < matrices->syntax->matrix_count; m++)
    TRY(admit(matrices, m, given ? given[m] : NULL));
  TRY(check_runs_here(&(spmv_matrix){.flags = matrices->type}, options));
  matrices->place.backend = backend_of(options);
  TRY(matrices->place.backend->open(options, &matrices->place.device));
  TRY(choose_numbering(matrices));
  for (int s = 0; s < 2 * matrices->syntax->matrix_count; s++)
    TRY(make_side(matrices, s));
  return SPMV_OK;
}

/* A product may read the old values until it has the new ones, and holds them itself till then. */
spmv_status matrices_update(struct matrices *matrices, int m, spmv_matrix *given) {
  spmv_matrix_free(matrices->given[m]);
  matrices->given[m] = given;
  matrices->is_stale[m] = true;
  TRY(make_side(matrices, 2 * m));
  TRY(make_side(matrices, 2 * m + 1));
  matrices->is_stale[m] = false;
  return SPMV_OK;
}

void matrices_close(struct matrices *matrices) {
  for (int s = 0; s < MOST_SIDES; s++) {
    operator_free(matrices->sides[s].product);
    free_entries(matrices, &matrices->sides[s]);
  }
  for (int m = 0; m < MOST_MATRICES; m++)
    spmv_matrix_free(matrices->given[m]);
  if (matrices->place.backend)
    matrices->place.backend->close(matrices->place.device);
  free(matrices->ordering);
}
