/* Neighbouring entries of a row, which one load of x can serve. Every lane of a slice gives up the
 * same number of pairs, so they need no padding and no masks. */
#include "codegen/formats/slices/slicer.h"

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
      adjacent =
          2 * adjacent + ((entries[i] - entries[i - 1] == 1) &
                          (slicer->column[entries[i]] - slicer->column[entries[i - 1]] == 1));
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

static inline int count_pairs(const struct slicer *slicer, const uint16_t *entries, int length) {
  int pairs = 0;
  for (int i = 0; i < length; i += STRETCH)
    pairs += count_starts(pair_starts(slicer, entries + i, (int)smaller(length - i, STRETCH)));
  return pairs;
}

void count_row_pairs(struct slicer *slicer, const uint16_t *rows, int count) {
  slicer->pairs[WINDOW_ROWS] = 0;
  for (const uint16_t *row = rows; row < rows + count; row++) {
    const uint16_t *begin = slicer->left_begin + *row;
    slicer->pairs[*row] = (uint16_t)count_pairs(slicer, slicer->left + *begin, begin[1] - *begin);
  }
}

int shared_pairs(const struct slicer *slicer, const struct slice *slice) {
  int64_t pairs = INT32_MAX;
  if (slice->kind == GROUP_SCATTERED)
    for (int lane = 0; lane < SLICE_LANES; lane++)
      pairs = smaller(pairs, slicer->pairs[slice->row[lane]]);
  else
    for (int lane = SLICE_LANES - 1; lane >= 0 && pairs >= FEWEST_PAIR_STEPS; lane--)
      pairs =
          smaller(pairs, count_pairs(slicer, slice->lane[lane].entry, slice->lane[lane].length));
  return pairs < FEWEST_PAIR_STEPS ? 0 : (int)pairs;
}

/* The entries that remain in the lane are closed up. */
static inline void take_from_lane(const struct slicer *slicer, struct lane *lane, int count,
                                  uint16_t *restrict taken) {
  uint16_t *kept = lane->entry;
  for (int at = 0; at < lane->length; at += STRETCH) {
    const uint16_t *entries = lane->entry + at;
    const int length = (int)smaller(lane->length - at, STRETCH);
    const uint64_t all = pair_starts(slicer, entries, length);
    uint64_t starts = all;
    for (; starts && count; starts &= starts - 1, count--)
      *taken++ = entries[__builtin_ctzll(starts)];
    for (uint64_t rest = ((uint64_t)1 << length) - 1 - 3 * (all - starts); rest; rest &= rest - 1)
      *kept++ = entries[__builtin_ctzll(rest)];
  }
  lane->length = (int)(kept - lane->entry);
}

void take_pairs(struct slicer *slicer, struct slice *slice, int count, struct lane *starts) {
  for (ptrdiff_t lane = 0; lane < SLICE_LANES; lane++) {
    starts[lane] = (struct lane){slicer->spare + lane * count, count};
    take_from_lane(slicer, &slice->lane[lane], count, starts[lane].entry);
  }
}
