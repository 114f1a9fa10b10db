/* What samples show of a matrix: symmetry, row lengths, blocks, and how x fares in the cache. */
#include "matrix/sample.h"

#include "base/memory.h"
#include "matrix/profile.h"

/* No sample reads further than this into a row, so one huge row cannot make it slow. */
enum { LONGEST_SAMPLED_ROW = 512 };

static int64_t sampled_row_end(const spmv_matrix *A, int64_t i) {
  return smaller(row_begin(A, i + 1), row_begin(A, i) + LONGEST_SAMPLED_ROW);
}

double sample_symmetry(const spmv_matrix *A, bool thorough) {
  int64_t samples = A->rows == A->cols ? smaller(A->entries, thorough ? 256 : 48) : 0, matches = 0;
  for (int64_t s = 0; s < samples; s++) {
    int64_t k = sample_position(A->entries, samples, s), row = row_of_entry(A, k);
    int64_t mirror = row_begin(A, column_of(A, k)), end = sampled_row_end(A, column_of(A, k));
    while (mirror < end && column_of(A, mirror) != row)
      mirror++;
    matches +=
        mirror < end && same_value(value_of(A, k), value_of(A, mirror), value_size(A->flags));
  }
  return (double)matches / (double)larger(samples, 1);
}

enum { STRETCH_ROWS = 32, LONGEST_PERIOD = 8192 };

/* The longest comparison comes first, since it is the least likely to hold. */
static bool have_same_lengths(const spmv_matrix *A, int64_t first, int64_t other) {
  const int64_t apart = row_begin(A, other) - row_begin(A, first);
  for (int64_t i = STRETCH_ROWS; i > 0; i--)
    if (row_begin(A, other + i) - row_begin(A, first + i) != apart)
      return false;
  return true;
}

bool row_lengths_recur(const spmv_matrix *A) {
  enum { SAMPLES = 8, MOST_EXCEPTIONS = 1 };
  const int64_t starts = A->rows - LONGEST_PERIOD - STRETCH_ROWS;
  if (starts < SAMPLES)
    return false;
  for (int s = 0, exceptions = 0; s < SAMPLES; s++) {
    const int64_t first = sample_position(starts, SAMPLES, s);
    int64_t period = 1;
    while (period <= LONGEST_PERIOD && !have_same_lengths(A, first, first + period))
      period++;
    if (period > LONGEST_PERIOD && ++exceptions > MOST_EXCEPTIONS)
      return false;
  }
  return true;
}

enum { MOST_BLOCK_SAMPLES = 48 };

/* The share of slots that blocks of this side would fill, in the rows of blocks at these rows. */
static double block_fill(const spmv_matrix *A, int64_t side, const int64_t *rows, int samples,
                         int64_t longest) {
  enum { SEEN_BITS = 10 };
  const uint64_t reciprocal = reciprocal_of_side((uint64_t)side);
  uint64_t seen[1 << SEEN_BITS] = {0}; /* a block's column, and the sample that saw it */
  int64_t entries = 0, blocks = 0;
  for (int s = 0; s < samples; s++)
    for (int64_t i = rows[s] / side * side, end_row = smaller(i + side, A->rows); i < end_row; i++)
      for (int64_t k = row_begin(A, i), end = k + smaller(row_length(A, i), longest); k < end;
           k++, entries++) {
        const uint64_t block = divide_by_side((uint64_t)column_of(A, k), reciprocal),
                       mark = (uint64_t)(s + 1) << 32 | block;
        uint64_t *place = &seen[(uint32_t)block * 0x9e3779b1U >> (32 - SEEN_BITS)];
        blocks += *place != mark;
        *place = mark;
      }
  return (double)entries / (double)larger(blocks * side * side, 1);
}

void sample_blocks(struct profile *profile, const spmv_matrix *A) {
  const int samples = (int)smaller(
      A->entries, profile->thorough ? MOST_BLOCK_SAMPLES
                                    : clamp(profile->sample_work / 512, 6, MOST_BLOCK_SAMPLES));
  const int64_t longest = profile->thorough
                              ? LONGEST_SAMPLED_ROW
                              : 120; /* a multiple of every side, so that no block is cut */
  int64_t rows[MOST_BLOCK_SAMPLES];
  for (int s = 0; s < samples; s++)
    rows[s] = row_of_entry(A, sample_position(A->entries, samples, s));
  double value = (double)value_size(A->flags), least_bytes = value + 4;
  for (int side = 2; side <= smaller(LARGEST_BLOCK, A->cols); side++) {
    const double fill = block_fill(A, side, rows, samples, longest),
                 block_bytes = value + 4.0 / (side * side);
    /* Larger dense blocks would fill at least half of the 2x2 ones, so none need be tried. */
    if (side == 2 && fill < 0.5)
      return;
    if (block_bytes >= least_bytes * fill)
      continue;
    least_bytes = block_bytes / fill;
    profile->block = side;
  }
}

