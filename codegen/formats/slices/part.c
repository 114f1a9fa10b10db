/* The first section of a part: its rows in order, 8 at a time. Each entry goes to the cheapest
 * place that will have it: a shape, a run, a gather in its own slice, or the window. */
#include "codegen/formats/slices/slicer.h"

static void load_part(struct slicer *slicer) {
  const struct part *part = slicer->part;
  const spmv_matrix *A = slicer->packing->problem->matrix;
  const int32_t *position = slicer->slicing->position,
                *column = columns_of_part(A, part, slicer->converted);
  const int entries = (int)(part->end_entry - part->first_entry);
  slicer->rows = part->end_row - part->first_row;
  slicer->left_begin[0] = 0;
  find_row_begins(slicer->row_begin, A, part);
  for (int k = 0; position && k < entries; k++)
    slicer->converted[k] = position[column[k]];
  slicer->column = position ? slicer->converted : column;
  find_column_range(slicer->column, A->cols > NARROW_SPAN ? entries : 0, &slicer->lowest,
                    &slicer->highest);
}

/* Where columns are numbered by use, a row's list begins with those that 16 bits can reach. */
static void put_hot_first(struct slicer *slicer, int row) {
  uint16_t *hot = slicer->left + slicer->left_begin[row], *cold = slicer->spare;
  for (int k = slicer->row_begin[row], end = slicer->row_begin[row + 1]; k < end; k++) {
    const bool is_hot = slicer->column[k] < NARROW_SPAN;
    *hot = *cold = (uint16_t)k;
    hot += is_hot;
    cold += !is_hot;
  }
  memcpy(hot, slicer->spare, (size_t)(cold - slicer->spare) * sizeof *cold);
}

/* Lists every entry of the slice that begins at `row`, in stored order. Under hot-first, those with
 * 16-bit columns come first. */
static void list_entries(struct slicer *slicer, int row) {
  const uint16_t first = slicer->row_begin[row], at = slicer->left_begin[row];
  const int count = slicer->row_begin[row + SLICE_LANES] - first;
  uint16_t *list = slicer->left + at;
  for (int lane = 1; lane <= SLICE_LANES; lane++)
    slicer->left_begin[row + lane] = (uint16_t)(slicer->row_begin[row + lane] - first + at);
  for (int i = 0; i < count; i += SLICE_LANES)
    for (int j = 0; j < SLICE_LANES; j++)
      list[i + j] = (uint16_t)(first + i + j);
  for (int lane = 0;
       slicer->slicing->position && slicer->highest >= NARROW_SPAN && lane < SLICE_LANES; lane++)
    put_hot_first(slicer, row + lane);
}

/* The loop runs over the whole slice, since one for each short row would often be mispredicted. */
void drop_taken(struct slicer *slicer, int row) {
  uint16_t *begin = slicer->left_begin + row, *list = slicer->left + *begin,
           *new_place = slicer->spare;
  const int count = begin[SLICE_LANES] - *begin;
  int kept = 0;
  for (int i = 0; i < count; i++) {
    new_place[i] = (uint16_t)kept;
    list[kept] = list[i];
    kept += !slicer->taken[i];
  }
  new_place[count] = (uint16_t)kept;
  for (int lane = 1; lane <= SLICE_LANES; lane++)
    begin[lane] = (uint16_t)(*begin + new_place[begin[lane] - *begin]);
}

/* Without runs, a part is sorted as a whole or not at all, which keeps its groups long. */
static bool needs_sorting(const struct slicer *slicer) {
  if (slicer->slicing->sorting != SORT_IF_IT_PAYS)
    return slicer->slicing->sorting == SORT_ALWAYS;
  return sorting_pays(slicer->row_begin, slicer->rows);
}

/* Moves the entries that are left into the slice, so that the window will not see them. */
static void gather_in_slice(struct slicer *slicer, struct slice *slice) {
  uint16_t *begin = slicer->left_begin + slice->row[0];
  for (int lane = 0; lane < SLICE_LANES; lane++)
    slice->lane[lane] = (struct lane){slicer->left + begin[lane], begin[lane + 1] - begin[lane]};
  drop_all(slicer, slice->row[0]);
}

static void write_rows(struct slicer *slicer) {
  const struct slicing *slicing = slicer->slicing;
  bool plain = !slicing->fill && !slicing->shaping, sorted = plain && needs_sorting(slicer);
  for (int row = 0; row < slicer->rows; row += SLICE_LANES) {
    count_event(slicer, SLICES, 1);
    struct slice slice = {GROUP_CONSECUTIVE, {(uint16_t)row}, .stride = 1};
    list_entries(slicer, row);
    if (slicing->shaping && write_on_shape(slicer, row))
      continue;
    if (slicing->fill)
      find_runs_across(slicer, &slice);
    if (plain
            ? !sorted
            : !slicing->lists_remainder && padding_of(slicer->left_begin + row) < TOLERATED_PADDING)
      gather_in_slice(slicer, &slice);
    write_slice(slicer, &slice);
  }
}

void slice_part(struct packing *packing, struct part *part) {
  struct slicer *slicer = packing->workspace;
  if (packing->parts_packed == 0)
    slicer->table.cleared = 0;
  slicer->packing = packing;
  slicer->slicing = packing->shared;
  slicer->part = part;
  slicer->group = (struct group){0};
  slicer->last_shape = 0;
  slicer->first_kind = DIAGONAL;
  load_part(slicer);
  if (part->fragment < 0)
    write_rows(slicer);
  else
    list_entries(slicer, 0);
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
