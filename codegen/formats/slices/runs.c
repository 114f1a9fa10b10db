/* Finding entries that one load of x can serve. */
#include "codegen/formats/slices/slicer.h"

#include <stdlib.h>

/* Neighbouring slices favour the same kind of run, so both kinds are compared only this often. */
enum { ROWS_BETWEEN_COMPARISONS = 8 * SLICE_LANES };

/* The PACKING_WORK of sorting one entry into its run, and of taking it. */
enum { WORK_TO_SORT = 10 };

/* A run's load must lie inside x, and its distance from the row must fit in its word. */
static bool is_usable(const struct slicer *slicer, const struct run *run, enum run_kind kind,
                      int row) {
  const struct packing *packing = slicer->packing;
  return run->fill >= slicer->slicing->fill &&
         llabs((int64_t)run->column - slicer->part->first_row - row) < RUN_REACH &&
         (kind == BROADCAST ||
          (run->column >= 0 && run->column <= packing->problem->matrix->cols - SLICE_LANES));
}

/* Returns the number of bits in a hash. The table is kept sparse, since a probe is mispredicted. */
static int prepare_table(struct run_table *table, int entries) {
  const int bits = (int)clamp(bit_length((uint64_t)entries) + 2, 10, 16);
  if (table->cleared == 0 || table->next_number > INT32_MAX) {
    table->cleared = 0;
    table->next_number = 1;
  }
  if (table->cleared < 1 << bits) {
    memset(table->bucket + table->cleared, 0,
           (size_t)((1 << bits) - table->cleared) * sizeof *table->bucket);
    table->cleared = 1 << bits;
  }
  return bits;
}

/* Notes the lane of each place in the slice's lists. A short row takes one store and no loop. */
static void note_lanes(struct slicer *slicer, int row) {
  const uint16_t *begin = slicer->left_begin + row;
  for (int lane = 0; lane < SLICE_LANES; lane++) {
    uint8_t *at = slicer->lane_of + (begin[lane] - *begin);
    do
      memset(at, lane, 16);
    while ((at += 16) < slicer->lane_of + (begin[lane + 1] - *begin));
  }
}

/* Sorts the entries that a slice has left by diagonal or by column, into slicer->found, and
 * returns the number of runs. For now a run's entries are places in the slice's lists. Of an entry
 * that is repeated, the last copy is in the run. Whether an entry opens a run cannot be predicted,
 * so there is no branch on it. */
static int sort_into_runs(struct slicer *slicer, int row, enum run_kind kind) {
  const uint16_t *list = slicer->left + slicer->left_begin[row];
  const int entries = slicer->left_begin[row + SLICE_LANES] - slicer->left_begin[row],
            bits = prepare_table(&slicer->table, entries), slope = kind == DIAGONAL ? -1 : 0;
  const uint32_t first = slicer->table.next_number;
  const int32_t *columns = slicer->column;
  struct run_bucket *buckets = slicer->table.bucket;
  struct run *runs = slicer->found;
  uint32_t count = 0;
  for (int i = 0; i < entries; i++) {
    const int lane = slicer->lane_of[i];
    const int32_t column = columns[list[i]] - (lane & slope);
    uint32_t hash = (uint32_t)column * 0x9e3779b1U >> (32 - bits), id = 0, is_open = 0;
    for (;; hash = (hash + 1) & ((1U << bits) - 1)) {
      id = buckets[hash].number - first;
      is_open = -(uint32_t)(id < count);
      if (__builtin_expect(!((uint32_t)(buckets[hash].column ^ column) & is_open), 1))
        break;
    }
    id = (id & is_open) | (count & ~is_open);
    runs[count].mask = 0;
    count += 1 + is_open;
    buckets[hash] = (struct run_bucket){column, first + id};
    runs[id].column = column;
    runs[id].mask |= (uint8_t)(1 << lane);
    runs[id].entry[lane] = (uint16_t)i;
  }
  slicer->table.next_number += count;
  count_event(slicer, PACKING_WORK, WORK_TO_SORT * entries);
  return (int)count;
}

struct collection {
  enum run_kind kind;
  int runs, entries;
};

/* Leaves the usable runs of one kind in slicer->runs[kind], without taking their entries yet. */
static struct collection collect_runs(struct slicer *slicer, int row, enum run_kind kind) {
  struct collection found = {kind};
  struct run *runs = slicer->found;
  uint16_t *full_enough = slicer->spare;
  int candidates = 0;
  for (int i = 0, count = sort_into_runs(slicer, row, kind), least = slicer->slicing->fill;
       i < count; i++) {
    runs[i].fill = (uint8_t)lanes_in(runs[i].mask);
    full_enough[candidates] = (uint16_t)i;
    candidates += runs[i].fill >= least;
  }
  for (int i = 0; i < candidates; i++)
    if (is_usable(slicer, &runs[full_enough[i]], kind, row)) {
      slicer->runs[kind][found.runs++] = runs[full_enough[i]];
      found.entries += runs[full_enough[i]].fill;
    }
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
  memset(slicer->taken, false, (size_t)entries);
  for (struct run *run = slicer->runs[found.kind], *end = run + found.runs; run < end; run++) {
    const int mask = run->mask, stand_in = run->entry[__builtin_ctz(run->mask)];
    for (int lane = 0; lane < SLICE_LANES; lane++) {
      const int place = stand_in + ((run->entry[lane] - stand_in) & -(mask >> lane & 1));
      slicer->taken[place] = true;
      run->entry[lane] = list[place];
    }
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
  const bool only_diagonals = slicer->slicing->only_diagonals;
  note_lanes(slicer, row);
  struct collection first = collect_runs(slicer, row, slicer->first_kind);
  /* Full runs save three quarters. Near that, the other kind cannot do much better. */
  if (!only_diagonals && row % ROWS_BETWEEN_COMPARISONS == 0 &&
      10 * saving_of(first) < 7 * entries) {
    const struct collection other = collect_runs(slicer, row, !first.kind);
    first = saving_of(other) > saving_of(first) ? other : first;
    slicer->first_kind = first.kind;
  }
  if (take_runs(slicer, slice, first) < slicer->slicing->fill || only_diagonals)
    return;
  note_lanes(slicer, row);
  take_runs(slicer, slice, collect_runs(slicer, row, !first.kind));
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
