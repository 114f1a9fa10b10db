/* Defines the kernels for one type of value. The file that includes this defines FLAGS as the
 * type's flags, and NAME as the name to give their list.
 *
 * A loop over an array of sums has a constant bound, and skips what is not in use, so that any
 * compiler keeps the sums in registers. */
#include "runtime/tiles/kernels.h"

#define UNROLLED_FOR(...) _Pragma("GCC unroll 8") for (__VA_ARGS__)

/* Unless it is told otherwise, GCC converts floats and loads half a register in two pieces. */
#if defined(__AVX__) && !defined(__clang__)
#define GCC_FOR_AVX
#endif

#if FLAGS & 1
typedef float real;
#else
typedef double real;
#endif
enum { COMPONENTS = FLAGS & SPMV_COMPLEX ? 2 : 1, HALF = TILE_LANES / 2 };

/* A step of a tile, and the slice that it belongs to. */
struct step {
  const struct tile_slice *slice, *end;
  const uint16_t *columns;
  const char *even;
  int64_t to_odd; /* in bytes */
};

INLINE int64_t stored_bytes(bool narrow) {
  return narrow ? sizeof(float) : COMPONENTS * sizeof(real);
}

INLINE void advance(struct step *at, int64_t steps, bool narrow) {
  at->columns += steps * TILE_LANES;
  at->even += steps * HALF * stored_bytes(narrow);
}

INLINE struct step first_step(const struct tile_product *on, bool narrow) {
  const struct stripe *stripe = on->stripe;
  struct step at = {stripe->slices + stripe->first_slice[on->panel],
                    stripe->slices + stripe->first_slice[on->panel + 1], stripe->columns,
                    stripe->values[0], (char *)stripe->values[1] - (char *)stripe->values[0]};
  advance(&at, at.slice->first_step, narrow);
  return at;
}

/* Two lanes have the same row only if the piece is long, or if all but the first are padding. */
INLINE bool is_one_row(const struct tile_slice *slice) { return slice->rows[0] == slice->rows[1]; }

/* The distance is a little more than a core reads while it waits for one load from memory. */
INLINE void fetch_ahead(struct step at, bool narrow) {
  enum { STEPS_AHEAD = 64 };
  advance(&at, STEPS_AHEAD, narrow);
  __builtin_prefetch(at.columns);
  __builtin_prefetch(at.even);
  __builtin_prefetch(at.even + at.to_odd);
}

/* ---- One real vector ----
 * A register holds the even lanes or the odd ones. */

typedef real lanes
    __attribute__((vector_size(HALF * sizeof(real)), aligned(sizeof(real)), may_alias));

typedef float floats __attribute__((vector_size(HALF * sizeof(float)), aligned(4), may_alias));

INLINE lanes values_of(const struct step *at, int odd, bool narrow) {
  const void *values = at->even + odd * at->to_odd;
  if (!narrow)
    return *(const lanes *)values;
#if FLAGS == 0 && defined(GCC_FOR_AVX)
  return __builtin_ia32_cvtps2pd256(*(const floats *)values);
#else
  return __builtin_convertvector(*(const floats *)values, lanes);
#endif
}

/* Four loads and some shifts are quicker than eight loads, since x needs the same ports. */
INLINE void unpack(const uint16_t *numbers, uint64_t each[TILE_LANES]) {
  UNROLLED_FOR (int lane = 0; lane < TILE_LANES; lane += 2) {
    uint32_t pair = 0;
    memcpy(&pair, numbers + lane, sizeof pair);
    each[lane] = pair & UINT16_MAX;
    each[lane + 1] = pair >> 16;
  }
}

INLINE lanes gather(const real *x, const uint64_t index[TILE_LANES], int odd) {
  return (lanes){x[index[odd]], x[index[2 + odd]], x[index[4 + odd]], x[index[6 + odd]]};
}

/* The lanes are added one by one, since they may have the same index. */
INLINE void scatter(real *y, const uint64_t index[TILE_LANES], lanes even, lanes odd) {
  UNROLLED_FOR (int lane = 0; lane < TILE_LANES; lane++)
    y[index[lane]] += lane % 2 ? odd[lane / 2] : even[lane / 2];
}

