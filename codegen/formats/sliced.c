/* sliced: a SIMD lane for each row, and a gather for each step. Rows are sorted by length inside a
 * part, so that a slice needs little padding; a row much longer than its neighbours is summed
 * along its own length. Columns take 16 bits where they can. With two lanes:
 *
 *     a . b .     slice 1: rows 2 0    columns 0 0 | 1 2 | 3 -    values d a | e b | f 0
 *     . c . .     slice 2: rows 1 3    columns 1 2                values c g
 *     d e . f
 *     . . g .                                                                           */
#include "codegen/formats/hot_columns.h"
#include "codegen/formats/slices/block.h"
#include "codegen/formats/slices/slices.h"
#include "codegen/formats/sweeps/sweeps.h"

#include <stdlib.h>

enum { COLUMNS_NATURAL = 1, COLUMNS_HOT_FIRST };
static struct parameter columns_parameter = {{"columns", OPTION_WORD, "auto|natural|hot-first",
                                              .help = "hot-first copies x into order of use"},
                                             .position = 80,
                                             .first_is_off = true};

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  struct slicing slicing = {0};
  if (refuses_slices(candidates, problem))
    return SPMV_OK;
  TRY(sample_with_pairs(&candidate, problem, &slicing));
  /* Sorting a row's terms by the use of their columns would change the order of its sum. */
  const int last = problem->options->reproducible ? COLUMNS_NATURAL : COLUMNS_HOT_FIRST;
  for (int columns = COLUMNS_NATURAL; columns <= last; columns++) {
    recipe_set(&candidate.recipe, &columns_parameter, columns);
    candidate.tally.reorders_x = columns == COLUMNS_HOT_FIRST;
    add_slices(candidates, problem, candidate, &slicing);
  }
  return SPMV_OK;
}

static spmv_status pack_as_numbered(const struct problem *problem, const struct candidate *choice,
                                    struct host_layout *layout) {
  struct slicing slicing = slicing_of(&choice->recipe);
  int32_t *position = NULL;
  TRY(partition(layout, problem->matrix, slice_cut(problem)));
  if (choice->tally.reorders_x)
    TRY(order_columns_by_use(layout, problem, &position));
  slicing.position = position;
  spmv_status status = pack_slices(layout, problem, choice, &slicing);
  free(position);
  return status;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  const spmv_matrix *A = problem->matrix;
  if (!choice->tally.reorders_x || A->cols <= 4 * A->entries)
    return pack_as_numbered(problem, choice, layout);
  const int32_t *kept = NULL;
  spmv_matrix *narrow = without_empty_columns(A, &kept);
  struct problem narrowed = *problem;
  narrowed.matrix = narrow;
  const spmv_status status =
      narrow ? pack_as_numbered(&narrowed, choice, layout) : SPMV_ERROR_MEMORY;
  int32_t *ordering = (int32_t *)layout->view.array[ORDERING].data;
  for (int64_t j = 0; !status && j < layout->view.prepared; j++)
    ordering[j] = kept[ordering[j]];
  layout->view.cols = A->cols;
  spmv_matrix_free(narrow);
  return status;
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  const struct slicing slicing = slicing_of(&choice->recipe);
  describe_slices(kernel, problem, choice, &slicing);
}

const struct strategy sliced_strategy = {
    "sliced",
    "slices of 8 rows of like length, gathering x",
    {[OPERATION_SPMV] = {propose, pack, describe},
     [OPERATION_SPMM] = {.describe = describe_sliced_block, prebuild_sliced_block},
     [OPERATION_TRSV] = {propose_wavefronts, pack_wavefronts, describe_wavefronts,
                         prebuild_sweeps}},
    {&columns_parameter, &pairs_parameter, SLICE_PARAMETERS},
    .reproducible = true};
