/* Slices into bytes and slots. */
#include "codegen/formats/slices/slicer.h"

_Static_assert(WINDOW_ROWS < 1 << 12, "a header must be able to count all of a part's slices");

static void close_group(struct slicer *slicer) {
  struct buffer *steps = &slicer->packing->steps;
  if (!slicer->group_slices || steps->failed)
    return;
  struct group *header = memcpy(steps->data + slicer->group_at, &slicer->group, sizeof *header);
  header->slices = slicer->group_slices & 4095;
}

void join_group(struct slicer *slicer, const struct group *group, int slices) {
  const struct group *open = &slicer->group;
  if ((group->kind ^ open->kind) | (group->diagonals ^ open->diagonals) |
      (group->broadcasts ^ open->broadcasts) | (group->pairs ^ open->pairs) |
      (group->full ^ open->full) | (group->masked ^ open->masked) | (group->wide ^ open->wide) |
      (group->base ^ open->base)) {
    close_group(slicer);
    slicer->group = *group;
    slicer->group_slices = 0;
    slicer->group_at = slicer->packing->steps.size;
    buffer_extend(&slicer->packing->steps, sizeof *group);
    count_event(slicer, MISPREDICTIONS, 1);
  }
  slicer->group_slices += slices;
}

void end_section(struct slicer *slicer) {
  close_group(slicer);
  slicer->group = (struct group){.kind = GROUP_END};
  slicer->group_slices = 0;
  buffer_append(&slicer->packing->steps, &slicer->group, sizeof slicer->group);
}

/* This is written without a branch, so that the compiler makes vector code of it. */
static inline void fill_run_slots(uint32_t *restrict slots, const struct run *restrict run) {
  static const uint32_t bit[SLICE_LANES] = {1, 2, 4, 8, 16, 32, 64, 128};
  const uint32_t mask = run->mask;
#pragma omp simd
  for (int lane = 0; lane < SLICE_LANES; lane++)
    slots[lane] = run->entry[lane] | -(uint32_t)((mask & bit[lane]) == 0);
}

void write_slots(struct slicer *slicer, const struct run *runs, int count) {
  uint32_t *slots = add_slots(slicer->packing, (int64_t)count * SLICE_LANES);
  for (int i = 0; slots && i < count; i++, slots += SLICE_LANES)
    fill_run_slots(slots, &runs[i]);
}

static void write_slots_without_gaps(struct slicer *slicer, const struct run *runs, int count,
                                     int entries) {
  uint32_t *slots = add_slots(slicer->packing, entries);
  for (int i = 0; slots && i < count; i++)
    for (unsigned mask = runs[i].mask; mask; mask &= mask - 1)
      *slots++ = runs[i].entry[__builtin_ctz(mask)];
}

static void write_runs(struct slicer *slicer, const struct run *runs, int count, int row) {
  char *words = buffer_extend(&slicer->packing->steps, count * sizeof(uint32_t));
  const int32_t first_row = slicer->part->first_row + row;
  int entries = 0;
  if (!words)
    return;
  for (int i = 0; i < count; i++, words += sizeof(uint32_t)) {
    memcpy(words, &(uint32_t){(uint32_t)(runs[i].column - first_row) << 8 | runs[i].mask},
           sizeof(uint32_t));
    entries += runs[i].fill;
  }
  if (slicer->slicing->skips_gaps) {
    write_slots_without_gaps(slicer, runs, count, entries);
    return;
  }
  write_slots(slicer, runs, count);
  count_event(slicer, GAPS, count * SLICE_LANES - entries);
}

/* A base a little below the slice's first columns, so that the next slices can share it. */
static int32_t fresh_base(const struct slicer *slicer, const struct slice *slice) {
  int64_t least = INT32_MAX;
  for (const struct lane *lane = slice->lane; lane < slice->lane + SLICE_LANES; lane++)
    if (lane->length)
      least = smaller(least, slicer->column[*lane->entry]);
  return (int32_t)larger(0, least - NARROW_SPAN / 16);
}

static struct group group_of(const struct slicer *slicer, const struct slice *slice) {
  int shortest = INT32_MAX, longest = 0;
  for (int lane = 0; lane < SLICE_LANES; lane++) {
    shortest = (int)smaller(shortest, slice->lane[lane].length);
    longest = (int)larger(longest, slice->lane[lane].length);
  }
  if (slicer->slicing->pads_to_longest && slice->kind == GROUP_CONSECUTIVE)
    longest = (int)slicer->packing->problem->matrix->longest;
  int32_t base = slicer->group.base;
  const bool reaches_part = slicer->highest - slicer->lowest < NARROW_SPAN;
  if (reaches_part && slicer->highest >= NARROW_SPAN)
    base = slicer->lowest;
  int narrow = reaches_part ? longest : narrow_steps(slicer, slice, longest, base);
  if (narrow < longest && !slicer->slicing->position) {
    int32_t other = fresh_base(slicer, slice);
    int other_narrow = narrow_steps(slicer, slice, longest, other);
    /* A new base is a new group, which a step or two saved would not repay. */
    if (other_narrow == longest || other_narrow > narrow + 2) {
      base = other;
      narrow = other_narrow;
    }
  }
  if (narrow < longest && narrow <= 2)
    narrow = 0; /* likewise, for a loop of its own */
  int full = (int)smaller(shortest, narrow);
  return (struct group){.kind = slice->kind & 15,
                        .diagonals = (uint16_t)slice->run_count[0],
                        .broadcasts = (uint16_t)slice->run_count[1],
                        .full = (uint16_t)full,
                        .masked = (uint16_t)(narrow - full),
                        .wide = (uint16_t)(longest - narrow),
                        .base = base};
}

void write_slice(struct slicer *slicer, struct slice *slice) {
  struct group group = group_of(slicer, slice);
  if (slicer->slicing->pairs && !group.wide && group.full >= 2 * FEWEST_PAIR_STEPS)
    group.pairs = (uint16_t)shared_pairs(slicer, slice);
  group.full = (uint16_t)(group.full - 2 * group.pairs);
  join_group(slicer, &group, 1);
  if (slice->kind == GROUP_SCATTERED)
    buffer_append(&slicer->packing->steps, slice->row, sizeof slice->row);
  else if (slice->kind == GROUP_ALONG)
    buffer_append(&slicer->packing->steps, slice->row, sizeof *slice->row);
  for (int kind = 0; kind < 2; kind++)
    if (slice->run_count[kind])
      write_runs(slicer, slice->runs[kind], slice->run_count[kind], slice->row[0]);
  write_gathers(slicer, slice, &group);
  int runs = group.diagonals + group.broadcasts, gathers = group.full + group.masked + group.wide;
  count_event(slicer, SCATTERS, slice->kind != GROUP_CONSECUTIVE);
  count_event(slicer, RUN_STEPS, runs);
  count_event(slicer, GATHER_STEPS, gathers);
  count_event(slicer, MASKINGS, gathers - group.full);
  count_event(slicer, PAIR_STEPS, group.pairs);
  count_event(slicer, DECODES, runs + 2 * group.pairs + gathers);
}