INLINE void fetch_elements(const real *vector, const uint16_t *numbers) {
  UNROLLED_FOR (int lane = 0; lane < TILE_LANES; lane++)
    __builtin_prefetch(vector + numbers[lane]);
}

INLINE void multiply_vector(const struct tile_product *on, bool transposes, bool narrow) {
  const real *x = on->x;
  real *y = on->y;
  const bool is_sparse = on->is_sparse;
  uint64_t index[TILE_LANES];
  for (struct step at = first_step(on, narrow); at.slice < at.end; at.slice++) {
    lanes even = {0}, odd = {0};
    if (transposes) {
      unpack(at.slice->rows, index);
      even = gather(x, index, 0);
      odd = gather(x, index, 1);
    }
    uint32_t steps = at.slice[1].first_step - at.slice->first_step;
    do {
      fetch_ahead(at, narrow);
      if (is_sparse)
        fetch_elements(transposes ? y : x, at.columns + ROW_STEPS_AHEAD * TILE_LANES);
      unpack(at.columns, index);
      if (transposes) {
        scatter(y, index, values_of(&at, 0, narrow) * even, values_of(&at, 1, narrow) * odd);
      } else {
        even += values_of(&at, 0, narrow) * gather(x, index, 0);
        odd += values_of(&at, 1, narrow) * gather(x, index, 1);
      }
      advance(&at, 1, narrow);
    } while (--steps);
    if (!transposes && is_one_row(at.slice)) {
      even += odd;
      y[at.slice->rows[0]] += (even[0] + even[2]) + (even[1] + even[3]);
    } else if (!transposes) {
      unpack(at.slice->rows, index);
      scatter(y, index, even, odd);
    }
  }
}

/* ---- Blocks ----
 * A register holds neighbouring elements of a row of X or Y. A row has `packets` whole registers,
 * or half of one if that is 0. */

typedef real packet __attribute__((vector_size(32), aligned(sizeof(real)), may_alias));
typedef double doubles __attribute__((vector_size(32)));
typedef double two_doubles __attribute__((vector_size(16), aligned(sizeof(real)), may_alias));
enum { WIDTH = sizeof(packet) / sizeof(real), MOST_SUMS = 8 };

INLINE int64_t start_of(int64_t row, int p, int packets) {
  return packets ? (row * packets + p) * WIDTH : row * (WIDTH / 2);
}

INLINE packet load(const real *block, int64_t row, int p, int packets) {
  const real *from = block + start_of(row, p, packets);
  if (packets)
    return *(const packet *)from;
#ifdef GCC_FOR_AVX
  return (packet)__builtin_ia32_vbroadcastf128_pd256((const void *)from);
#else
  const two_doubles half = *(const two_doubles *)from;
  return (packet)(doubles){half[0], half[1], half[0], half[1]};
#endif
}

INLINE void store(real *block, int64_t row, int p, int packets, packet v) {
  real *to = block + start_of(row, p, packets);
  if (packets)
    *(packet *)to = v;
  else
    *(two_doubles *)to = (two_doubles){((doubles)v)[0], ((doubles)v)[1]};
}

/* Makes each pair of elements from its own element `a` and its own element `b`. */
INLINE packet from_pairs(packet v, int a, int b) {
#if FLAGS & 1
  return (packet){v[a], v[b], v[2 + a], v[2 + b], v[4 + a], v[4 + b], v[6 + a], v[6 + b]};
#else
  return (packet){v[a], v[b], v[2 + a], v[2 + b]};
#endif
}

/* Values, as their real parts twice and their imaginary parts twice. The imaginary part has the
 * signs that multiply a swapped pair. */
struct factor {
  packet re, im;
};

INLINE packet signs_of(const struct tile_product *on) {
  packet signs = {0};
  UNROLLED_FOR (int i = 0; i < WIDTH; i++)
    signs[i] = (i % 2 == 0) == on->conjugates ? 1 : -1;
  return signs;
}

