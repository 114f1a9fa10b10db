/* The first section of a part: its rows in order, 8 at a time. Each entry goes to the cheapest
 * place that will have it: a shape, a run, a gather in its own slice, or the window. */
#include "codegen/formats/slices/slicer.h"

/* Moving a slice's entries to the window costs about one more step, so it pays only to avoid more
 * padding than this. */
enum { TOLERATED_PADDING = 6 };

/* Returns the part's columns in 32 bits and from zero, as the slicing numbers them. */
static const int32_t *load_columns(struct slicer *slicer, const spmv_matrix *A, int entries) {
  const int64_t first = slicer->part->first_entry;
  const int32_t *position = slicer->slicing->position;
  int32_t *restrict converted = slicer->converted;
  if (!position && !(A->flags & (SPMV_INDICES_64 | SPMV_ONE_BASED)))
    return (const int32_t *)A->columns + first;
  for (int k = 0; k < entries; k++)
    converted[k] = position ? position[column_of(A, first + k)] : (int32_t)column_of(A, first + k);
  return converted;
}

VECTORISED static void scan_columns(struct slicer *slicer, int entries) {
  const int32_t *column = slicer->column;
  uint16_t *restrict low_half = slicer->low_halves;
  int32_t low = INT32_MAX, high = 0;
  *low_half++ = 0;
  for (int k = 0; k < entries; k++) {
    low_half[k] = (uint16_t)column[k];
    low = column[k] < low ? column[k] : low;
    high = column[k] > high ? column[k] : high;
  }
  slicer->lowest = low;
  slicer->highest = high;
}

static void load_part(struct slicer *slicer) {
  const struct part part = *slicer->part;
  const spmv_matrix *A = slicer->packing->problem->matrix, view = arrays_of(A);
  const int entries = (int)(part.end_entry - part.first_entry),
            rows = slicer->rows = part.end_row - part.first_row;
  slicer->row_begin[0] = slicer->left_begin[0] = 0;
  for (int i = 1; i < rows; i++)
    slicer->row_begin[i] = (uint16_t)(row_begin(&view, part.first_row + i) - part.first_entry);
  for (int i = rows; i <= rows + SLICE_LANES; i++)
    slicer->row_begin[i] = (uint16_t)entries;
  slicer->column = load_columns(slicer, &view, entries);
  scan_columns(slicer, entries);
  if (slicer->slicing->pairs)
    mark_adjacent(slicer);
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

/* The entries are in stored order, except that under hot-first those with 16-bit columns lead. */
void list_entries(struct slicer *slicer, int row, int rows) {
  const uint16_t first = slicer->row_begin[row], at = slicer->left_begin[row];
  const int count = slicer->row_begin[row + rows] - first;
  lane_entries next;
  for (int i = row + 1; i <= row + rows; i += SLICE_LANES) {
    memcpy(&next, slicer->row_begin + i, sizeof next);
    next += (uint16_t)(at - first);
    memcpy(slicer->left_begin + i, &next, sizeof next);
  }
  next = (lane_entries){0, 1, 2, 3, 4, 5, 6, 7} + first;
  for (int i = 0; i < count; i += SLICE_LANES, next += SLICE_LANES)
    memcpy(slicer->left + at + i, &next, sizeof next);
  for (int i = 0; slicer->slicing->position && slicer->highest >= NARROW_SPAN && i < rows; i++)
    put_hot_first(slicer, row + i);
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

/* The idle slots if the 8 rows whose lists start at begin[0..8] were one slice. */
static int padding_of(const uint16_t *begin) {
  int longest = 0;
  for (int lane = 0; lane < SLICE_LANES; lane++)
    longest = (int)larger(longest, begin[lane + 1] - begin[lane]);
  return longest * SLICE_LANES - (begin[SLICE_LANES] - begin[0]);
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
  drop_all(slicer, slice->row[0]);
}

static void write_rows(struct slicer *slicer) {
  const struct slicing *slicing = slicer->slicing;
  const bool plain = !slicing->fill && !slicing->shaping;
  const int slices = (int)divide_up(slicer->rows, SLICE_LANES);
  count_event(slicer, SLICES, slices);
  if (plain && needs_sorting(slicer)) {
    list_entries(slicer, 0, slices * SLICE_LANES);
    join_group(slicer, &(struct group){.kind = GROUP_CONSECUTIVE}, slices);
    return;
  }
  for (int row = 0; row < slicer->rows; row += SLICE_LANES) {
    if (slicing->shaping && write_on_shape(slicer, row))
      continue;
    struct slice slice;
    start_slice(&slice, GROUP_CONSECUTIVE, row);
    list_entries(slicer, row, SLICE_LANES);
    if (slicing->fill)
      find_runs_across(slicer, &slice);
    if (plain ||
        (!slicing->lists_remainder && padding_of(slicer->left_begin + row) < TOLERATED_PADDING))
      gather_in_slice(slicer, &slice);
    else
      for (int lane = 0; lane < SLICE_LANES; lane++)
        slice.lane[lane] = (struct lane){slicer->left};
    write_slice(slicer, &slice);
  }
}

void slice_part(struct packing *packing, struct part *part) {
  struct slicer *slicer = packing->workspace;
  slicer->packing = packing;
  slicer->slicing = packing->shared;
  slicer->part = part;
  slicer->group = (struct group){0};
  slicer->group_slices = slicer->last_shape = slicer->last_entries = 0;
  slicer->first_kind = DIAGONAL;
  slicer->second_kind_helps = true;
  slicer->lists_are_stretches =
      !slicer->slicing->fill && !slicer->slicing->shaping && !slicer->slicing->position;
  load_part(slicer);
  if (part->fragment < 0)
    write_rows(slicer);
  else
    list_entries(slicer, 0, SLICE_LANES);
  end_section(slicer);
  if (slicer->left_begin[slicer->rows] == 0)
    return;
  part->second_steps = (int32_t)packing->steps.size;
  part->second_values = (int32_t)packing->slot_count;
  if (slicer->slicing->lists_remainder) {
    write_list(slicer);
    return;
  }
  write_window(slicer);
  end_section(slicer);
}
