/* Slices into bytes and slots. */
#include "codegen/formats/slices/slicer.h"

enum { MOST_GROUP_SLICES = (1 << 12) - 1 };

void join_group(struct slicer *slicer, struct group group) {
  struct buffer *steps = &slicer->packing->steps;
  group.slices = slicer->group.slices;
  if (group.slices == 0 || group.slices == MOST_GROUP_SLICES ||
      memcmp(&group, &slicer->group, sizeof group) != 0) {
    group.slices = 0;
    slicer->group_at = steps->size;
    buffer_extend(steps, sizeof group);
    count_event(slicer, MISPREDICTIONS, 1);
  }
  group.slices++;
  slicer->group = group;
  if (!steps->failed)
    memcpy(steps->data + slicer->group_at, &group, sizeof group);
}

void end_section(struct slicer *slicer) {
  slicer->group = (struct group){.kind = GROUP_END};
  buffer_append(&slicer->packing->steps, &slicer->group, sizeof slicer->group);
}

void write_slots(struct slicer *slicer, const struct run *run, bool skip_gaps) {
  uint32_t *slots = add_slots(slicer->packing, skip_gaps ? run->fill : SLICE_LANES);
  if (!slots)
    return;
  if (skip_gaps)
    for (unsigned mask = run->mask; mask; mask &= mask - 1)
      *slots++ = run->entry[__builtin_ctz(mask)];
  else
    for (int lane = 0; lane < SLICE_LANES; lane++)
      slots[lane] = run->mask >> lane & 1 ? run->entry[lane] : NO_ENTRY;
}

static void write_runs(struct slicer *slicer, const struct run *runs, int count, int row) {
  bool skip_gaps = slicer->slicing->skips_gaps;
  for (int i = 0; i < count; i++) {
    uint32_t word =
        (uint32_t)(runs[i].column - (slicer->part->first_row + row)) << 8 | runs[i].mask;
    buffer_append(&slicer->packing->steps, &word, sizeof word);
    write_slots(slicer, &runs[i], skip_gaps);
    count_event(slicer, GAPS, skip_gaps ? 0 : SLICE_LANES - runs[i].fill);
  }
}

/* How many of the slice's first steps have all their columns within 16 bits of `base`. */
static int narrow_steps(const struct slicer *slicer, const struct slice *slice, int steps,
                        int32_t base) {
  for (const struct lane *lane = slice->lane; lane < slice->lane + SLICE_LANES; lane++)
    for (int step = 0; step < smaller(steps, lane->length); step++)
      if ((uint32_t)(slicer->column[lane->entry[(ptrdiff_t)step * slice->stride]] - base) >=
          NARROW_SPAN)
        steps = step;
  return steps;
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
  int narrow = slicer->packing->problem->matrix->cols > NARROW_SPAN
                   ? narrow_steps(slicer, slice, longest, base)
                   : longest;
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

/* Steps first <= step < first + count. An idle lane reads x at the base, and is masked off. */
static inline void write_gathers(struct slicer *slicer, const struct slice *slice, int first,
                                 int count, bool masked, size_t index_bytes, int32_t base) {
  if (!count)
    return;
  size_t step_bytes = masked + SLICE_LANES * index_bytes;
  uint8_t *steps = buffer_extend(&slicer->packing->steps, (size_t)count * step_bytes);
  uint32_t *slots = add_slots(slicer->packing, (int64_t)count * SLICE_LANES);
  for (int step = first; steps && step < first + count; step++, steps += step_bytes) {
    unsigned mask = 0;
    for (int lane = 0; lane < SLICE_LANES; lane++) {
      bool active = !masked || step < slice->lane[lane].length;
      uint32_t entry = active ? slice->lane[lane].entry[(ptrdiff_t)step * slice->stride] : NO_ENTRY;
      int32_t index = active ? slicer->column[entry] - base : 0;
      memcpy(steps + masked + (size_t)lane * index_bytes, &index, index_bytes); /* little-endian */
      mask |= (unsigned)active << lane;
      if (slots)
        *slots++ = entry;
    }
    if (masked)
      *steps = (uint8_t)mask;
  }
}

/* A step's slots are the pairs of the even lanes, and then those of the odd lanes. */
static void write_pairs(struct slicer *slicer, const struct slice *slice, int count, int32_t base) {
  if (!count)
    return;
  char *steps =
      buffer_extend(&slicer->packing->steps, (size_t)count * SLICE_LANES * sizeof(uint16_t));
  uint32_t *slots = add_slots(slicer->packing, (int64_t)count * 2 * SLICE_LANES);
  for (ptrdiff_t step = 0; steps && step < count; step++)
    for (int lane = 0; lane < SLICE_LANES; lane++, steps += sizeof(uint16_t)) {
      const uint16_t *pair = slice->lane[lane].entry + 2 * step;
      memcpy(steps, &(uint16_t){(uint16_t)(slicer->column[*pair] - base)}, sizeof(uint16_t));
      for (int i = 0; slots && i < 2; i++)
        slots[(2 * step + lane % 2) * SLICE_LANES + (lane & ~1) + i] = pair[i];
    }
}

void write_slice(struct slicer *slicer, const struct slice *slice) {
  struct group group = group_of(slicer, slice);
  if (slicer->slicing->pairs && !group.wide && group.full)
    group.pairs = (uint16_t)find_pairs(slicer, slice);
  group.full = (uint16_t)(group.full - 2 * group.pairs);
  join_group(slicer, group);
  int named_rows = slice->kind == GROUP_SCATTERED ? SLICE_LANES : slice->kind == GROUP_ALONG;
  for (int lane = 0; lane < named_rows; lane++)
    buffer_append(&slicer->packing->steps, &(uint16_t){(uint16_t)slice->row[lane]}, 2);
  for (int kind = 0; kind < 2; kind++)
    write_runs(slicer, slice->runs[kind], slice->run_count[kind], slice->row[0]);
  int paired = 2 * group.pairs;
  write_pairs(slicer, slice, group.pairs, group.base);
  write_gathers(slicer, slice, paired, group.full, false, 2, group.base);
  write_gathers(slicer, slice, paired + group.full, group.masked, true, 2, group.base);
  write_gathers(slicer, slice, paired + group.full + group.masked, group.wide, true, 4, 0);
  int runs = group.diagonals + group.broadcasts, gathers = group.full + group.masked + group.wide;
  count_event(slicer, SCATTERS, named_rows > 0);
  count_event(slicer, RUN_STEPS, runs);
  count_event(slicer, GATHER_STEPS, gathers);
  count_event(slicer, MASKINGS, gathers - group.full);
  count_event(slicer, PAIR_STEPS, group.pairs);
  count_event(slicer, DECODES, runs + paired + gathers);
}