INLINE struct factor factor_of(const struct step *at, int lane, packet signs, bool narrow) {
  const void *value = at->even + lane % 2 * at->to_odd + lane / 2 * stored_bytes(narrow);
  const real re = narrow ? *(const float *)value : *(const real *)value;
  return (struct factor){re - (packet){0},
                         (COMPONENTS == 2 ? ((const real *)value)[1] : 0) * signs};
}

INLINE packet accumulate(packet sum, struct factor a, packet x) {
  sum += a.re * x;
  if (COMPONENTS == 2)
    sum += a.im * from_pairs(x, 1, 0);
  return sum;
}

/* As many lanes go together as the registers have room for. */
INLINE int lanes_together(int packets) {
  return packets <= 1 ? 8 / COMPONENTS : packets == 2 ? 4 : 2;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare */
#define FOR_EACH_SUM(s)                                                                            \
  UNROLLED_FOR (int s = 0; s < MOST_SUMS; s++)                                                     \
    if (s < lanes_together(packets) * each)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Prefetches the rows that some lanes will need, if each fills a cache line. With shorter ones the
 * core has enough loads in flight by itself. */
INLINE void fetch_rows(const real *block, const uint16_t *rows, int packets) {
  const int each = packets ? packets : 1;
  FOR_EACH_SUM (s)
    if (packets >= 2 && s % each % 2 == 0)
      __builtin_prefetch(block + start_of(rows[s / each], s % each, packets));
}

/* Multiplies the lanes from `first` on. Their sums are their rows of X, if the product transposes.
 */
INLINE void multiply_lanes(const real *x, real *y, struct step at, int first, packet signs,
                           bool transposes, bool narrow, int packets) {
  const int each = packets ? packets : 1;
  const uint16_t *rows = at.slice->rows + first;
  packet sum[MOST_SUMS];
  at.columns += first;
  at.even += first % 2 * at.to_odd + first / 2 * stored_bytes(narrow);
  FOR_EACH_SUM (s)
    sum[s] = transposes ? load(x, rows[s / each], s % each, packets) : (packet){0};
  fetch_rows(transposes ? x : y, at.slice[1].rows + first, packets);
  uint32_t steps = at.slice[1].first_step - at.slice->first_step;
  do {
    struct factor a = {0};
    int64_t column = 0;
    if (packets <= 2 || first == 0)
      fetch_ahead(at, narrow);
    fetch_rows(transposes ? y : x, at.columns + ROW_STEPS_AHEAD * TILE_LANES, packets);
    FOR_EACH_SUM (s) {
      const int p = s % each;
      if (p == 0) {
        a = factor_of(&at, s / each, signs, narrow);
        column = at.columns[s / each];
      }
      if (transposes)
        store(y, column, p, packets, accumulate(load(y, column, p, packets), a, sum[s]));
      else
        sum[s] = accumulate(sum[s], a, load(x, column, p, packets));
    }
    advance(&at, 1, narrow);
  } while (--steps);
  FOR_EACH_SUM (s)
    if (!transposes)
      store(y, rows[s / each], s % each, packets,
            load(y, rows[s / each], s % each, packets) + sum[s]);
}

INLINE void multiply_block(const struct tile_product *on, bool transposes, bool narrow,
                           int packets) {
  const real *x = on->x;
  real *y = on->y;
  const packet signs = signs_of(on);
  for (struct step at = first_step(on, narrow); at.slice < at.end; at.slice++) {
    _Pragma("GCC unroll 1") for (int first = 0; first < TILE_LANES;
                                 first += lanes_together(packets))
        multiply_lanes(x, y, at, first, signs, transposes, narrow, packets);
    advance(&at, at.slice[1].first_step - at.slice->first_step, narrow);
  }
}

/* ---- One complex vector ----
 * A register holds neighbouring values of the even lanes or of the odd ones. */

typedef real pair __attribute__((vector_size(2 * sizeof(real)), aligned(sizeof(real)), may_alias));
enum { PAIRS = WIDTH / 2, STEP_PACKETS = TILE_LANES / PAIRS };

INLINE int lane_of(int p, int i) { return 2 * (p / 2 * PAIRS + i) + p % 2; }

INLINE packet gather_pairs(const real *x, const uint64_t index[TILE_LANES], int p) {
#if FLAGS & 1
  typedef double both __attribute__((aligned(sizeof(real)), may_alias));
  const both *from = (const both *)x;
  return (packet)(doubles){from[index[lane_of(p, 0)]], from[index[lane_of(p, 1)]],
                           from[index[lane_of(p, 2)]], from[index[lane_of(p, 3)]]};
#else
  const packet a = load(x, (int64_t)index[lane_of(p, 0)], 0, 0),
               b = load(x, (int64_t)index[lane_of(p, 1)], 0, 0);
  return (packet){a[0], a[1], b[2], b[3]};
#endif
}

INLINE void scatter_pairs(real *y, const uint64_t index[TILE_LANES], int p, packet v) {
  UNROLLED_FOR (int i = 0; i < PAIRS; i++)
    ((pair *)y)[index[lane_of(p, i)]] += (pair){v[2 * i], v[2 * i + 1]};
}

INLINE void multiply_pairs(const struct tile_product *on, bool transposes) {
  const real *x = on->x;
  real *y = on->y;
  const packet signs = signs_of(on);
  uint64_t index[TILE_LANES];
  for (struct step at = first_step(on, false); at.slice < at.end; at.slice++) {
    packet sum[STEP_PACKETS] = {{0}};
    unpack(at.slice->rows, index);
    UNROLLED_FOR (int p = 0; p < STEP_PACKETS; p++)
      if (transposes)
        sum[p] = gather_pairs(x, index, p);
    uint32_t steps = at.slice[1].first_step - at.slice->first_step;
    do {
      fetch_ahead(at, false);
      unpack(at.columns, index);
      UNROLLED_FOR (int p = 0; p < STEP_PACKETS; p++) {
        const packet v = ((const packet *)(at.even + p % 2 * at.to_odd))[p / 2];
        const struct factor a = {from_pairs(v, 0, 0), from_pairs(v, 1, 1) * signs};
        if (transposes)
          scatter_pairs(y, index, p, accumulate((packet){0}, a, sum[p]));
        else
          sum[p] = accumulate(sum[p], a, gather_pairs(x, index, p));
      }
      advance(&at, 1, false);
    } while (--steps);
    unpack(at.slice->rows, index);
    UNROLLED_FOR (int p = 0; p < STEP_PACKETS; p++)
      if (!transposes)
        scatter_pairs(y, index, p, sum[p]);
  }
}

/* ---- The list ---- */

enum { ONE_VECTOR = -1 };

INLINE void multiply_as(const struct tile_product *on, bool transposes, bool narrow, int packets) {
  if (packets == ONE_VECTOR && COMPONENTS == 2)
    multiply_pairs(on, transposes);
  else if (packets == ONE_VECTOR)
    multiply_vector(on, transposes, narrow);
  else
    multiply_block(on, transposes, narrow, packets);
}

/* Constant arguments give each case a loop without branches. */
INLINE void multiply(const struct tile_product *on, int packets) {
  if (FLAGS == 0 && on->narrow && on->transposes)
    multiply_as(on, true, true, packets);
  else if (FLAGS == 0 && on->narrow)
    multiply_as(on, false, true, packets);
  else if (on->transposes)
    multiply_as(on, true, false, packets);
  else
    multiply_as(on, false, false, packets);
}

static void one_vector(const struct tile_product *on) { multiply(on, ONE_VECTOR); }
#define KERNEL(n)                                                                                  \
  static void packets_##n(const struct tile_product *on) { multiply(on, n); }
KERNEL(0)
KERNEL(1)
KERNEL(2)
KERNEL(3)
KERNEL(4)

const struct tile_kernels NAME = {{{COMPONENTS * sizeof(real), one_vector},
                                   {16, packets_0},
                                   {32, packets_1},
                                   {64, packets_2},
                                   {96, packets_3},
                                   {128, packets_4}}};
