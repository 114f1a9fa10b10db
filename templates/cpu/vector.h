/* ---- Arithmetic on LANES values at a time ----
 * A vector is one or more packets, and a packet is one register of WIDTH reals. */

enum { PACKET_LANES = WIDTH / COMPONENTS };
typedef real packet __attribute__((vector_size(WIDTH * sizeof(real))));
typedef real loose_packet __attribute__((vector_size(sizeof(packet)), aligned(1), may_alias));
typedef int32_t packet_words __attribute__((vector_size(sizeof(packet))));
typedef __typeof__(((packet){0} < (packet){0})[0]) lane_numbers
    __attribute__((vector_size(sizeof(packet))));
typedef int32_t index_packet __attribute__((vector_size(WIDTH * sizeof(int32_t))));
typedef struct {
  packet packet[PACKETS];
} vector;
#define FOR_EACH_PACKET(p) UNROLLED_FOR (int p = 0; p < PACKETS; p++)

/* These are for reading from a stream of bytes, at any alignment. */
typedef uint16_t loose_uint16 __attribute__((aligned(1), may_alias));
typedef int32_t loose_int32 __attribute__((aligned(1), may_alias));
typedef __UINT64_TYPE__ loose_uint64 __attribute__((aligned(1), may_alias));

/* The distance is a little more than a core reads while it waits for one load from memory. */
INLINE void fetch_ahead(const void *at) { __builtin_prefetch((const char *)at + 4096 / STREAMS); }

INLINE packet packet_of(const real r[WIDTH]) {
#if WIDTH == 2
  return (packet){r[0], r[1]};
#elif WIDTH == 4
  return (packet){r[0], r[1], r[2], r[3]};
#elif WIDTH == 8
  return (packet){r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7]};
#else
  return (packet){r[0], r[1], r[2],  r[3],  r[4],  r[5],  r[6],  r[7],
                  r[8], r[9], r[10], r[11], r[12], r[13], r[14], r[15]};
#endif
}

INLINE vector load(const scalar *from) {
  vector v;
  FOR_EACH_PACKET (p)
    v.packet[p] = ((const loose_packet *)from)[p];
  return v;
}

INLINE void store(scalar *to, vector v) {
  FOR_EACH_PACKET (p)
    ((loose_packet *)to)[p] = v.packet[p];
}

/* Returns from[index[0]], from[index[1]] and so on, by scalar loads. */
INLINE vector pick(const scalar *from, const int64_t index[LANES]) {
  vector v;
  FOR_EACH_PACKET (p) {
    real r[WIDTH];
    UNROLLED_FOR (int i = 0; i < WIDTH; i++)
      r[i] = ((const real *)&from[index[p * PACKET_LANES + i / COMPONENTS]])[i % COMPONENTS];
    v.packet[p] = packet_of(r);
  }
  return v;
}

INLINE vector broadcast(scalar value) {
#if COMPLEX
  return pick(&value, (const int64_t[LANES]){0});
#else
  vector v;
  FOR_EACH_PACKET (p)
    v.packet[p] = value - (packet){0};
  return v;
#endif
}

INLINE scalar lane_of(vector v, int lane) {
  packet p = v.packet[lane / PACKET_LANES];
#if COMPLEX
  return (scalar){p[lane % PACKET_LANES * 2], p[lane % PACKET_LANES * 2 + 1]};
#else
  return p[lane % PACKET_LANES];
#endif
}

/* Returns the last `lanes` lanes of `before`, followed by the first lanes of `after`. Clang turns
 * the plain loop into a shuffle, but GCC must be told. */
INLINE vector splice(vector before, vector after, int lanes) {
  packet both[2 * PACKETS];
  FOR_EACH_PACKET (p) {
    both[p] = before.packet[p];
    both[PACKETS + p] = after.packet[p];
  }
  FOR_EACH_PACKET (p) {
    const int first = (LANES - lanes) * COMPONENTS + p * WIDTH;
#ifdef __clang__
    UNROLLED_FOR (int i = 0; i < WIDTH; i++)
      after.packet[p][i] = both[(first + i) / WIDTH][(first + i) % WIDTH];
#else
    lane_numbers chosen = {0};
    UNROLLED_FOR (int i = 0; i < WIDTH; i++)
      chosen[i] = first % WIDTH + i;
    after.packet[p] =
        __builtin_shuffle(both[first / WIDTH], both[(first + WIDTH - 1) / WIDTH], chosen);
#endif
  }
  return after;
}

INLINE vector add_vectors(vector a, vector b) {
  FOR_EACH_PACKET (p)
    a.packet[p] += b.packet[p];
  return a;
}

INLINE scalar add_lanes(vector v) {
  scalar sums[PACKET_LANES];
  UNROLLED_FOR (int p = 1; p < PACKETS; p++)
    v.packet[0] += v.packet[p];
  UNROLLED_FOR (int lane = 0; lane < PACKET_LANES; lane++)
    sums[lane] = lane_of(v, lane);
  UNROLLED_FOR (int lane = PACKET_LANES - 1; lane > 0; lane--)
    sums[lane & (lane - 1)] = add(sums[lane & (lane - 1)], sums[lane]);
  return sums[0];
}

