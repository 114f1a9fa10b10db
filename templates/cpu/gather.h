/* ---- Prelude: elements of x from LANES separate columns ---- */

#if HARDWARE_GATHER
/* Quick on some CPUs, and several times slower than scalar loads on others. */
INLINE packet gather_packet(const scalar *x, index_packet index) {
  packet none = {0};
#if MASK_REGISTERS && FLOAT
  return __builtin_ia32_gather3siv8sf(none, x, index, 0xff, sizeof(real));
#elif MASK_REGISTERS
  return __builtin_ia32_gathersiv8df(none, x, index, 0xff, sizeof(real));
#elif defined(__clang__) && FLOAT
  return __builtin_ia32_gatherd_ps256(none, x, index, (packet)(none == 0), sizeof(real));
#elif defined(__clang__)
  return __builtin_ia32_gatherd_pd256(none, x, index, (packet)(none == 0), sizeof(real));
#elif FLOAT
  return __builtin_ia32_gathersiv8sf(none, x, index, (packet)(none == 0), sizeof(real));
#else
  return __builtin_ia32_gathersiv4df(none, x, index, (packet)(none == 0), sizeof(real));
#endif
}
#endif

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
  /* Several columns come in one load, since loads are what a gather runs short of. */
  int64_t index[LANES];
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    index[lane] = wide ? (uint32_t)(((const loose_uint64 *)columns)[lane / 2] >> lane % 2 * 32)
                       : (uint16_t)(((const loose_uint64 *)columns)[lane / 4] >> lane % 4 * 16);
  return pick(x, index);
#endif
}
