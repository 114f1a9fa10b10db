/* Neighbouring entries of a row, which one load of x can serve. Every lane of a slice gives up the
 * same number of pairs, so they need no padding and no masks. */
#include "codegen/formats/slices/slicer.h"

/* One step would not repay a loop of its own. */
enum { FEWEST_PAIR_STEPS = 2 };

/* A list is taken this many entries at a time, whose bits one unaligned load can fetch. */
enum { STRETCH = 56 };

static const uint64_t even_bits = 0x5555555555555555U;

VECTORISED static void compare_neighbours(bool *restrict adjacent, const int32_t *column,
                                          int entries) {
  for (int k = 0; k < entries - 1; k++)
    adjacent[k] = column[k + 1] - column[k] == 1;
}

void mark_adjacent(struct slicer *slicer) {
  const int entries = slicer->row_begin[slicer->rows];
  if (!entries || !slicer->lists_are_stretches)
    return;
  compare_neighbours(slicer->taken, slicer->column, entries);
  memset(slicer->taken + entries - 1, false, sizeof(uint64_t));
  for (int k = 0; k < entries; k += 8) {
    uint64_t flags = 0;
    memcpy(&flags, slicer->taken + k, sizeof flags);
    slicer->adjacent[k / 8] = (uint8_t)(flags * 0x0102040810204080U >> 56);
  }
}

/* Returns a bit for the first entry of each pair, among 1 to STRETCH entries. Those are every other
 * bit of each series of adjacent entries. Adding one at the start of a series clears all of it,
 * which tells the series that start on even bits from the others. */
static inline uint64_t pair_starts(const struct slicer *slicer, const uint16_t *entries,
                                   int length) {
  uint64_t adjacent = 0;
  if (slicer->lists_are_stretches) {
    memcpy(&adjacent, slicer->adjacent + *entries / 8, sizeof adjacent);
    adjacent = adjacent >> *entries % 8 & (((uint64_t)1 << (length - 1)) - 1);
  } else {
    for (int i = length - 1; i > 0; i--)
      adjacent = 2 * adjacent + (slicer->column[entries[i]] - slicer->column[entries[i - 1]] == 1);
  }
  const uint64_t from_even = adjacent & ~(adjacent + (adjacent & ~(adjacent << 1) & even_bits));
  return (from_even & even_bits) | (adjacent & ~from_even & ~even_bits);
}

/* No two starts are neighbours, which spares the first step of the usual way to count bits. */
static inline int count_starts(uint64_t starts) {
  const uint64_t in_two = (starts | starts >> 1) & even_bits,
                 in_four = (in_two + (in_two >> 2)) & 0x3333333333333333U;
  return (int)(((in_four + (in_four >> 4)) & 0x0f0f0f0f0f0f0f0fU) * 0x0101010101010101U >> 56);
}

int count_pairs(const struct slicer *slicer, const uint16_t *entries, int length) {
  int pairs = 0;
  for (int i = 0; i < length; i += STRETCH)
    pairs += count_starts(pair_starts(slicer, entries + i, (int)smaller(length - i, STRETCH)));
  return pairs;
}

int shared_pairs(const struct slicer *slicer, const struct slice *slice) {
  int pairs = INT32_MAX;
  for (int lane = SLICE_LANES - 1; lane >= 0 && pairs >= FEWEST_PAIR_STEPS; lane--)
    pairs =
        (int)smaller(pairs, count_pairs(slicer, slice->lane[lane].entry, slice->lane[lane].length));
  return pairs < FEWEST_PAIR_STEPS ? 0 : pairs;
}

/* Writes one lane's part of each step, and closes up the entries that remain. */
static inline void take_pairs(const struct slicer *slicer, struct lane *lane, int count,
                              int32_t base, char *restrict step, uint32_t *restrict slots) {
  const int32_t *column = slicer->column;
  uint16_t *kept = lane->entry;
  for (int at = 0; at < lane->length; at += STRETCH) {
    const uint16_t *entries = lane->entry + at;
    const int length = (int)smaller(lane->length - at, STRETCH);
    const uint64_t all = pair_starts(slicer, entries, length);
    uint64_t starts = all;
    for (; starts && count; starts &= starts - 1, count--, step += SLICE_LANES * sizeof(uint16_t)) {
      const uint16_t *pair = entries + __builtin_ctzll(starts);
      memcpy(step, &(uint16_t){(uint16_t)(column[*pair] - base)}, sizeof(uint16_t));
      if (slots) {
        slots[0] = pair[0];
        slots[1] = pair[1];
        slots += (ptrdiff_t)2 * SLICE_LANES;
      }
    }
    for (uint64_t rest = ((uint64_t)1 << length) - 1 - 3 * (all - starts); rest; rest &= rest - 1)
      *kept++ = entries[__builtin_ctzll(rest)];
  }
  lane->length = (int)(kept - lane->entry);
}

/* A step's slots are the pairs of the even lanes, and then those of the odd lanes. */
void write_pairs(struct slicer *slicer, struct slice *slice, int count, int32_t base) {
  char *steps =
      buffer_extend(&slicer->packing->steps, (size_t)count * SLICE_LANES * sizeof(uint16_t));
  uint32_t *slots = add_slots(slicer->packing, (int64_t)count * 2 * SLICE_LANES);
  for (ptrdiff_t lane = 0; steps && lane < SLICE_LANES; lane++)
    take_pairs(slicer, &slice->lane[lane], count, base, steps + lane * sizeof(uint16_t),
               slots ? slots + lane % 2 * SLICE_LANES + (lane & ~1) : NULL);
}
