#include "matrix/sort.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LONGEST_COUNTED = 160 };

VECTORISED static void count_in_lanes(int32_t *restrict counts, const int32_t *restrict list,
                                      int length) {
  typedef int32_t lanes __attribute__((vector_size(COUNTED_AT_ONCE * sizeof(int32_t)),
                                       aligned(sizeof(int32_t)), may_alias));
  for (int first = 0; first < length; first += COUNTED_AT_ONCE) {
    const lanes own = *(const lanes *)(list + first);
    lanes count = {0};
#pragma GCC unroll 4
    for (int other = 0; other < length; other++)
      count -= list[other] < own;
    *(lanes *)(counts + first) = count;
  }
}

/* Clang 14 cannot call a function with several forms from another file. */
void count_smaller(int32_t *restrict counts, const int32_t *restrict list, int length) {
  count_in_lanes(counts, list, length);
}

static void sort_by_counting(int32_t *sorted, const int32_t *list, int length) {
  int32_t places[LONGEST_COUNTED];
  count_smaller(places, list, length);
  for (int n = 0; n < length; n++)
    sorted[places[n]] = list[n];
}

/* 64 marks, as bits. */
static inline uint64_t marks_at(const bool *touched) {
  uint64_t marks = 0;
#ifdef __SSE2__
  for (int at = 0; at < 64; at += 16)
    marks |= (uint64_t)_mm_movemask_epi8(
                 _mm_slli_epi64(_mm_loadu_si128((const __m128i *)(touched + at)), 7))
             << at;
#else
  for (int at = 0; at < 64; at++)
    marks |= (uint64_t)touched[at] << at;
#endif
  return marks;
}

/* The first few columns of each 64 are written whether or not they are there, which is cheaper than
 * a branch. The list has room for that. */
INLINE void sort_by_scanning(struct accumulator row, int64_t least, int64_t most) {
  enum { AT_ONCE = 4 };
  int32_t *next = row.list;
  for (int64_t first = least / 64 * 64; first <= most; first += 64) {
    uint64_t marks = marks_at(row.touched + first);
    int32_t *end = next + __builtin_popcountll(marks);
    do {
      for (int n = 0; n < AT_ONCE; n++, marks &= marks - 1)
        *next++ = (int32_t)(first + __builtin_ctzll(marks | (uint64_t)1 << 63));
    } while (marks);
    next = end;
  }
}

/* The digits are about as many bits as the length has, so that their counts cost no more than the
 * columns. */
static void sort_by_digits(int32_t *sorted, int32_t *list, int64_t length, int32_t least,
                           int32_t most) {
  enum { MOST_BITS = 11 };
  int32_t *from = list, *to = sorted;
  const int bits = (int)larger(1, bit_length((uint64_t)(most - least))),
            digit = (int)divide_up(
                bits, 1 + (bits - 1) / smaller(MOST_BITS, bit_length((uint64_t)length) + 1)),
            mask = (1 << digit) - 1;
  for (int shift = 0; shift < bits; shift += digit) {
    int32_t next[1 << MOST_BITS], *spent = from;
    memset(next, 0, sizeof *next << digit);
    for (int64_t n = 0; n < length; n++)
      next[(from[n] - least) >> shift & mask]++;
    for (int32_t d = 0, before = 0; d <= mask; d++) {
      before += next[d];
      next[d] = before - next[d];
    }
    for (int64_t n = 0; n < length; n++)
      to[next[(from[n] - least) >> shift & mask]++] = from[n];
    from = to;
    to = spent;
  }
  if (from != sorted)
    memcpy(sorted, from, (size_t)length * sizeof *sorted);
}

VECTORISED static void sort_long_row(int32_t *sorted, struct accumulator row, int64_t length) {
  enum { SPARSEST_SCANNED = 96 };
  int32_t least = INT32_MAX, most = 0;
  for (int64_t n = 0; n < length; n++) {
    least = row.list[n] < least ? row.list[n] : least;
    most = row.list[n] > most ? row.list[n] : most;
  }
  if (most - least < SPARSEST_SCANNED * length) {
    sort_by_scanning(row, least, most);
    memcpy(sorted, row.list, (size_t)length * sizeof *sorted);
  } else if (length <= LONGEST_COUNTED) {
    sort_by_counting(sorted, row.list, (int)length);
  } else {
    sort_by_digits(sorted, row.list, length, least, most);
  }
}

void sort_columns(int32_t *sorted, struct accumulator row, int64_t length) {
  enum { LONGEST_SHORT = 48 };
  if (length <= LONGEST_SHORT)
    sort_by_counting(sorted, row.list, (int)length);
  else
    sort_long_row(sorted, row, length);
}
