/* sliced: a SIMD lane for each row, and a gather for each step. Rows are sorted by length inside a
 * window, so that a slice needs little padding; a row much longer than its neighbours is summed
 * along its own length. Columns take 16 bits where they can. With two lanes:
 *
 *     a . b .     slice 1: rows 2 0    columns 0 0 | 1 2 | 3 -    values d a | e b | f 0
 *     . c . .     slice 2: rows 1 3    columns 1 2                values c g
 *     d e . f
 *     . . g .                                                                           */
#include "codegen/formats/hot_columns.h"
#include "codegen/formats/slices/slices.h"

#include <stdlib.h>

static spmv_status propose(const struct problem *problem, struct recipe recipe,
                           struct candidates *candidates) {
  /* Sorting a row's terms by the heat of their columns would change the order of its sum. */
  unsigned hot_first = problem->options->reproducible ? 0 : WITH_HOT_FIRST;
  return add_slices(candidates, problem, recipe, &(struct slicing){0}, hot_first, NULL);
}

static spmv_status pack_as_numbered(const struct problem *problem, const struct recipe *recipe,
                                    struct host_layout *layout) {
  struct slicing slicing = {0};
  int32_t *position = NULL;
  TRY(partition(layout, problem->matrix, slice_cut(problem)));
  if (recipe->columns == COLUMNS_HOT_FIRST)
    TRY(order_columns_by_use(layout, problem, &position));
  slicing.position = position;
  spmv_status status = pack_slices(layout, problem, recipe, &slicing);
  free(position);
  return status;
}

static spmv_status pack(const struct problem *problem, const struct recipe *recipe,
                        struct host_layout *layout) {
  const spmv_matrix *A = problem->matrix;
  if (recipe->columns != COLUMNS_HOT_FIRST || A->cols <= 4 * A->entries)
    return pack_as_numbered(problem, recipe, layout);
  const int32_t *kept = NULL;
  spmv_matrix *narrow = without_empty_columns(A, &kept);
  struct problem narrowed = *problem;
  narrowed.matrix = narrow;
  const spmv_status status =
      narrow ? pack_as_numbered(&narrowed, recipe, layout) : SPMV_ERROR_MEMORY;
  int32_t *order = (int32_t *)layout->view.array[ORDER].data;
  for (int64_t j = 0; !status && j < layout->view.prepared; j++)
    order[j] = kept[order[j]];
  layout->view.cols = A->cols;
  spmv_matrix_free(narrow);
  return status;
}

static void emit(const struct problem *problem, const struct recipe *recipe,
                 struct buffer *source) {
  emit_slices(problem, recipe, false, source);
}

const struct strategy sliced_strategy = {
    "sliced", "slices of 8 rows of like length, gathering x", false, true, propose, pack, emit};