/* This is also true if two lanes hold infinities of opposite sign. */
INLINE int may_hold_nan(vector v) {
  UNROLLED_FOR (int p = 1; p < PACKETS; p++)
    v.packet[0] += v.packet[p];
#if X86_VERSION >= 3 && PACKET_BYTES == 32
  typedef float floats __attribute__((vector_size(32)));
  return __builtin_ia32_movmskps256((floats)(v.packet[0] != v.packet[0]));
#else
  real total = v.packet[0][0];
  UNROLLED_FOR (int i = 1; i < WIDTH; i++)
    total += v.packet[0][i];
  return __builtin_isnan(total);
#endif
}

#if FUSED
/* Every compiler must fuse here and nowhere else, so that all give the same bits. */
INLINE packet fuse_packets(packet sum, packet a, packet b) {
#ifdef __clang__
  return sum + a * b;
#else
#if PACKET_BYTES == 64 && FLOAT
  return __builtin_ia32_vfmaddps512_mask(a, b, sum, -1, 4);
#elif PACKET_BYTES == 64
  return __builtin_ia32_vfmaddpd512_mask(a, b, sum, -1, 4);
#elif PACKET_BYTES == 32 && FLOAT
  return __builtin_ia32_vfmaddps256(a, b, sum);
#elif PACKET_BYTES == 32
  return __builtin_ia32_vfmaddpd256(a, b, sum);
#elif PACKET_BYTES == 16 && X86_VERSION && FLOAT
  return __builtin_ia32_vfmaddps(a, b, sum);
#elif PACKET_BYTES == 16 && X86_VERSION
  return __builtin_ia32_vfmaddpd(a, b, sum);
#else
  UNROLLED_FOR (int i = 0; i < WIDTH; i++)
    sum[i] = fuse(sum[i], a[i], b[i]);
  return sum;
#endif
#endif
}
#else
INLINE packet fuse_packets(packet sum, packet a, packet b) { return sum + a * b; }
#endif

INLINE vector multiply_vectors(vector a, vector b) {
#if COMPLEX
  FOR_EACH_PACKET (p) {
    real re[WIDTH], im[WIDTH], swapped[WIDTH], sign[WIDTH];
    UNROLLED_FOR (int i = 0; i < WIDTH; i++) {
      re[i] = a.packet[p][i & ~1];
      im[i] = a.packet[p][i | 1];
      swapped[i] = b.packet[p][i ^ 1];
      sign[i] = i % 2 ? 1 : -1;
    }
    a.packet[p] = fuse_packets(packet_of(im) * packet_of(sign) * packet_of(swapped), packet_of(re),
                               b.packet[p]);
  }
#else
  FOR_EACH_PACKET (p)
    a.packet[p] *= b.packet[p];
#endif
  return a;
}

/* Returns sum + a b. */
INLINE vector accumulate(vector sum, vector a, vector b) {
#if COMPLEX
  return add_vectors(sum, multiply_vectors(a, b));
#else
  FOR_EACH_PACKET (p)
    sum.packet[p] = fuse_packets(sum.packet[p], a.packet[p], b.packet[p]);
  return sum;
#endif
}

/* Adds a b only in the lanes whose bit is set in `mask`. In the others `a` must be finite, but `b`
 * may be anything, so an Inf or NaN in x reaches only the rows that use it. */
INLINE vector accumulate_where(unsigned mask, vector sum, vector a, vector b) {
#if MASK_REGISTERS
  packet all = accumulate(sum, a, b).packet[0];
#ifdef __clang__
#if FLOAT
  return (vector){{__builtin_ia32_selectps_256((uint8_t)mask, all, sum.packet[0])}};
#else
  return (vector){{__builtin_ia32_selectpd_512((uint8_t)mask, all, sum.packet[0])}};
#endif
#else
#if FLOAT
  return (vector){{__builtin_ia32_movaps256_mask(all, sum.packet[0], (uint8_t)mask)}};
#else
  return (vector){{__builtin_ia32_movapd512_mask(all, sum.packet[0], (uint8_t)mask)}};
#endif
#endif
#else
  enum { WORDS = sizeof(packet) / 4, LANE_WORDS = sizeof(scalar) / 4 };
  FOR_EACH_PACKET (p) {
    packet_words bit = {0};
    UNROLLED_FOR (int i = 0; i < WORDS; i++)
      bit[i] = 1 << (p * WORDS + i) / LANE_WORDS;
    b.packet[p] = (packet)((packet_words)b.packet[p] & ((bit & (int32_t)mask) == bit));
  }
  return accumulate(sum, a, b);
#endif
}

/* An ordinary store first reads its cache line. That is wasted if beta is zero and y is too large
 * to stay cached, so these are non-temporal stores. Each writes 16 bytes, which needs no more
 * alignment than malloc gives. */
#if defined(__clang__) && defined(__SSE2__)
typedef real piece __attribute__((vector_size(16), may_alias));
INLINE void stream(scalar *to, vector v) {
  UNROLLED_FOR (int i = 0; i < (int)(sizeof v / sizeof(piece)); i++)
    __builtin_nontemporal_store(((piece *)&v)[i], (piece *)to + i);
}
INLINE void end_streaming(void) { __builtin_ia32_sfence(); }
#else
INLINE void stream(scalar *to, vector v) { store(to, v); }
INLINE void end_streaming(void) {}
#endif

/* Finishes the rows from `row` on, one in each lane. */
INLINE void finish_rows(const struct operands *on, int64_t row, vector sum) {
  sum = multiply_vectors(broadcast(on->alpha), sum);
#if STREAMED_STORES
  if (on->streams_y) {
    stream(on->y + row, sum);
    return;
  }
#endif
  store(on->y + row, on->reads_y ? accumulate(sum, broadcast(on->beta), load(on->y + row)) : sum);
}
