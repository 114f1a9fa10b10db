#include "runtime/plan/preparation.h"

#include "base/error.h"
#include "codegen/formats/blocks.h"
#include "codegen/model/ledger.h"
#include "codegen/partition.h"
#include "matrix/reorder.h"
#include "matrix/sample.h"
#include "runtime/backends/backend.h"
#include "runtime/plan/option_validation.h"

#include <inttypes.h>

/* These are in nanoseconds on one core of Zen 3. The search for an ordering cannot be shared. */
static const double proof_of_entry = 10, search_of_entry = 2, search_of_row = 15, copy_of_entry = 6;

/* The share of the loads of x that still miss the first cache, and the second, once a mesh has been
 * reordered. */
static const double first_misses_left = 0.03, second_misses_left = 0.002;

/* These savings are predicted more roughly than a kernel's, so only this share of them is counted.
 */
static const double rough = 0.7;

/* The prices are those of a CPU, whose model is the one that has the built-in kernel to compare
 * with. */
static bool has_cost_model(const struct problem *problem) {
  return backend_of(problem->options)->has_built_in;
}

static bool could_mirror(const struct problem *problem) {
  return problem->matrix->rows == problem->matrix->cols && !is_complex(problem) &&
         has_cost_model(problem) && !problem->options->reproducible &&
         recipe_get(&problem->wanted, &mirror_parameter) != OFF;
}

bool worth_proving_symmetry(const struct problem *problem) {
  const spmv_matrix *A = problem->matrix;
  const int asked = recipe_get(&problem->wanted, &mirror_parameter);
  if (!could_mirror(problem))
    return false;
  /* Half of the values are saved, which matters only if they come from far away. */
  const double bytes = (double)A->entries * (double)value_size(A->flags),
               saving = streaming_seconds(problem, bytes) - streaming_seconds(problem, bytes / 2);
  return asked == ON ||
         (problem->profile->block && bytes > (double)problem->target.shared_cache / 4 &&
          affords(problem, USUAL_JOB, rough * saving,
                  set_up_seconds(&problem->target,
                                 1e-9 * proof_of_entry * (double)A->entries / problem->threads)));
}

int rows_of_node(const struct problem *problem) {
  const int asked = block_rows(&problem->wanted);
  const int found = (int)larger(problem->profile->block, 1);
  return asked && found % asked ? asked : found;
}

/* Symmetric blocks are stored twice if they join two parts, and few do once a mesh is reordered. */
static double seconds_saved_by_mirrors(const struct problem *problem) {
  enum { SAMPLES = 128 };
  const spmv_matrix *A = problem->matrix;
  if (!problem->profile->symmetric || !problem->profile->block || !could_mirror(problem) ||
      A->entries < SAMPLES)
    return 0;
  const int64_t span = mirrored_span(problem, problem->profile->block);
  int joining = 0;
  for (int s = 0; s < SAMPLES; s++) {
    const int64_t k = sample_position(A->entries, SAMPLES, s);
    joining += row_of_entry(A, k) / span != column_of(A, k) / span;
  }
  const double half = (double)A->entries * (double)value_size(A->flags) / 2;
  return fmax(0, streaming_seconds(problem, half * (1 + (double)joining / SAMPLES)) -
                     streaming_seconds(problem, half * 1.15));
}

/* Each product loses its misses in x, but gains a pass over x and one over y, whose loads miss
 * about as often as the product's did. The rows of a node share all of those misses. */
static double seconds_saved(const struct problem *problem) {
  const spmv_matrix *A = problem->matrix;
  const struct profile *profile = problem->profile;
  const double *price = core_of(&problem->target)->prices->of, side = rows_of_node(problem);
  /* A matrix that comes from memory keeps busy the buffers that a miss needs, which doubles its
   * cost. One that does not may push some of a small x out of the core's cache, at little cost. */
  const int64_t size = (int64_t)value_size(A->flags);
  const bool is_far = A->entries * size > problem->target.shared_cache / 4,
             is_small = !is_far && A->cols * size <= problem->target.core_cache;
  const double first = profile->first_cache.natural,
               second = is_small ? 0 : profile->core_cache.natural;
  const double gain = (is_far ? 2 : 1) * (double)A->entries *
                      (price[FIRST_MISS] * fmax(first - first_misses_left, 0) +
                       price[SECOND_MISS] * fmax(second - second_misses_left, 0)),
               miss = fmin(1, 2 * side * side * second) * price[SECOND_MISS] / side,
               loss = 2 * (double)A->rows * (price[PREPARED_ELEMENT] + miss);
  const double permuting = loss / problem->threads + 2 * price[HANDOVER] * (problem->threads > 1);
  return 1e-9 * (gain / problem->threads - (problem->options->renumbers_once ? 0 : permuting)) +
         seconds_saved_by_mirrors(problem);
}

static double seconds_to_reorder(const struct problem *problem) {
  const spmv_matrix *A = problem->matrix;
  const double side = rows_of_node(problem), entries = (double)A->entries;
  return set_up_seconds(&problem->target, 1e-9) *
         ((search_of_entry * entries / side + search_of_row * (double)A->rows) / side +
          copy_of_entry * entries / problem->threads);
}

spmv_status should_reorder(const struct problem *problem, bool *answer) {
  const spmv_matrix *A = problem->matrix;
  const struct options *options = problem->options;
  const bool possible = A->rows == A->cols && A->entries <= INT32_MAX;
  *answer = options->reorder == REORDER_ON;
  if (*answer && !possible)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "reorder=on needs a square matrix of fewer than 2^31 entries, and this one is "
                "%" PRId64 " x %" PRId64 " with %" PRId64,
                A->rows, A->cols, A->entries);
  /* Only a kernel in place can sum a very long row in its stored order, and the bits are the same.
   */
  if (options->reproducible && A->longest > MOST_PART_WORK)
    return *answer = false, SPMV_OK;
  /* A recipe that was asked for may rely on the caller's numbering, and a stencil always does. */
  if (options->reorder != REORDER_AUTO || !possible || !has_cost_model(problem) ||
      options->memory == MEMORY_IN_PLACE || asks_for_recipe(options) ||
      problem->profile->stencil.shapes || seconds_saved(problem) <= 0)
    return SPMV_OK;
  TRY(can_be_local(A, rows_of_node(problem), answer));
  *answer = *answer && affords(problem, USUAL_JOB, rough * seconds_saved(problem),
                               seconds_to_reorder(problem));
  return SPMV_OK;
}
