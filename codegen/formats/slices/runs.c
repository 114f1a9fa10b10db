/* Finding entries that one load of x can serve. */
#include "codegen/formats/slices/slicer.h"

#include <stdlib.h>

/* Neighbouring slices favour the same kind of run, so both kinds are compared only this often. */
enum { ROWS_BETWEEN_COMPARISONS = 8 * SLICE_LANES };

/* The PACKING_WORK of merging one diagonal or column of a slice, of sorting one entry, and of
 * finding its run along a row. */
enum { WORK_TO_MERGE = 24, WORK_TO_SORT = 12, WORK_TO_FIND_ALONG = 6 };

/* A run's load must lie inside x, and its distance from the row must fit in its word. */
static bool is_usable(const struct slicer *slicer, const struct run *run, enum run_kind kind,
                      int row) {
  const struct packing *packing = slicer->packing;
  return run->fill >= slicer->slicing->fill &&
         llabs((int64_t)run->column - slicer->part->first_row - row) < RUN_REACH &&
         (kind == BROADCAST ||
          (run->column >= 0 && run->column <= packing->problem->matrix->cols - SLICE_LANES));
}

/* Puts each of the slice's lists in order of column, by Shell's sort. */
static void sort_lists(struct slicer *slicer, int row) {
  const int32_t *column = slicer->column;
  for (const uint16_t *begin = slicer->left_begin + row, *end = begin + SLICE_LANES; begin < end;
       begin++) {
    uint16_t *list = slicer->left + *begin;
    const int length = begin[1] - *begin;
    for (int gap = length; gap > 1;) {
      gap = gap < 16 ? 1 : gap / 3 | 1;
      for (int i = gap, j = 0; i < length; i++) {
        const uint16_t entry = list[i];
        for (j = i; j >= gap && column[list[j - gap]] > column[entry]; j -= gap)
          list[j] = list[j - gap];
        list[j] = entry;
      }
    }
    count_event(slicer, PACKING_WORK, WORK_TO_SORT * length);
  }
}

/* Gives each entry of the slice a key that those of one run share. Each lane's keys end with
 * INT32_MAX, which no column is. Returns whether they ascend. */
static bool write_keys(struct slicer *slicer, int row, enum run_kind kind) {
  const uint16_t *begin = slicer->left_begin + row;
  const int32_t *column = slicer->column;
  int32_t *restrict key = slicer->keys;
  int32_t falls = 0;
  for (int lane = 0; lane < SLICE_LANES; lane++) {
    for (int32_t i = begin[lane], last = 0; i < begin[lane + 1]; i++) {
      const int32_t next = column[slicer->left[i]];
      *key++ = next - (kind == DIAGONAL ? lane : 0);
      falls |= next - last;
      last = next;
    }
    *key++ = INT32_MAX;
  }
  return falls >= 0;
}

struct collection {
  enum run_kind kind;
  int runs, entries;
};

/* Merges the slice's lists, and leaves the usable runs of one kind in slicer->runs[kind]. For now a
 * run's entries are places in those lists. Which lanes are in a run cannot be predicted, so there
 * is no branch on it. */
static struct collection collect_runs(struct slicer *slicer, int row, enum run_kind kind) {
  const uint16_t *begin = slicer->left_begin + row;
  const int32_t *keys = slicer->keys;
  struct collection found = {kind};
  int lanes = 0;
  for (int lane = 0; lane < SLICE_LANES; lane++)
    lanes += begin[lane + 1] > begin[lane];
  if (lanes < slicer->slicing->fill)
    return found;
  if (!write_keys(slicer, row, kind)) {
    sort_lists(slicer, row);
    write_keys(slicer, row, kind);
  }
  ptrdiff_t place[SLICE_LANES];
  int merged = 0;
  for (int lane = 0; lane < SLICE_LANES; lane++)
    place[lane] = begin[lane] - *begin;
  for (struct run *run = slicer->runs[kind];; merged++) {
    unsigned mask = 0;
#define LESS_OF_TWO(lane) smaller(keys[place[lane] + (lane)], keys[place[(lane) + 1] + (lane) + 1])
    const int32_t least = (int32_t)smaller(smaller(LESS_OF_TWO(0), LESS_OF_TWO(2)),
                                           smaller(LESS_OF_TWO(4), LESS_OF_TWO(6)));
#undef LESS_OF_TWO
    if (least == INT32_MAX)
      break;
#pragma GCC unroll 8
    for (int lane = SLICE_LANES - 1; lane >= 0; lane--) {
      const bool joins = keys[place[lane] + lane] == least;
      run->entry[lane] = (uint16_t)place[lane];
      place[lane] += joins;
      mask = 2 * mask + joins;
    }
    run->column = least;
    run->mask = (uint8_t)mask;
    run->fill = (uint8_t)lanes_in(run->mask);
    if (is_usable(slicer, run, kind, row)) {
      found.entries += run++->fill;
      found.runs++;
    }
  }
  count_event(slicer, PACKING_WORK, WORK_TO_MERGE * merged);
  return found;
}

