/* Neighbouring entries of a row, which one load of x can serve. Every lane of a slice gives up the
 * same number of pairs, so they need no padding and no masks. */
#include "codegen/formats/slices/slicer.h"

/* One step would not repay a loop of its own. */
enum { FEWEST_PAIR_STEPS = 2 };

static bool starts_pair(const struct slicer *slicer, const uint16_t *entry) {
  return slicer->column[entry[1]] - slicer->column[entry[0]] == 1;
}

int count_pairs(const struct slicer *slicer, const uint16_t *entries, int length) {
  int pairs = 0;
  for (int i = 0, second = 0; i + 1 < length; i++) {
    second = !second & starts_pair(slicer, entries + i);
    pairs += second;
  }
  return pairs;
}

/* The entries passed over keep their order, behind the pairs. */
static void move_pairs_forward(struct slicer *slicer, uint16_t *entries, int pairs) {
  uint16_t *singles = slicer->buckets;
  int moved = 0, passed = 0;
  while (moved < 2 * pairs) {
    const uint16_t *next = entries + moved + passed;
    if (!starts_pair(slicer, next)) {
      singles[passed++] = *next;
      continue;
    }
    entries[moved++] = next[0];
    entries[moved++] = next[1];
  }
  memcpy(entries + moved, singles, (size_t)passed * sizeof *singles);
}

int find_pairs(struct slicer *slicer, const struct slice *slice) {
  int pairs = INT32_MAX;
  for (const struct lane *lane = slice->lane; lane < slice->lane + SLICE_LANES; lane++) {
    pairs = (int)smaller(pairs, count_pairs(slicer, lane->entry, lane->length));
    if (pairs < FEWEST_PAIR_STEPS)
      return 0;
  }
  for (int lane = 0; lane < SLICE_LANES; lane++)
    move_pairs_forward(slicer, slice->lane[lane].entry, pairs);
  return pairs;
}
