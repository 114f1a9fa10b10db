/* sliced: a SIMD lane for each row, and a gather for each step. Rows are sorted by length inside a
 * window, so that a slice needs little padding; a row much longer than its neighbours is summed
 * along its own length. Columns take 16 bits where they can. With two lanes:
 *
 *     a . b .     slice 1: rows 2 0    columns 0 0 | 1 2 | 3 -    values d a | e b | f 0
 *     . c . .     slice 2: rows 1 3    columns 1 2                values c g
 *     d e . f
 *     . . g .                                                                           */
#include "codegen/hot_columns.h"
#include "codegen/slices/slices.h"

#include <stdlib.h>

static spmv_status propose(const struct problem *problem, struct recipe recipe,
                           struct offer *offer) {
  /* Sorting a row's terms by the heat of their columns would change the order of its sum. */
  unsigned hot_first = problem->options->reproducible ? 0 : WITH_HOT_FIRST;
  return offer_slices(offer, problem, recipe, &(struct slicing){0}, hot_first, NULL);
}

static spmv_status pack(const struct problem *problem, const struct recipe *recipe,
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

static void emit(const struct problem *problem, const struct recipe *recipe,
                 struct buffer *source) {
  emit_slices(problem, recipe, false, source);
}

const struct strategy sliced_strategy = {
    "sliced", "slices of 8 rows of like length, gathering x", false, true, propose, pack, emit};
