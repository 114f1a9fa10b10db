/* ---- Values, in the recipe's encoding ----
 * A slot is the value for one lane of one step. It has the type `stored`, and may hold a position
 * in TABLE instead of the value itself. A slot without an entry stands for zero. */

typedef stored stored_packet
    __attribute__((vector_size(WIDTH * sizeof(stored)), aligned(1), may_alias));

/* GCC converts lane by lane unless each step only doubles the width. */
INLINE index_packet widen_bytes(stored_packet bytes) {
  typedef short halves __attribute__((vector_size(WIDTH * sizeof(short))));
  return __builtin_convertvector(__builtin_convertvector(bytes, halves), index_packet);
}

#if FROM_TABLE && SMALL_TABLE
/* The table fits in a register, so it is looked up by one shuffle. */
INLINE vector look_up(const scalar *table, const stored *codes) {
  const packet all = *(const loose_packet *)table;
  vector v;
  FOR_EACH_PACKET (p) {
#ifdef __clang__
    v.packet[p] = __builtin_shufflevector(
        all, __builtin_convertvector(((const stored_packet *)codes)[p], lane_numbers));
#else
#if FLOAT
    v.packet[p] = __builtin_shuffle(all, widen_bytes(((const stored_packet *)codes)[p]));
#else
    /* This is quicker than GCC's conversion, and the shuffle ignores the bits above each code. */
    __UINT64_TYPE__ __attribute__((vector_size(sizeof(packet)))) shifts = {0};
    UNROLLED_FOR (int i = 0; i < WIDTH; i++)
      shifts[i] = 8 * (p * WIDTH + i);
    v.packet[p] = __builtin_shuffle(all, *(const loose_uint64 *)codes >> shifts);
#endif
#endif
  }
  return v;
}
#elif FROM_TABLE
INLINE vector look_up(const scalar *table, const stored *codes) {
  int64_t index[LANES];
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    index[lane] = (int64_t)codes[lane];
  return pick(table, index);
}
#elif INDIRECT
INLINE vector look_up(const scalar *table, const stored *positions) {
  scalar values[LANES];
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    values[lane] = positions[lane] < 0 ? zero : table[positions[lane]];
  return load(values);
}
#endif

#if HAS_SLOTS
/* The values of the LANES slots from `at` on. */
INLINE vector load_values(const struct operands *on, const stored *at) {
#if PREFETCH
  UNROLLED_FOR (int line = 0; line < LANES * SLOT_SIZE * (int)sizeof(stored); line += 64)
    fetch_ahead((const char *)at + line);
#endif
#if FROM_TABLE || INDIRECT
  return look_up(on->table, at);
#else
  vector v;
  (void)on;
  FOR_EACH_PACKET (p)
#if AS_BYTE
    v.packet[p] = __builtin_convertvector(widen_bytes(((const stored_packet *)at)[p]), packet);
#elif PLAIN
    v.packet[p] = ((const stored_packet *)at)[p];
#else
    v.packet[p] = __builtin_convertvector(((const stored_packet *)at)[p], packet);
#endif
  return v;
#endif
}

/* The value of one slot. */
INLINE scalar load_value(const struct operands *on, const stored *at) {
#if FROM_TABLE
  return on->table[*at];
#elif COMPLEX
  (void)on;
  return (scalar){at[0], at[1]};
#else
  (void)on;
  return *at;
#endif
}

#if ANY_STREAMS
/* The slots are dealt out, a unit at a time, to a power of two of equal stretches of VALUES. */
struct value_cursor {
  const char *values;
  int64_t next, stretch;
  int shift;
};

INLINE struct value_cursor values_from(const struct layout *layout, int64_t slot, int unit) {
  const struct array *values = &layout->array[VALUES];
  const int shift = __builtin_ctzll(layout->streams);
  return (struct value_cursor){values->data, slot / unit, values->bytes >> shift, shift};
}

INLINE const stored *next_unit(struct value_cursor *at, int unit) {
  const int64_t turn = at->next >> at->shift, stream = at->next++ - (turn << at->shift);
  return (const stored *)(at->values + stream * at->stretch) + turn * unit * SLOT_SIZE;
}
#elif STREAMS > 1
/* A core fetches several streams from memory faster than it does one. So the slots are dealt out,
 * a unit at a time, to STREAMS equal stretches of VALUES, and the cursor goes round them. */
struct value_cursor {
  const stored *next[STREAMS];
};

INLINE struct value_cursor values_from(const struct layout *layout, int64_t slot, int unit) {
  const struct array *values = &layout->array[VALUES];
  struct value_cursor at;
  UNROLLED_FOR (int s = 0; s < STREAMS; s++) {
    int64_t index = slot / unit + s;
    const stored *stretch =
        (const stored *)((const char *)values->data + index % STREAMS * (values->bytes / STREAMS));
    at.next[s] = stretch + index / STREAMS * unit * SLOT_SIZE;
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
#else
struct value_cursor {
  const stored *next;
};

INLINE struct value_cursor values_from(const struct layout *layout, int64_t slot, int unit) {
  (void)unit;
  return (struct value_cursor){(const stored *)layout->array[VALUES].data + slot * SLOT_SIZE};
}

INLINE const stored *next_unit(struct value_cursor *at, int unit) {
  at->next += unit * SLOT_SIZE;
  return at->next - unit * SLOT_SIZE;
}
#endif

INLINE vector next_values(const struct operands *on, struct value_cursor *at) {
  return load_values(on, next_unit(at, LANES));
}

/* Loads the values of a run that was stored without its padding. AVX-512 spreads them over the
 * lanes of the mask. */
INLINE vector next_packed_values(struct value_cursor *at, unsigned mask) {
  typedef stored lanes __attribute__((vector_size(LANES * sizeof(stored))));
  const void *from = next_unit(at, __builtin_popcount(mask));
#if PREFETCH
  fetch_ahead(from);
#endif
#if FLOAT || AS_FLOAT
  const lanes values = __builtin_ia32_expandloadsf256_mask(from, (lanes){0}, (uint8_t)mask);
  return (vector){{__builtin_convertvector(values, packet)}};
#else
  return (vector){{__builtin_ia32_expandloaddf512_mask(from, (lanes){0}, (uint8_t)mask)}};
#endif
}
#else
/* No value is stored for an entry, so the cursor does not move. */
struct value_cursor {
#if BY_ROW
  vector of_rows; /* The traversal sets this to the values of each slice's rows. */
#else
  char unused;
#endif
};

INLINE struct value_cursor values_from(const struct layout *layout, int64_t slot, int unit) {
  (void)layout, (void)slot, (void)unit;
  return (struct value_cursor){0};
}

INLINE vector next_values(const struct operands *on, struct value_cursor *at) {
#if BY_ROW
  (void)on;
  return at->of_rows;
#elif BY_COLUMN
  (void)on, (void)at;
  return broadcast(1); /* The prepared copy of x has been scaled by the columns' values. */
#else
  (void)at;
  return broadcast(on->table[0]);
#endif
}
#endif