/* A run costs about as much as gathering two entries. */
static int saving_of(struct collection found) { return found.entries - 2 * found.runs; }

/* Gives the runs to the slice, and turns their places into entries. Returns how many are left. */
static int take_runs(struct slicer *slicer, struct slice *slice, struct collection found) {
  uint16_t *begin = slicer->left_begin + slice->row[0];
  const uint16_t *list = slicer->left + *begin;
  const int entries = begin[SLICE_LANES] - *begin;
  slice->runs[found.kind] = slicer->runs[found.kind];
  slice->run_count[found.kind] = found.runs;
  if (!found.runs)
    return entries;
  if (found.entries < entries)
    memset(slicer->taken, false, (size_t)entries);
  for (struct run *run = slicer->runs[found.kind], *end = run + found.runs; run < end; run++) {
    for (unsigned mask = found.entries < entries ? run->mask : 0; mask; mask &= mask - 1)
      slicer->taken[run->entry[__builtin_ctz(mask)]] = true;
    for (int lane = 0; lane < SLICE_LANES; lane++)
      run->entry[lane] = list[run->entry[lane]];
  }
  if (found.entries < entries)
    drop_taken(slicer, slice->row[0]);
  else
    drop_all(slicer, slice->row[0]);
  return entries - found.entries;
}

/* The kind that saves more goes first, and the other gets what it leaves. */
void find_runs_across(struct slicer *slicer, struct slice *slice) {
  const int row = slice->row[0],
            entries = slicer->row_begin[row + SLICE_LANES] - slicer->row_begin[row];
  const bool only_diagonals = slicer->slicing->only_diagonals,
             tries_both = row % ROWS_BETWEEN_COMPARISONS == 0;
  struct collection first = collect_runs(slicer, row, slicer->first_kind);
  /* Full runs save three quarters. Near that, the other kind cannot do much better. */
  if (!only_diagonals && tries_both && 10 * saving_of(first) < 7 * entries) {
    const struct collection other = collect_runs(slicer, row, !first.kind);
    first = saving_of(other) > saving_of(first) ? other : first;
    slicer->first_kind = first.kind;
  }
  if (take_runs(slicer, slice, first) < slicer->slicing->fill || only_diagonals ||
      !(tries_both || slicer->second_kind_helps))
    return;
  const struct collection second = collect_runs(slicer, row, !first.kind);
  slicer->second_kind_helps = second.runs || (slicer->second_kind_helps && !tries_both);
  take_runs(slicer, slice, second);
}

/* The entries from the first on whose columns ascend inside one load of x. */
static inline void find_run_along(const struct slicer *slicer, const uint16_t *entries, int count,
                                  struct run *run) {
  const int32_t *column = slicer->column;
  const int32_t first =
      (int32_t)smaller(column[*entries], slicer->packing->problem->matrix->cols - SLICE_LANES);
  unsigned mask = 0;
  int fill = 0;
  for (; fill < count; fill++) {
    const uint32_t lane = (uint32_t)column[entries[fill]] - (uint32_t)first;
    if (lane >= SLICE_LANES || mask >> lane)
      break;
    mask |= 1U << lane;
    run->entry[lane] = entries[fill];
  }
  run->column = first;
  run->mask = (uint8_t)mask;
  run->fill = (uint8_t)fill;
}

bool is_dense_along(const struct slicer *slicer, const uint16_t *entries, int count) {
  const int most_steps = count / (int)larger(slicer->slicing->fill, 3);
  int steps = 0;
  struct run run;
  for (int i = 0; i < count && steps <= most_steps; i += run.fill, steps++)
    find_run_along(slicer, entries + i, count - i, &run);
  return steps <= most_steps;
}

int find_runs_along(struct slicer *slicer, struct slice *slice, uint16_t *entries, int count) {
  int left = 0;
  count_event(slicer, PACKING_WORK, WORK_TO_FIND_ALONG * count);
  slice->runs[DIAGONAL] = slicer->runs[DIAGONAL];
  for (int i = 0; i < count;) {
    struct run *run = &slicer->runs[DIAGONAL][slice->run_count[DIAGONAL]];
    find_run_along(slicer, entries + i, count - i, run);
    if (run->fill > 1 && is_usable(slicer, run, DIAGONAL, slice->row[0])) {
      slice->run_count[DIAGONAL]++;
      i += run->fill;
    } else {
      entries[left++] = entries[i++];
    }
  }
  return left;
}
