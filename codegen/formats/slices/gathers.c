/* The steps that gather x. A lane lists its entries one after another, and a step takes one from
 * each lane, so the lists are transposed, eight steps at a time. */
#include "codegen/formats/slices/slicer.h"

/* An entry for each lane, or -1 for one that is idle. Widening that gives NO_ENTRY. */
typedef int16_t step_entries __attribute__((vector_size(SLICE_LANES * sizeof(int16_t))));
_Static_assert(MOST_ENTRIES - 1 <= INT16_MAX, "an entry must not look like an idle lane");

INLINE void interleave(step_entries *restrict to, const step_entries *restrict from) {
#pragma GCC unroll 4
  for (ptrdiff_t i = 0; i < SLICE_LANES / 2; i++) {
    const step_entries a = from[i], b = from[i + SLICE_LANES / 2];
    to[2 * i] = (step_entries){a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
    to[2 * i + 1] = (step_entries){a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
  }
}

/* Gives the entries of the eight steps from `first` on. It reads past the ends of the lists. */
static void load_steps(const struct lane *lane, int stride, int first,
                       step_entries steps[SLICE_LANES]) {
  step_entries rows[SLICE_LANES], columns[SLICE_LANES];
  if (stride == 1) {
#pragma GCC unroll 8
    for (int i = 0; i < SLICE_LANES; i++)
      memcpy(&rows[i], lane[i].entry + smaller(first, lane[i].length), sizeof *rows);
    interleave(columns, rows);
    interleave(rows, columns);
    interleave(columns, rows);
  } else {
    memcpy(columns, lane->entry + (ptrdiff_t)first * SLICE_LANES, sizeof columns);
  }
#define LAST(i) (int16_t)(lane[i].length - 1)
  const step_entries last = {LAST(0), LAST(1), LAST(2), LAST(3),
                             LAST(4), LAST(5), LAST(6), LAST(7)};
#undef LAST
  step_entries step = (step_entries){0} + (int16_t)first;
#pragma GCC unroll 8
  for (int i = 0; i < SLICE_LANES; i++, step += 1)
    steps[i] = columns[i] | (step > last);
}

/* The column of one lane's entry, counted from `base`, or 0 if the lane is idle. */
INLINE uint32_t index_of(const struct slicer *slicer, int32_t entry, int32_t base) {
  const int32_t active = ~(entry >> 31);
  return (uint32_t)((slicer->column[entry & active] - base) & active);
}

/* The same for every lane, in 16 bits. */
INLINE void write_narrow(uint8_t *to, const struct slicer *slicer, const step_entries *step,
                         int32_t base) {
  const uint16_t *low_half = slicer->low_halves + 1;
  const volatile int16_t *entry = (const int16_t *)step; /* Loads are quicker than extractions. */
  const lane_entries columns = {low_half[entry[0]], low_half[entry[1]], low_half[entry[2]],
                                low_half[entry[3]], low_half[entry[4]], low_half[entry[5]],
                                low_half[entry[6]], low_half[entry[7]]},
                     indices = (columns - (uint16_t)base) & ~(lane_entries)(*step >> 15);
  memcpy(to, &indices, sizeof indices);
}

INLINE uint8_t mask_of(step_entries entries) {
  const step_entries bits = ~(entries >> 15) & (step_entries){1, 2, 4, 8, 16, 32, 64, 128};
  uint64_t words[2];
  memcpy(words, &bits, sizeof words);
  return (uint8_t)((words[0] | words[1]) * 0x0001000100010001U >> 48);
}

/* It is little-endian. */
INLINE void write_step_slots(uint32_t *to, step_entries a) {
  const step_entries b = a >> 15, low = {a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]},
                     high = {a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
  memcpy(to, &low, sizeof low);
  memcpy(to + SLICE_LANES / 2, &high, sizeof high);
}

int narrow_steps(const struct slicer *slicer, const struct slice *slice, int count, int32_t base) {
  step_entries steps[SLICE_LANES];
  for (int step = 0; step < count; step++) {
    if (step % SLICE_LANES == 0)
      load_steps(slice->lane, slice->stride, step, steps);
    uint32_t all = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < SLICE_LANES; lane++)
      all |= index_of(slicer, steps[step % SLICE_LANES][lane], base);
    if (all >= NARROW_SPAN)
      return step;
  }
  return count;
}

/* A step's slots are the pairs of the even lanes, and then those of the odd lanes. */
static void write_pairs(struct slicer *slicer, struct slice *slice, int count, int32_t base) {
  struct lane starts[SLICE_LANES];
  step_entries steps[SLICE_LANES];
  take_pairs(slicer, slice, count, starts);
  uint8_t *to = buffer_extend(&slicer->packing->steps, (size_t)count * sizeof(lane_entries));
  uint32_t *slots = add_slots(slicer->packing, (int64_t)count * 2 * SLICE_LANES);
  for (ptrdiff_t step = 0; to && step < count; step++, to += sizeof(lane_entries)) {
    if (step % SLICE_LANES == 0)
      load_steps(starts, 1, (int)step, steps);
    const step_entries a = steps[step % SLICE_LANES], second = {0, 1, 0, 1, 0, 1, 0, 1};
    write_narrow(to, slicer, &steps[step % SLICE_LANES], base);
    if (!slots)
      continue;
    write_step_slots(slots + 2 * step * SLICE_LANES,
                     (step_entries){a[0], a[0], a[2], a[2], a[4], a[4], a[6], a[6]} + second);
    write_step_slots(slots + (2 * step + 1) * SLICE_LANES,
                     (step_entries){a[1], a[1], a[3], a[3], a[5], a[5], a[7], a[7]} + second);
  }
}

/* An idle lane reads x at the base, and is masked off. */
void write_gathers(struct slicer *slicer, struct slice *slice, const struct group *group) {
  struct packing *packing = slicer->packing;
  const int full = group->full, narrow = full + group->masked, count = narrow + group->wide,
            bytes = SLICE_LANES * (2 * narrow + 4 * group->wide) + group->masked + group->wide;
  if (packing->only_counts) {
    count_event(slicer, STRUCTURE_BYTES, bytes + SLICE_LANES * 2 * group->pairs);
    packing->slot_count += (int64_t)SLICE_LANES * (count + 2 * group->pairs);
    return;
  }
  if (group->pairs)
    write_pairs(slicer, slice, group->pairs, group->base);
  if (!count)
    return;
  uint8_t *to = buffer_extend(&packing->steps, (size_t)bytes);
  uint32_t *slots = add_slots(packing, (int64_t)count * SLICE_LANES);
  step_entries steps[SLICE_LANES];
  for (ptrdiff_t step = 0; to && step < count; step++) {
    if (step % SLICE_LANES == 0)
      load_steps(slice->lane, slice->stride, (int)step, steps);
    const step_entries entries = steps[step % SLICE_LANES];
    if (step >= full)
      *to++ = mask_of(entries);
    if (slots)
      write_step_slots(slots + step * SLICE_LANES, entries);
    if (step < narrow) {
      write_narrow(to, slicer, &steps[step % SLICE_LANES], group->base);
      to += sizeof(lane_entries);
      continue;
    }
#pragma GCC unroll 8
    for (int lane = 0; lane < SLICE_LANES; lane++, to += sizeof(uint32_t))
      memcpy(to, &(uint32_t){index_of(slicer, steps[step % SLICE_LANES][lane], 0)},
             sizeof(uint32_t));
  }
}