/* Runs some stretches of entries through a direct-mapped cache. The first half of each only warms
 * it, and a line next to one that is present counts as prefetched. */
static double simulate_cache(const spmv_matrix *A, int32_t *tags, int64_t lines, int64_t budget) {
  const int64_t stretches = clamp(budget / (4 * lines), 1, 4),
                length = smaller(smaller(A->entries, budget) / stretches, 4 * lines);
  int64_t misses = 0;
  int shift = bit_length(64 / value_size(A->flags)) - 1;
  for (int s = 0; s < stretches; s++) {
    int64_t first = (share_begin(A->entries, stretches, s) +
                     share_begin(A->entries, stretches, s + 1) - length) /
                    2;
    for (int64_t k = 0; k < length; k++) {
      int32_t line = (int32_t)(column_of(A, first + k) >> shift) + 1;
      misses += (2 * k >= length) & (tags[line & (lines - 1)] != line) &
                (tags[(line - 1) & (lines - 1)] != line - 1);
      tags[line & (lines - 1)] = line;
    }
  }
  return (double)misses / (double)larger(stretches * length / 2, 1);
}

enum { BITS_PER_ELEMENT = 16 }; /* so that few columns share a mark */

/* Marks the columns of random entries until they would fill the cache, which then holds what it
 * would under LRU. A second sample finds how often a load would go to none of them. */
static double simulate_hot_first(const spmv_matrix *A, uint8_t *marks, int64_t bits,
                                 int64_t budget) {
  enum { BURST = 16, TRIALS = 4096 }; /* a burst is one cache line of column indices */
  int64_t room = bits / BITS_PER_ELEMENT, bursts = smaller(4 * room, A->entries / 2) / BURST,
          misses = 0;
  uint64_t state = 1;
  for (; bursts > 0 && room > 0; bursts--)
    for (int64_t k = BURST * random_below(&state, A->entries / BURST), end = k + BURST; k < end;
         k++) {
      uint64_t bit = scramble((uint64_t)column_of(A, k)) & (uint64_t)(bits - 1);
      room -= !(marks[bit / 8] >> bit % 8 & 1);
      marks[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
  int64_t trials = smaller(A->entries, clamp(budget / 256, 128, TRIALS));
  for (int64_t s = 0; s < trials; s++) {
    uint64_t bit = scramble((uint64_t)column_of(A, sample_position(A->entries, trials, s))) &
                   (uint64_t)(bits - 1);
    misses += !(marks[bit / 8] >> bit % 8 & 1);
  }
  return (double)misses / (double)larger(trials, 1);
}

spmv_status sample_misses(struct misses *misses, const spmv_matrix *A, int64_t cache_bytes,
                          bool thorough) {
  /* The matrix streams through the same cache, which leaves x about half of it. */
  int64_t room = (int64_t)1 << larger(bit_length((uint64_t)cache_bytes) - 2, 12);
  int64_t size = (int64_t)value_size(A->flags), lines = room / 64,
          bits = BITS_PER_ELEMENT * room / size;
  if (A->cols * size <= room)
    return SPMV_OK;
  int32_t *tags = allocate_zeroed(lines, sizeof *tags);
  if (!tags)
    return SPMV_ERROR_MEMORY;
  const int64_t budget = thorough ? INT32_MAX : A->entries / 16; /* the entries that may be read */
  misses->hot_first = misses->natural = simulate_cache(A, tags, lines, budget);
  free(tags);
  /* With fewer misses there is too little to gain for a second look. */
  if (misses->natural <= 0.05 || budget < room / size)
    return SPMV_OK;
  uint8_t *marks = allocate_zeroed(bits / 8, 1);
  if (!marks)
    return SPMV_ERROR_MEMORY;
  misses->hot_first = simulate_hot_first(A, marks, bits, budget);
  free(marks);
  return SPMV_OK;
}
