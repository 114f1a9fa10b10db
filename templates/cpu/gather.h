/* ---- Elements of x from LANES separate columns ---- */

/* One load reads several column indices, since a gather is limited by its number of loads. */
INLINE int64_t narrow_column(const uint8_t *columns, int lane) {
  return (uint16_t)(((const loose_uint64 *)columns)[lane / 4] >> lane % 4 * 16);
}
INLINE int64_t wide_column(const uint8_t *columns, int lane) {
  return (uint32_t)(((const loose_uint64 *)columns)[lane / 2] >> lane % 2 * 32);
}

/* The gather instruction is quick on some CPUs, and several times slower than scalar loads on
 * others. */
INLINE packet gather_packet(const scalar *x, index_packet index) {
  packet none = {0};
#if MASK_REGISTERS && FLOAT
  return __builtin_ia32_gather3siv8sf(none, x, index, 0xff, sizeof(real));
#elif MASK_REGISTERS
  return __builtin_ia32_gathersiv8df(none, x, index, 0xff, sizeof(real));
#else
#ifdef __clang__
#if FLOAT
  return __builtin_ia32_gatherd_ps256(none, x, index, (packet)(none == 0), sizeof(real));
#else
  return __builtin_ia32_gatherd_pd256(none, x, index, (packet)(none == 0), sizeof(real));
#endif
#else
#if FLOAT
  return __builtin_ia32_gathersiv8sf(none, x, index, (packet)(none == 0), sizeof(real));
#else
  return __builtin_ia32_gathersiv4df(none, x, index, (packet)(none == 0), sizeof(real));
#endif
#endif
#endif
}

/* `columns` holds LANES integers of 16 bits, or of 32 if they are wide. */
INLINE vector gather(const scalar *x, const uint8_t *columns, int wide) {
#if HARDWARE_GATHER
  typedef uint16_t narrow_packet __attribute__((vector_size(2 * WIDTH), aligned(1), may_alias));
  typedef int32_t wide_packet __attribute__((vector_size(4 * WIDTH), aligned(1), may_alias));
  vector v;
  FOR_EACH_PACKET (p) {
    if (wide)
      v.packet[p] = gather_packet(x, ((const wide_packet *)columns)[p]);
    else
      v.packet[p] = gather_packet(
          x, __builtin_convertvector(((const narrow_packet *)columns)[p], index_packet));
  }
  return v;
#else
  int64_t index[LANES];
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    index[lane] = wide ? wide_column(columns, lane) : narrow_column(columns, lane);
#if OPTIMISED_FULLY && X86_VERSION >= 3 && !COMPLEX
#ifdef __clang__
  /* The loads are volatile, or Clang's -O2 would turn them into the gather instruction. */
  scalar elements[LANES];
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
    elements[lane] = ((const volatile scalar *)x)[index[lane]];
    index[lane] = lane;
  }
  return pick(elements, index);
#endif
#endif
  return pick(x, index);
#endif
}

/* Loads two neighbouring elements of x for each of the lanes `first`, `first` + 2, and so on. */
INLINE vector gather_pairs(const scalar *x, const uint8_t *columns, int first) {
  vector v;
#if X86_VERSION >= 3 && !FLOAT
#ifndef __clang__
  /* GCC would load the two elements of a small vector apart, but not the halves of an integer. */
  __extension__ typedef __int128 both __attribute__((aligned(1), may_alias));
  __extension__ typedef __int128 pairs __attribute__((vector_size(sizeof(packet))));
#define PAIR(i) *(const both *)(x + narrow_column(columns, p * WIDTH + 2 * (i) + first))
  FOR_EACH_PACKET (p)
#if WIDTH == 4
    v.packet[p] = (packet)(pairs){PAIR(0), PAIR(1)};
#else
    v.packet[p] = (packet)(pairs){PAIR(0), PAIR(1), PAIR(2), PAIR(3)};
#endif
#undef PAIR
  return v;
#endif
#endif
  FOR_EACH_PACKET (p) {
    typedef real pair __attribute__((vector_size(2 * sizeof(real)), aligned(1), may_alias));
    real r[WIDTH];
    UNROLLED_FOR (int i = 0; i < WIDTH; i += 2) {
      pair two = *(const pair *)(x + narrow_column(columns, p * WIDTH + i + first));
      r[i] = two[0];
      r[i + 1] = two[1];
    }
    v.packet[p] = packet_of(r);
  }
  return v;
}

/* Repeats each of the lanes `first`, `first` + 2, and so on, to match what gather_pairs loads. */
INLINE vector twice(vector v, int first) {
  FOR_EACH_PACKET (p) {
    real r[WIDTH];
    UNROLLED_FOR (int i = 0; i < WIDTH; i++)
      r[i] = v.packet[p][(i & ~1) + first];
    v.packet[p] = packet_of(r);
  }
  return v;
}

/* Adds each pair of sums, from the vectors for even and odd lanes, to give one sum for each
 * lane. */
INLINE vector fold_pairs(vector even, vector odd) {
  FOR_EACH_PACKET (p) {
    real left[WIDTH], right[WIDTH];
    UNROLLED_FOR (int i = 0; i < WIDTH; i++) {
      left[i] = (i % 2 ? odd : even).packet[p][i & ~1];
      right[i] = (i % 2 ? odd : even).packet[p][i | 1];
    }
    even.packet[p] = packet_of(left) + packet_of(right);
  }
  return even;
}
