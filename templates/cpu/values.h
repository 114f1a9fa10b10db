/* ---- Prelude: values, in each encoding ----
 * A slot is one lane of one step. A slot without an entry holds zero, if it holds anything. */

#if ENCODING == AS_FLOAT
typedef float stored;
#elif ENCODING == AS_BYTE
typedef int8_t stored;
#elif ENCODING == FROM_TABLE
typedef uint8_t stored;
#else
typedef real stored;
#endif

enum {
  HAS_SLOTS = ENCODING != CONSTANT && ENCODING != BY_COLUMN && ENCODING != BY_ROW,
  SLOT_SIZE = HAS_SLOTS * COMPONENTS, /* in `stored`s */
  PREFETCH_BYTES = 2048               /* a little more than memory delivers in one latency */
};

typedef stored stored_packet
    __attribute__((vector_size(WIDTH * sizeof(stored)), aligned(1), may_alias));
typedef int32_t index_packet __attribute__((vector_size(WIDTH * sizeof(int32_t))));

INLINE packet widen(stored_packet narrow) {
  if (ENCODING == AS_BYTE)
    return __builtin_convertvector(__builtin_convertvector(narrow, index_packet), packet);
  return __builtin_convertvector(narrow, packet);
}

/* A table that fits in a register is looked up by one shuffle. */
INLINE vector look_up(const scalar *table, const stored *codes) {
#if ENCODING == FROM_TABLE && SMALL_TABLE
  typedef __typeof__((packet){0} < (packet){0}) lane_numbers;
  vector v;
  FOR_EACH_PACKET (p) {
    lane_numbers chosen = __builtin_convertvector(((const stored_packet *)codes)[p], lane_numbers);
#ifdef __clang__
    v.packet[p] = __builtin_shufflevector((packet)(*(const loose_packet *)table), chosen);
#else
    v.packet[p] = __builtin_shuffle((packet)(*(const loose_packet *)table), chosen);
#endif
  }
  return v;
#else
  int64_t index[LANES];
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    index[lane] = (int64_t)codes[lane];
  return pick(table, index);
#endif
}

INLINE void fetch_ahead(const void *at) {
  if (PREFETCH)
    __builtin_prefetch((const char *)at + PREFETCH_BYTES);
}

/* The values of the LANES slots from `at` on. BY_COLUMN and BY_ROW scale x or y instead. */
INLINE vector load_values(const struct operands *on, const stored *at) {
  if (!HAS_SLOTS)
    return broadcast(ENCODING == CONSTANT ? on->table[0] : to_scalar((double[2]){1}));
  UNROLLED_FOR (unsigned line = 0; line < LANES * SLOT_SIZE * sizeof(stored); line += 64)
    fetch_ahead((const char *)at + line);
  if (ENCODING == FROM_TABLE)
    return look_up(on->table, at);
  vector v;
  FOR_EACH_PACKET (p)
    v.packet[p] = widen(((const stored_packet *)at)[p]);
  return v;
}

/* The next LANES values. */
INLINE vector next_values(const struct operands *on, const stored **at) {
  *at += LANES * SLOT_SIZE;
  return load_values(on, *at - LANES * SLOT_SIZE);
}

/* The same for a run, whose gaps may have been left out: AVX-512 can spread the rest over a mask.
 */
INLINE vector next_run_values(const struct operands *on, const stored **at, unsigned mask) {
#if SKIP_PADDING
  typedef stored lanes __attribute__((vector_size(LANES * sizeof(stored))));
  const void *from = *at;
  fetch_ahead(from);
  *at += __builtin_popcount(mask);
  (void)on;
#if FLOAT || ENCODING == AS_FLOAT
  return (vector){{widen(__builtin_ia32_expandloadsf256_mask(from, (lanes){0}, (uint8_t)mask))}};
#else
  return (vector){{__builtin_ia32_expandloaddf512_mask(from, (lanes){0}, (uint8_t)mask)}};
#endif
#else
  (void)mask;
  return next_values(on, at);
#endif
}
