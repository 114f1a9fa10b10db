/* Neighbouring entries of a row, which one load of x can serve. Every lane of a slice gives up the
 * same number of pairs, so they need no padding and no masks. */
#include "codegen/formats/slices/slicer.h"

/* One step would not repay a loop of its own. */
enum { FEWEST_PAIR_STEPS = 2 };

int count_pairs(const struct slicer *slicer, const uint16_t *entries, int length) {
  int pairs = 0;
  for (int i = 1, second = 0; i < length; i++) {
    second = ~second & (slicer->column[entries[i]] - slicer->column[entries[i - 1]] == 1);
    pairs += second;
  }
  return pairs;
}

/* Puts all of a lane's pairs before its other entries, and returns their number. Each entry is
 * written to both lists, because a branch on which it belongs to could not be predicted. */
static int move_pairs_forward(struct slicer *slicer, uint16_t *entries, int length) {
  const int32_t *column = slicer->column;
  uint16_t *singles = slicer->spare;
  int paired = 0, second = 0;
  for (int i = 0; i + 1 < length; i++) {
    const uint16_t entry = entries[i];
    const int first = ~second & (column[entries[i + 1]] - column[entry] == 1);
    entries[paired] = singles[i - paired] = entry;
    paired += first | second;
    second = first;
  }
  entries[paired] = singles[length - 1 - paired] = entries[length - 1];
  paired += second;
  memcpy(entries + paired, singles, (size_t)(length - paired) * sizeof *singles);
  return paired / 2;
}

int find_pairs(struct slicer *slicer, const struct slice *slice) {
  int pairs = INT32_MAX;
  for (const struct lane *lane = slice->lane; lane < slice->lane + SLICE_LANES; lane++) {
    if (lane->length < 2 * FEWEST_PAIR_STEPS)
      return 0;
    pairs = (int)smaller(pairs, move_pairs_forward(slicer, lane->entry, lane->length));
    if (pairs < FEWEST_PAIR_STEPS)
      return 0;
  }
  return pairs;
}
