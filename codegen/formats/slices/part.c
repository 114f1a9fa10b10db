/* The first section of a part: its rows in order, 8 at a time. Each entry goes to the cheapest
 * place that will have it: a shape, a run, a gather in its own slice, or the window. */
#include "codegen/formats/slices/slicer.h"

/* Moving a slice's entries to the window costs about one more step, so it pays only to avoid more
 * padding than this. */
enum { TOLERATED_PADDING = 6 };

static void load_part(struct slicer *slicer) {
  const struct part *part = slicer->part;
  const spmv_matrix *A = slicer->packing->problem->matrix;
  const int32_t *position = slicer->slicing->position;
  int entries = (int)(part->end_entry - part->first_entry);
  slicer->rows = part->end_row - part->first_row;
  slicer->row_begin[0] = slicer->left_begin[0] = 0;
  for (int i = 1; i <= slicer->rows + SLICE_LANES; i++)
    slicer->row_begin[i] =
        (uint16_t)(i < slicer->rows ? row_begin(A, part->first_row + i) - part->first_entry
                                    : entries);
  const spmv_matrix view = {.flags = A->flags,
                            .columns = A->columns}; /* which no store can change */
  for (int64_t k = 0, first = part->first_entry; k < entries; k++)
    slicer->column[k] = (int32_t)column_of(&view, first + k);
  for (int k = 0; position && k < entries; k++)
    slicer->column[k] = position[slicer->column[k]];
  memset(slicer->taken, 0, (size_t)entries);
}

/* Lists the free entries of one row, in stored order; but where columns are numbered by use, those
 * within reach of 16 bits come first. */
static void list_left(struct slicer *slicer, int row) {
  int begin = slicer->row_begin[row], end = slicer->row_begin[row + 1],
      next = slicer->left_begin[row];
  bool hot_first = slicer->slicing->position;
  for (int k = begin; k < end; k++) {
    slicer->left[next] = (uint16_t)k;
    next += hot_first ? slicer->column[k] < NARROW_SPAN : !slicer->taken[k];
  }
  for (int k = begin; hot_first && k < end; k++) {
    slicer->left[next] = (uint16_t)k;
    next += slicer->column[k] >= NARROW_SPAN;
  }
  slicer->left_begin[row + 1] = (uint16_t)next;
}

/* The idle slots if the 8 rows whose lists start at begin[0..8] were one slice. */
static int padding_of(const uint16_t *begin) {
  int64_t longest = 0;
  for (int lane = 0; lane < SLICE_LANES; lane++)
    longest = larger(longest, begin[lane + 1] - begin[lane]);
  return (int)longest * SLICE_LANES - (begin[SLICE_LANES] - begin[0]);
}

/* Without runs, a part is sorted as a whole or not at all, which keeps its groups long. */
static bool needs_sorting(const struct slicer *slicer) {
  if (slicer->slicing->sorting != SORT_IF_IT_PAYS)
    return slicer->slicing->sorting == SORT_ALWAYS;
  int padding = 0;
  for (int row = 0; row < slicer->rows; row += SLICE_LANES)
    padding += padding_of(slicer->row_begin + row);
  return padding * SLICE_LANES > TOLERATED_PADDING * slicer->rows;
}

/* Moves the entries that are left into the slice, so that the window will not see them. */
static void gather_in_slice(struct slicer *slicer, struct slice *slice) {
  uint16_t *begin = slicer->left_begin + slice->row[0];
  for (int lane = 0; lane < SLICE_LANES; lane++)
    slice->lane[lane] = (struct lane){slicer->left + begin[lane], begin[lane + 1] - begin[lane]};
  for (int lane = 1; lane <= SLICE_LANES; lane++)
    begin[lane] = begin[0];
}

static void write_rows(struct slicer *slicer) {
  const struct slicing *slicing = slicer->slicing;
  bool plain = !slicing->fill && !slicing->shaping, sorted = plain && needs_sorting(slicer);
  for (int row = 0; row < slicer->rows; row += SLICE_LANES) {
    count_event(slicer, SLICES, 1);
    struct slice slice = {GROUP_CONSECUTIVE, {row}, .stride = 1};
    bool on_shape = slicing->shaping && write_on_shape(slicer, row);
    if (!on_shape && slicing->fill)
      find_runs_across(slicer, &slice);
    int first = slicer->row_begin[row];
    if (memchr(slicer->taken + first, false,
               (size_t)(slicer->row_begin[row + SLICE_LANES] - first)))
      for (int lane = 0; lane < SLICE_LANES; lane++)
        list_left(slicer, row + lane);
    else
      for (int lane = 1; lane <= SLICE_LANES; lane++)
        slicer->left_begin[row + lane] = slicer->left_begin[row];
    if (on_shape)
      continue;
    if (plain
            ? !sorted
            : !slicing->lists_remainder && padding_of(slicer->left_begin + row) < TOLERATED_PADDING)
      gather_in_slice(slicer, &slice);
    write_slice(slicer, &slice);
  }
}

void slice_part(struct packing *packing, struct part *part) {
  struct slicer *slicer = packing->workspace;
  slicer->packing = packing;
  slicer->slicing = packing->shared;
  slicer->part = part;
  slicer->group = (struct group){0};
  slicer->last_shape = 0;
  load_part(slicer);
  if (part->fragment < 0)
    write_rows(slicer);
  else
    list_left(slicer, 0);
  end_section(slicer);
  if (slicer->left_begin[slicer->rows] == 0)
    return;
  part->second_steps = (int32_t)((int64_t)packing->steps.size - part->steps_at);
  part->second_values = (int32_t)(packing->slot_count - part->values_at);
  if (slicer->slicing->lists_remainder) {
    write_list(slicer);
    return;
  }
  write_window(slicer);
  end_section(slicer);
}
