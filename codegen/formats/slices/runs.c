/* Finding entries that one load of x can serve. */
#include "codegen/formats/slices/slicer.h"

#include <stdlib.h>

enum { DIAGONAL, BROADCAST };

static void add_to_run(struct run *run, int lane, int entry) {
  run->mask |= (uint8_t)(1 << lane);
  run->fill++;
  run->entry[lane] = (uint16_t)entry;
}

/* A run's load must lie inside x, and its distance from the row must fit in its word. */
static bool is_usable(const struct slicer *slicer, const struct run *run, int kind, int row) {
  const struct packing *packing = slicer->packing;
  return run->fill >= slicer->slicing->fill &&
         llabs((int64_t)run->column - slicer->part->first_row - row) < RUN_REACH &&
         (kind == BROADCAST ||
          (run->column >= 0 && run->column <= packing->problem->matrix->cols - SLICE_LANES));
}

/* Sorts the free entries of a slice by diagonal or by column, in slicer->runs[kind], and keeps the
 * usable runs. Returns their number, and what they would save in entries gathered. */
static int collect_runs(struct slicer *slicer, int row, int kind, int *saving) {
  struct run *runs = slicer->runs[kind];
  int entries = slicer->row_begin[row + SLICE_LANES] - slicer->row_begin[row], count = 0, kept = 0;
  int bits = (int)clamp(bit_length((uint64_t)entries) + 1, 4, 16);
  memset(slicer->buckets, 0, sizeof *slicer->buckets << bits);
  for (int lane = 0; lane < SLICE_LANES; lane++)
    for (int k = slicer->row_begin[row + lane], end = slicer->row_begin[row + lane + 1]; k < end;
         k++) {
      if (slicer->taken[k])
        continue;
      int32_t column = slicer->column[k] - (kind == DIAGONAL ? lane : 0);
      uint32_t i = (uint32_t)column * 0x9e3779b1U >> (32 - bits);
      while (slicer->buckets[i] && runs[slicer->buckets[i] - 1].column != column)
        i = (i + 1) & ((1U << bits) - 1);
      if (!slicer->buckets[i]) {
        runs[count++] = (struct run){.column = column};
        slicer->buckets[i] = (uint16_t)count;
      }
      struct run *run = &runs[slicer->buckets[i] - 1];
      if (!(run->mask >> lane & 1))
        add_to_run(run, lane, k); /* a repeated entry stays free */
    }
  *saving = 0;
  for (int i = 0; i < count; i++)
    if (is_usable(slicer, &runs[i], kind, row)) {
      *saving += (int)larger(runs[i].fill - 2, 0);
      runs[kept++] = runs[i];
    }
  return kept;
}

/* Gives the collected runs to the slice, and returns how many entries they hold. */
static int take_runs(struct slicer *slicer, struct slice *slice, int kind, int count) {
  const struct run *runs = slicer->runs[kind];
  int entries = 0;
  for (int i = 0; i < count; i++) {
    for (unsigned mask = runs[i].mask; mask; mask &= mask - 1)
      slicer->taken[runs[i].entry[__builtin_ctz(mask)]] = true;
    entries += runs[i].fill;
  }
  slice->runs[kind] = runs;
  slice->run_count[kind] = count;
  return entries;
}

/* The kind that saves more goes first, and the other gets what it leaves. */
void find_runs_across(struct slicer *slicer, struct slice *slice) {
  int row = slice->row[0], entries = slicer->row_begin[row + SLICE_LANES] - slicer->row_begin[row];
  int count[2] = {0}, saving[2] = {0};
  count[DIAGONAL] = collect_runs(slicer, row, DIAGONAL, &saving[DIAGONAL]);
  if (slicer->slicing->only_diagonals) {
    take_runs(slicer, slice, DIAGONAL, count[DIAGONAL]);
    return;
  }
  /* Full runs save three quarters. Near that, the other kind cannot do much better. */
  if (10 * saving[DIAGONAL] < 7 * entries)
    count[BROADCAST] = collect_runs(slicer, row, BROADCAST, &saving[BROADCAST]);
  int first = saving[BROADCAST] > saving[DIAGONAL] ? BROADCAST : DIAGONAL, second = !first;
  int taken = take_runs(slicer, slice, first, count[first]);
  if (taken && taken < entries)
    count[second] = collect_runs(slicer, row, second, &saving[second]);
  if (taken < entries)
    take_runs(slicer, slice, second, count[second]);
}

/* The entries from the first on whose columns ascend inside one load of x. */
static struct run run_along(const struct slicer *slicer, const uint16_t *entries, int count) {
  struct run run = {.column =
                        (int32_t)smaller(slicer->column[*entries],
                                         slicer->packing->problem->matrix->cols - SLICE_LANES)};
  for (int i = 0; i < count; i++) {
    int64_t lane = (int64_t)slicer->column[entries[i]] - run.column;
    if (lane < 0 || lane >= SLICE_LANES || run.mask >> lane)
      break;
    add_to_run(&run, (int)lane, entries[i]);
  }
  return run;
}

bool is_dense_along(const struct slicer *slicer, const uint16_t *entries, int count) {
  int steps = 0;
  for (int i = 0; i < count; steps++)
    i += run_along(slicer, entries + i, count - i).fill;
  return count >= steps * larger(slicer->slicing->fill, 3);
}

int find_runs_along(struct slicer *slicer, struct slice *slice, uint16_t *entries, int count) {
  int left = 0;
  slice->runs[DIAGONAL] = slicer->runs[DIAGONAL];
  for (int i = 0; i < count;) {
    struct run run = run_along(slicer, entries + i, count - i);
    if (run.fill > 1 && is_usable(slicer, &run, DIAGONAL, slice->row[0])) {
      slicer->runs[DIAGONAL][slice->run_count[DIAGONAL]++] = run;
      i += run.fill;
    } else {
      entries[left++] = entries[i++];
    }
  }
  return left;
}
