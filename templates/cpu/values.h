/* ---- Prelude: values, in each encoding ----
 * A slot is one lane of one step. A slot without an entry holds zero, if it holds anything. */

#if ENCODING == AS_FLOAT
typedef float stored;
#elif ENCODING == AS_BYTE
typedef int8_t stored;
#elif ENCODING == FROM_TABLE
typedef uint8_t stored;
#elif ENCODING == INDIRECT
typedef int32_t stored;
#else
typedef real stored;
#endif

enum {
  HAS_SLOTS = ENCODING != CONSTANT && ENCODING != BY_COLUMN && ENCODING != BY_ROW,
  SLOT_SIZE = ENCODING == INDIRECT ? 1 : HAS_SLOTS * COMPONENTS, /* in `stored`s */
  PREFETCH_BYTES = 2048 / STREAMS /* a little more than memory delivers in one latency */
};

typedef stored stored_packet
    __attribute__((vector_size(WIDTH * sizeof(stored)), aligned(1), may_alias));
typedef int32_t index_packet __attribute__((vector_size(WIDTH * sizeof(int32_t))));

/* GCC converts lane by lane unless each step only doubles the width. */
INLINE index_packet widen_bytes(stored_packet bytes) {
  typedef short halves __attribute__((vector_size(WIDTH * sizeof(short))));
  return __builtin_convertvector(__builtin_convertvector(bytes, halves), index_packet);
}

INLINE packet widen(stored_packet narrow) {
  if (ENCODING == AS_BYTE)
    return __builtin_convertvector(widen_bytes(narrow), packet);
  return __builtin_convertvector(narrow, packet);
}

/* A table that fits in a register is looked up by one shuffle. */
INLINE vector look_up(const scalar *table, const stored *codes) {
#if ENCODING == FROM_TABLE && SMALL_TABLE
  const packet all = *(const loose_packet *)table;
  vector v;
  FOR_EACH_PACKET (p) {
#ifdef __clang__
    v.packet[p] = __builtin_shufflevector(
        all, __builtin_convertvector(((const stored_packet *)codes)[p], lane_numbers));
#elif FLOAT
    v.packet[p] = __builtin_shuffle(all, widen_bytes(((const stored_packet *)codes)[p]));
#else
    /* Quicker than GCC's conversion. Its shuffle ignores the bits above each code. */
    __UINT64_TYPE__ __attribute__((vector_size(sizeof(packet)))) shifts = {0};
    UNROLLED_FOR (int i = 0; i < WIDTH; i++)
      shifts[i] = 8 * (p * WIDTH + i);
    v.packet[p] = __builtin_shuffle(all, *(const loose_uint64 *)codes >> shifts);
#endif
  }
  return v;
#elif ENCODING == INDIRECT
  scalar values[LANES];
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    values[lane] = codes[lane] < 0 ? zero : table[codes[lane]];
  return load(values);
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

/* The values of the LANES slots from `at` on. BY_COLUMN scales x instead. */
INLINE vector load_values(const struct operands *on, const stored *at) {
  if (!HAS_SLOTS)
    return broadcast(ENCODING == CONSTANT ? on->table[0] : to_scalar((double[2]){1}));
  UNROLLED_FOR (int line = 0; line < LANES * SLOT_SIZE * (int)sizeof(stored); line += 64)
    fetch_ahead((const char *)at + line);
  if (ENCODING == FROM_TABLE || ENCODING == INDIRECT)
    return look_up(on->table, at);
  vector v;
  FOR_EACH_PACKET (p)
    v.packet[p] = widen(((const stored_packet *)at)[p]);
  return v;
}

/* A core fetches several streams from memory faster than it does one. So the slots are dealt out,
 * a unit at a time, to STREAMS equal stretches of VALUES, and this goes round them. */
struct value_cursor {
  const stored *next[STREAMS];
#if ENCODING == BY_ROW
  vector of_rows; /* The traversal sets this for each slice. */
#endif
};

INLINE struct value_cursor values_from(const struct layout *layout, int64_t slot, int unit) {
  const struct array *values = &layout->array[VALUES];
  struct value_cursor at = {0};
  UNROLLED_FOR (int s = 0; s < STREAMS; s++) {
    int64_t index = slot / unit + s;
    const stored *stretch =
        (const stored *)((const char *)values->data + index % STREAMS * (values->bytes / STREAMS));
    at.next[s] = stretch + (STREAMS > 1 ? index / STREAMS * unit : slot) * SLOT_SIZE;
  }
  return at;
}

INLINE const stored *next_unit(struct value_cursor *at, int unit) {
  const stored *current = at->next[0];
  UNROLLED_FOR (int s = 1; s < STREAMS; s++)
    at->next[s - 1] = at->next[s];
  at->next[STREAMS - 1] = current + unit * SLOT_SIZE;
  return current;
}

INLINE vector next_values(const struct operands *on, struct value_cursor *at) {
#if ENCODING == BY_ROW
  (void)on;
  return at->of_rows;
#else
  return load_values(on, next_unit(at, LANES));
#endif
}

/* The same for a run, whose gaps may have been left out: AVX-512 can spread the rest over a mask.
 */
INLINE vector next_run_values(const struct operands *on, struct value_cursor *at, unsigned mask) {
#if SKIP_PADDING
  typedef stored lanes __attribute__((vector_size(LANES * sizeof(stored))));
  const void *from = next_unit(at, __builtin_popcount(mask));
  fetch_ahead(from);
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
